"""Rules that look at several cards: references, and solutions against their problems."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from ...base.messages import listing, quote
from ...base.suggestions import closest, suggest
from ...cards.card import Card
from ...cards.metrics import metric_key
from ...cards.node import Node
from ...cards.resolver import Resolver
from ...jsonld.namespaces import CR, CT, SC, TYPE, local_name
from ...jsonld.source import Positions
from ..findings import Finding, Severity, finding
from .fields import check_scope
from .summary import (
    INHERITED,
    MAY_BE_URLS,
    At,
    CardSummary,
    Expectations,
    Reference,
    SolutionSummary,
    expectations,
    place_of,
    stated_by,
)

_PROBLEMS = ("TaskProblem", "Task")
# The types that a reference may lead to. Any will do for "input", which is often just a URL.
_TARGETS = {
    SC + "isBasedOn": (*_PROBLEMS, "Evaluator"),
    CT + "task": _PROBLEMS,
    CR + "subTask": (*_PROBLEMS, "TaskSolution", "EvaluationTask"),
    CR + "evaluatedSolution": ("TaskSolution",),
    CT + "solution": ("TaskSolution",),
    CT + "evaluator": ("Evaluator",),
    CT + "dataset": ("Dataset",),
    CT + "reproduces": ("Contract",),
    CT + "amends": ("Contract",),
    CR + "evaluation": ("EvaluationTask", "EvaluationSpec", "Run"),
    CR + "schema": ("RecordSet",),
    CR + "execution": ("ExecutionConfig", "ExecutionInfo", "ExecutionTrace", "ExecutionSpec"),
    CR + "output": ("Dataset", "OutputSpec", "SoftwareSourceCode"),
    CR + "implementation": ("SoftwareSourceCode", "SoftwareApplication", "ImplementationSpec"),
    CR + "input": (),
}
_MAX_SUGGESTED_FROM = 2_000


class CrossCardRules:
    """Works on summaries. `reread` loads a card again, for the few checks that need all of it.

    `positions` loads only its text, which is enough to give a known place its line.
    """

    def __init__(
        self,
        summaries: dict[Path, CardSummary],
        reread: Callable[[Path], Card],
        positions: Callable[[Path], Positions],
        resolver: Resolver,
        severity: Severity,
    ) -> None:
        self.summaries, self.reread, self.resolver = summaries, reread, resolver
        self.positions = positions
        # For problems that the core profile only warns about.
        self.severity = severity
        # The first file that describes each id.
        self.paths: dict[str, Path] = {}
        self.problems: dict[str, Expectations] = {}
        for path, summary in summaries.items():
            self.paths.update((node, path) for node in summary.types if node not in self.paths)
            for problem, expected in summary.problems.items():
                self.problems.setdefault(problem, expected)
        self._elsewhere: dict[tuple[str, str], Node | None] = {}
        # The files that the card in hand links to, by the id that each link was read as.
        self._files: dict[str, Path] = {}
        self._nearest: dict[tuple[str, tuple[str, ...]], str | None] = {}

    def findings(self) -> Iterator[Finding]:
        for path, summary in self.summaries.items():
            self._files = {r.target: r.file for r in summary.references if r.file}
            yield from self._check_references(path, summary)
            for solution in summary.solutions:
                yield from self._check_solution(path, solution)
        yield from self._check_spellings()

    def _finding(self, path: Path, at: At, severity: Severity, code: str, message: str) -> Finding:
        if (place := self.summaries[path].places.get(at)) is not None:
            return finding(self.positions(path), place, severity, code, message)
        card = self.reread(path)
        return finding(card.source, place_of(card, at), severity, code, message)

    def _at_reference(
        self, path: Path, reference: Reference, severity: Severity, code: str, message: str
    ) -> Finding:
        return self._finding(path, reference[:3], severity, code, message)

    def _find_elsewhere(self, iri: str, path: Path, file: Path | None = None) -> Node | None:
        """A node from a file that was not given: a named one, a neighbour, or the catalog."""
        if file is not None and os.path.isfile(file):
            card = self.resolver.read(file)
            return card.root if card and card.kind else None
        key = (iri, os.path.dirname(path))  # noqa: PTH120 - a Path is slow to make and to hash.
        if key not in self._elsewhere:
            self._elsewhere[key] = self.resolver.by_id(iri, beside=path.parent)
        return self._elsewhere[key]

    def _check_references(self, path: Path, summary: CardSummary) -> Iterator[Finding]:
        unknown: dict[str, Reference] = {}
        for reference in summary.references:
            _, predicate, target, file = reference
            allowed = _TARGETS[predicate]
            if target in self.paths and file is None:
                kind = self.summaries[self.paths[target]].types[target]
            elif (allowed or file) and (node := self._find_elsewhere(target, path, file)):
                kind = local_name(node.card.graph.text(node.id, TYPE) or "")
            else:
                unknown.setdefault(target, reference)
                continue
            if kind and allowed and kind not in allowed:
                message = f"{quote(target)} is a {kind}, but a {allowed[0]} belongs here."
                severity: Severity = "error" if predicate.startswith(CT) else "warning"
                yield self._at_reference(path, reference, severity, "wrong-type", message)
            elif predicate == CT + "dataset" and not summary.self_contained:
                scope = Node(self.reread(path), reference.subject)
                if target in self.paths and file is None:
                    yield from check_scope(scope, Node(self.reread(self.paths[target]), target))
                elif dataset := self._find_elsewhere(target, path, file):
                    yield from check_scope(scope, dataset)
            elif predicate == CT + "task" and not summary.self_contained:
                yield from self._check_inherited(path, reference)
        yield from self._check_dangling(path, summary, list(unknown.values()))

    def _check_dangling(
        self, path: Path, summary: CardSummary, unknown: list[Reference]
    ) -> Iterator[Finding]:
        outside = []
        own_ids: dict[tuple[str, ...], list[str]] = {}
        for reference in unknown:
            subject, predicate, target, file = reference
            allowed = _TARGETS[predicate]
            if allowed not in own_ids:
                own_ids[allowed] = [
                    n for n, k in summary.types.items() if not allowed or k in allowed
                ]
            own = own_ids[allowed]
            near = None if file else closest(target, own, 0.97) or self._similar_id(target, allowed)
            # Nothing refers to itself, and the versions of a contract have nearly the same id.
            near = None if near == subject or predicate == CT + "amends" else near
            inside = "#" in target and target.partition("#")[0] in summary.types
            if file is not None and not summary.self_contained:
                cause = "is not a readable card" if os.path.isfile(file) else "does not exist"
                message = f"{quote(str(file))} {cause}. Paths are relative to the card."
                yield self._at_reference(path, reference, "error", "missing-file", message)
            elif near or inside:
                message = f"Nothing has the id {quote(target)}. {suggest(near)}".rstrip()
                certain = (near in own or inside) and predicate not in MAY_BE_URLS
                severity: Severity = "error" if certain else self.severity
                yield self._at_reference(path, reference, severity, "dangling-reference", message)
            elif allowed and not summary.self_contained:
                outside.append(reference)
        if outside:
            first = min(outside, key=lambda reference: len(reference.target))
            others = len(outside) - 1
            more = f" Nor are {others} more that it refers to." if others else ""
            message = (
                f"{quote(first.target)} is not among the files checked, beside this one or in the "
                f"catalog.{more} Correct the id, or check the cards together."
            )
            yield self._at_reference(path, first, self.severity, "dangling-reference", message)

    def _similar_id(self, target: str, kinds: tuple[str, ...]) -> str | None:
        if (target, kinds) not in self._nearest and len(self.paths) <= _MAX_SUGGESTED_FROM:
            ids = [n for n, path in self.paths.items() if self.summaries[path].types[n] in kinds]
            self._nearest[target, kinds] = closest(target, ids, 0.97)
        return self._nearest.get((target, kinds))

    def _expectations(self, problem: str | None, path: Path) -> Expectations | None:
        if problem is None or problem in self.problems:
            return self.problems.get(problem or "")
        node = self._find_elsewhere(problem, path, self._files.get(problem))
        return expectations(node) if node else None

    def _check_inherited(self, path: Path, task: Reference) -> Iterator[Finding]:
        """A contract or its task must state each of the inherited properties."""
        expected = self._expectations(task.target, path)
        if expected is None:
            return
        stated = expected.states | stated_by(Node(self.reread(path), task.subject))
        for key, code in INHERITED.items():
            if key not in stated:
                what = 'an "output" with a schema' if key == "output" else f'"{key}"'
                message = f"Neither this contract nor its task has {what}. Add it to one of them."
                yield self._at_reference(path, task, "error", code, message)

    def _check_solution(self, path: Path, solution: SolutionSummary) -> Iterator[Finding]:
        whole = self._expectations(solution.problem, path)
        reported = {metric_key(name) for _, name, _ in solution.results}
        problems = {problem for problem, _, _ in solution.results}
        parts = {problem: self._expectations(problem, path) for problem in problems}
        judged = set()
        for problem, name, result in solution.results:
            part = parts[problem]
            expected = (part.metrics if part else ()) + (whole.metrics if whole else ())
            if not expected or name in expected or name in judged:
                continue
            judged.add(name)
            key = metric_key(name)
            same = next((e for e in expected if metric_key(e) == key), None)
            if near := same or closest(name, expected):
                reported.add(metric_key(near))
                code = "metric-spelling"
                message = f"The problem calls this metric {quote(near)}, not {quote(name)}."
                message += " Use the same spelling."
            else:
                code = "unexpected-metric"
                message = (
                    f"The problem does not expect the metric {quote(name)}, only "
                    f"{listing(dict.fromkeys(expected))}. Add it there, or remove this result."
                )
            yield self._finding(path, (result, CR + "metric", None), "warning", code, message)
        if whole:
            yield from self._check_supplied(path, solution, whole, reported)

    def _check_supplied(
        self, path: Path, solution: SolutionSummary, expected: Expectations, reported: set[str]
    ) -> Iterator[Finding]:
        at = (solution.node, SC + "isBasedOn", None)
        absent = [name for name in expected.metrics if metric_key(name) not in reported]
        if absent and solution.evaluated:
            message = f"The problem expects {listing(absent)}, which no result here reports."
            yield self._finding(path, at, "warning", "metric-not-reported", message)
        if solution.supplies is not None and (lacking := expected.specs - solution.supplies):
            wanted = listing(sorted(lacking))
            message = f"The problem leaves its {wanted} open, and this solution gives none."
            yield self._finding(path, at, "warning", "spec-not-met", message)
        fields = [field for field in expected.fields if field not in solution.fields]
        if solution.fields and fields:
            message = f"The problem's output schema has {listing(fields)}, which this output lacks."
            at = (solution.node, CR + "output", None)
            yield self._finding(path, at, "warning", "spec-not-met", message)

    def _check_spellings(self) -> Iterator[Finding]:
        """Finds metrics that cards spell differently, as a plain query would match only some."""
        used = {
            path: {
                name: result for s in summary.solutions for _, name, result in reversed(s.results)
            }
            for path, summary in self.summaries.items()
        }
        usual: dict[str, str] = {}
        for name, _ in Counter(name for names in used.values() for name in names).most_common():
            usual.setdefault(metric_key(name), name)
        for path, names in used.items():
            for name, result in names.items():
                if (other := usual[metric_key(name)]) != name:
                    message = f"Other results spell the metric {quote(name)} as {quote(other)}."
                    message += " Use one spelling."
                    at = (result, CR + "metric", None)
                    yield self._finding(path, at, "warning", "metric-spelling", message)
