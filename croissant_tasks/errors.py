"""Every error that the library raises on purpose. Only the CLI turns them into exit codes."""

from __future__ import annotations

from pathlib import Path


class CroissantTasksError(Exception):
    """The call was wrong, or the job could not be done."""


class InputError(CroissantTasksError):
    """An input was read, and it is not valid or does not pass."""


class CardError(InputError):
    """An error at a known line and column of a card."""

    def __init__(
        self, message: str, path: Path | str, line: int = 1, column: int = 1, code: str = "bad-card"
    ) -> None:
        super().__init__(message, path, line, column, code)
        self.message = message
        self.path = str(path)
        self.line = line
        self.column = column
        self.code = code

    def __str__(self) -> str:
        return f"{self.path}:{self.line}:{self.column}: {self.message}"


class ScoringError(InputError):
    """Predictions cannot be scored as the evaluator declares."""


def missing_extra(job: str, extra: str) -> CroissantTasksError:
    return CroissantTasksError(
        f'{job} needs the "{extra}" extra. Install croissant-tasks again with [{extra}] after its '
        f'path, as in: pip install ".[{extra}]"'
    )
