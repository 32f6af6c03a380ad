"""What a check found, as plain data."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, NamedTuple

from ..base.paths import host_of
from ..cards.node import Node
from ..errors import CardError, InputError
from ..jsonld import graph
from ..jsonld.source import Edit, Place, Positions, line_starts

Severity = Literal["error", "warning", "info"]
Profile = Literal["core", "complete", "frozen"]
PROFILES: tuple[Profile, ...] = ("core", "complete", "frozen")

_EXCERPT = 200


class Finding(NamedTuple):
    path: str
    line: int
    column: int
    severity: Severity
    code: str
    message: str
    # The source line, cut down if long, and the range in it to underline.
    excerpt: str = ""
    marked: tuple[int, int] = (0, 0)
    # The change that `--fix` would make, if there is a safe one.
    edit: Edit | None = None
    # For a shape's finding: the constraint, and the node and property if they have URIs.
    violation: tuple[str, str | None, str | None] | None = None

    def __str__(self) -> str:
        return f"{self.path}:{self.line}:{self.column}: {self.severity} {self.code}: {self.message}"

    def to_dict(self) -> dict[str, Any]:
        return {
            "path": self.path,
            "line": self.line,
            "column": self.column,
            "severity": self.severity,
            "code": self.code,
            "message": self.message,
            "source": self.excerpt,
            "fixable": self.edit is not None,
        }


class Report(NamedTuple):
    """`lacks` gives, for each readable card, what keeps it from the complete profile."""

    profile: Profile
    files: int
    findings: tuple[Finding, ...]
    lacks: dict[str, tuple[str, ...]]
    strict: bool = False
    fixed: int = 0

    @property
    def conforms(self) -> bool:
        return not failing_paths(self)

    @property
    def errors(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.severity == "error")

    def to_dict(self) -> dict[str, Any]:
        return {
            "conforms": self.conforms,
            "profile": self.profile,
            "files": self.files,
            "fixed": self.fixed,
            "findings": [finding.to_dict() for finding in self.findings],
            "cards": [{"path": path, "lacks": list(gaps)} for path, gaps in self.lacks.items()],
        }


def failing_paths(report: Report) -> set[str]:
    failing = ("error", "warning") if report.strict else ("error",)
    return {finding.path for finding in report.findings if finding.severity in failing}


def count_files(paths: Iterable[Path | str]) -> int:
    """Embedded cards count as the one file that holds them."""
    return len({str(("#" in str(path) and host_of(Path(path))) or path) for path in paths})


class CheckFailed(InputError):
    """A job was refused because a card does not pass its check."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report

    def __str__(self) -> str:
        return "\n".join(map(str, self.report.errors))


def finding(
    source: Positions,
    place: Place,
    severity: Severity,
    code: str,
    message: str,
    edit: Edit | None = None,
) -> Finding:
    start, end = source.span(place)
    line, column = source.position(start)
    excerpt, at = _excerpt(source.text, start, column)
    marked = (at, min(at + end - start, len(excerpt)))
    return Finding(str(source.path), line, column, severity, code, message, excerpt, marked, edit)


def finding_at(
    node: Node, key: str, severity: Severity, code: str, message: str, text: str | None = None
) -> Finding:
    """A finding at one of a node's keys or, given `text`, at that value under the key."""
    place = node.place(key, None if text is None else graph.Literal(text))
    return finding(node.card.source, place, severity, code, message)


def from_error(error: CardError, text: str) -> Finding:
    starts = line_starts(text)
    excerpt, at = "", 0
    if error.line <= len(starts):
        excerpt, at = _excerpt(text, starts[error.line - 1] + error.column - 1, error.column)
    place = (error.path, error.line, error.column)
    edit = getattr(error, "edit", None)
    return Finding(*place, "error", error.code, error.message, excerpt, (at, at + 1), edit)


def _excerpt(text: str, offset: int, column: int) -> tuple[str, int]:
    before = column - 1 if column < _EXCERPT // 2 else _EXCERPT // 4
    stretch = text[offset - before : offset - before + _EXCERPT]
    return stretch.partition("\n")[0].partition("\r")[0], before
