"""Checks one card by itself. This is the unit of work that runs on each core."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from ..base.format_version import too_new
from ..cards.card import Card, newer_version
from ..errors import CardError, CroissantTasksError
from ..jsonld.namespaces import CT
from ..jsonld.source import BOM, read_text
from .findings import Finding, Profile, finding, from_error
from .fixes.recovery import empty_card, read_mended
from .rules import cycles, fields, files, scores
from .rules.card_facts import Facts, gather
from .shacl.engine import RAISED, Engine, house_shapes, shapes_to_run
from .shacl.messages import to_findings


class Options(NamedTuple):
    profile: Profile = "core"
    engine: Engine = "auto"
    shapes: tuple[Path, ...] = ()
    # What else to take from a card that has no error, so that a caller need not parse it again.
    take: Callable[[Card], Any] | None = None
    together: bool = True


class Checked(NamedTuple):
    findings: list[Finding]
    lacks: tuple[str, ...] | None = None
    facts: Facts | None = None
    taken: Any = None


def check_file(path: Path, options: Options) -> Checked:
    try:
        text = read_text(path).removeprefix(BOM)
    except CardError as error:
        return Checked([from_error(error, "")])
    except CroissantTasksError as error:
        message = str(error).removeprefix(f"{path}: ")
        return Checked(
            [Finding(str(path), 1, 1, "error", "unreadable-file", f"The file {message}")]
        )
    return check_text(text, path, options)


def check_text(text: str, path: Path | None, options: Options) -> Checked:
    card, found = read_mended(text, path)
    if card is None:
        return Checked(found)
    if newer := newer_version(card):
        # What else looks wrong in it may be right in that format.
        place = card.place(newer[0], CT + "formatVersion")
        message = too_new("This card", newer[1])
        return Checked([finding(card.source, place, "error", "newer-format", message)])
    if card.kind is None:
        # An error about a type or namespace already says why no card was recognised.
        explained = any(finding.severity == "error" for finding in found)
        return Checked(found if explained else [*found, empty_card(card.source)])
    mended = any(finding.severity == "error" for finding in found)
    lacks = taken = None
    try:
        found += files.check_datasets(card)
        found += files.check_files(card, "warning" if options.profile == "core" else "error")
        if card.kind != "dataset" or card.nodes("Task", "Contract", "Evaluator"):
            shaped, lacks = _check_shapes(card, options)
            found += shaped
            found += scores.check_scores(card)
            found += scores.check_evaluators(card)
            found += fields.check_fields(card)
            found += cycles.check_subtasks(card)
            found += cycles.check_stages(card)
        if not mended:
            found += files.check_own_hash(card)
        if options.take and all(f.severity != "error" or f.code == "missing-file" for f in found):
            taken = options.take(card)
    except CardError as error:
        found.append(from_error(error, text))
    if not options.together:
        return Checked([f for f in found if f.severity == "error"], lacks, None, taken)
    return Checked(found, lacks, gather(card), taken)


def _check_shapes(card: Card, options: Options) -> tuple[list[Finding], tuple[str, ...]]:
    shapes, measuring = shapes_to_run(options.profile, options.engine)
    violations = shapes.validate(card.graph)
    codes = {shapes.code(shape) for shape in {violation.shape for violation in violations}}
    lacks = {gap_name(code) for code in codes if code.startswith("lacks-")}
    if not codes.isdisjoint(RAISED):
        lacks.add("real values for placeholders")
    found = to_findings(card, shapes, [v for v in violations if v.shape not in measuring])
    for path in options.shapes:
        house = house_shapes(path, options.engine, path.stat().st_mtime_ns)
        found += to_findings(card, house, house.validate(card.graph))
    return found, tuple(sorted(lacks))


def gap_name(code: str) -> str:
    return code.removeprefix("lacks-").replace("-", " ")
