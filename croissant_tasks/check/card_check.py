"""Checks one card by itself. This is the unit of work that runs on each core."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from ..base.format_version import too_new
from ..base.paths import host_of
from ..cards.card import Card, newer_version
from ..cards.node import Node
from ..cards.resolver import Resolver
from ..errors import CardError
from ..jsonld.namespaces import CR, CT
from ..jsonld.source import BOM, UnreadableFile, read_text
from .findings import Finding, Profile, finding, from_error
from .fixes.recovery import empty_card, read_repaired
from .rules import cycles, evaluators, fields, files, scores
from .rules.summary import INHERITED, CardSummary, stated_by, summarise_card
from .shacl.engine import ERRORS_WHEN_COMPLETE, Engine, shapes_to_run
from .shacl.messages import to_findings


class Options(NamedTuple):
    profile: Profile = "core"
    engine: Engine = "auto"
    shapes: tuple[Path, ...] = ()
    # Called on a card without errors, so that a caller need not parse it again. Fills `taken`.
    extract: Callable[[Card], Any] | None = None
    # False if no cross-card rules will follow. Then only errors are returned, and no summary.
    cross_card: bool = True
    # False if nobody will read `lacks`. Then a profile runs no shapes but its own.
    gaps: bool = True
    # False if only errors matter. Then no other file is searched for what could only be a warning.
    warnings: bool = True
    # True to fill `Checked.card`, which cannot be sent between processes.
    keep: bool = False


class Checked(NamedTuple):
    findings: list[Finding]
    lacks: tuple[str, ...] | None = None
    summary: CardSummary | None = None
    extracted: Any = None
    card: Card | None = None


# A card, or None if there is nothing more to learn from the file, and what is known so far.
_Step = tuple[Card | None, Checked]


def check_files(paths: list[Path], options: Options) -> list[Checked]:
    """Takes each step for all the cards in turn, so that its code stays in the processor's cache."""
    steps = [_read_file(path) for path in paths]
    steps = [_apply_rules(*step, options) for step in steps]
    return [_extract(*step, options) for step in steps]


def check_file(path: Path, options: Options) -> Checked:
    return check_files([path], options)[0]


def check_text(text: str, path: Path | None, options: Options) -> Checked:
    return _extract(*_apply_rules(*_read(text, path), options), options)


def _read_file(path: Path) -> _Step:
    try:
        text = read_text(path).removeprefix(BOM)
    except CardError as error:
        return None, Checked([from_error(error, "")])
    except UnreadableFile as error:
        message = f"The file {error.args[1]}"
        return None, Checked([Finding(str(path), 1, 1, "error", "unreadable-file", message)])
    return _read(text, path)


def _read(text: str, path: Path | None) -> _Step:
    card, found = read_repaired(text, path)
    if found and path and host_of(path):  # `--fix` does not edit an embedded card.
        found = [each._replace(edit=None) for each in found]
    if card is None:
        return None, Checked(found)
    if newer := newer_version(card):
        # Report nothing else: what looks wrong here may be right in the newer format.
        place = card.place(newer[0], CT + "formatVersion")
        message = too_new("This card", newer[1])
        return None, Checked([finding(card.source, place, "error", "newer-format", message)])
    if card.kind is None:
        # An error about a type or namespace already says why no card was recognised.
        return None, Checked(found if _errors(found) else [*found, empty_card(card.source)])
    return card, Checked(found)


def _apply_rules(card: Card | None, checked: Checked, options: Options) -> _Step:
    if card is None:
        return None, checked
    found, lacks = checked.findings, None
    has_errors = bool(_errors(found))
    try:
        found += files.check_datasets(card)
        found += files.check_files(card, "warning" if options.profile == "core" else "error")
        if card.kind != "dataset" or card.nodes("Task", "Contract", "Evaluator"):
            from_shapes, lacks = _check_shapes(card, options)
            found += from_shapes
            found += scores.check_scores(card)
            found += evaluators.check_evaluators(card)
            found += fields.check_fields(card)
            if card.graph.subjects(CT + "prompting"):
                from .rules.prompting import check_prompting

                found += check_prompting(card)
            found += cycles.check_subtasks(card)
            found += cycles.check_stages(card)
        if options.shapes:
            from .shacl.house import house_rules

            for shapes in house_rules(options.shapes, options.engine)[0]:
                found += to_findings(card, shapes, shapes.validate(card.graph))
        if not has_errors:  # Repairs change the hash.
            found += files.check_own_hash(card)
    except CardError as error:
        found.append(from_error(error, card.source.text))
    return card, Checked(found, lacks)


def _extract(card: Card | None, checked: Checked, options: Options) -> Checked:
    """Adds what the caller and the cross-card rules need of the card."""
    if card is None:
        return checked
    found, extracted = checked.findings, None
    if options.extract and all(error.code == "missing-file" for error in _errors(found)):
        try:
            extracted = options.extract(card)
        except CardError as error:
            found.append(from_error(error, card.source.text))
    if not options.cross_card:
        return Checked(_errors(found), checked.lacks, None, extracted)
    kept = card if options.keep else None
    return Checked(found, checked.lacks, summarise_card(card, options.warnings), extracted, kept)


def _errors(found: list[Finding]) -> list[Finding]:
    return [each for each in found if each.severity == "error"]


def _check_shapes(card: Card, options: Options) -> tuple[list[Finding], tuple[str, ...]]:
    shapes, gaps_only = shapes_to_run(options.profile, options.engine, options.gaps)
    violations = shapes.validate(card.graph)
    found = to_findings(card, shapes, [v for v in violations if v.shape not in gaps_only])
    return found, _gaps({shapes.code(shape) for shape in {v.shape for v in violations}})


def gaps_of(card: Card, iri: str, resolver: Resolver) -> tuple[str, ...] | None:
    """What one task or contract lacks, apart from others in its card, such as a task's solutions."""
    node = Node(card, iri) if card.describes(iri) else card.root
    if not node.is_a("Task", "Contract") or node.is_a("Run"):
        return None
    graph, shapes = card.graph, shapes_to_run("core", "auto")[0]
    # A subtask's parent is checked in its place.
    wholes = [node.id]
    for part in wholes:
        parents = graph.subjects(CR + "subTask")
        wholes += (
            p for p in parents if p not in wholes and part in graph.values(p, CR + "subTask")
        )
    parts, pending = set(wholes), wholes
    while pending:
        values = (v for found in graph.nodes.get(pending.pop(), {}).values() for v in found)
        new = {value for value in values if isinstance(value, str)} - parts
        parts |= new
        pending += new
    broken = (v for v in shapes.validate(graph) if v.focus in parts or not isinstance(v.focus, str))
    codes = {shapes.code(violation.shape) for violation in broken}
    if node.is_a("Contract"):
        task = resolver.follow(node, "task")
        stated = stated_by(node) | (stated_by(task) if task else set())
        codes |= {code for key, code in INHERITED.items() if key not in stated}
    return _gaps(codes)


def _gaps(codes: set[str]) -> tuple[str, ...]:
    lacks = {gap_name(code) for code in codes if code.startswith("lacks-")}
    if not codes.isdisjoint(ERRORS_WHEN_COMPLETE):
        lacks.add("real values for placeholders")
    return tuple(sorted(lacks))


def gap_name(code: str) -> str:
    return code.removeprefix("lacks-").replace("-", " ")
