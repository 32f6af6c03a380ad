"""What each finding's code means."""

from __future__ import annotations

import tomllib
from functools import cache

from ..base import resources
from ..base.suggestions import did_you_mean
from ..errors import CroissantTasksError


@cache
def explanations() -> dict[str, list[str]]:
    return tomllib.loads((resources.SHAPES / "codes.toml").read_text("utf-8"))


def explain(code: str | None = None) -> str:
    """What a finding's code means and what to do about it; with no code, a line for each."""
    known = explanations()
    if code is None:
        return "\n".join(f"{name:<24} {summary}" for name, (summary, _) in known.items())
    if code not in known:
        hint = did_you_mean(code, known, '"ct-shacl explain" lists them.')
        raise CroissantTasksError(f'There is no code "{code}". {hint}')
    return f"{code}: {known[code][0]}\n\n{known[code][1]}"
