"""Rules that look at several cards: references, shared ids, solutions against their problems."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from ...base.messages import listing, quote
from ...base.suggestions import closest
from ...cards.card import Card
from ...cards.metrics import metric_key
from ...cards.node import Node
from ...cards.resolver import Resolver
from ...jsonld.namespaces import CR, CT, SC, TYPE, local_name
from ..findings import Finding, Profile, Severity, finding
from .card_facts import Expectations, Facts, Reference, SolutionFacts, expectations, stated_by
from .fields import against_dataset

_PROBLEMS = ("TaskProblem", "Task")
# What a reference must lead to. A dataset under "input" is often just an address on the web.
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
_INHERITED = {
    "dataScope": "lacks-data",
    "evaluator": "lacks-evaluator",
    "output": "lacks-output-schema",
}
_MAX_SUGGESTED_FROM = 2_000


class Across:
    """`reread` gives a file's card again, for the few findings that need their place."""

    def __init__(
        self,
        facts: dict[Path, Facts],
        reread: Callable[[Path], Card],
        resolver: Resolver,
        profile: Profile,
    ) -> None:
        self.facts, self.reread, self.resolver, self.profile = facts, reread, resolver, profile
        self.homes: dict[str, Path] = {}
        self.problems: dict[str, Expectations] = {}
        for path, found in facts.items():
            self.homes.update((node, path) for node in found.types if node not in self.homes)
            for problem, expected in found.problems.items():
                self.problems.setdefault(problem, expected)
        self._elsewhere: dict[tuple[str, Path], Node | None] = {}
        self._nearest: dict[tuple[str, str], str | None] = {}

    def findings(self) -> Iterator[Finding]:
        yield from self._shared_ids()
        for path, found in self.facts.items():
            yield from self._references(path, found)
            for submission in found.submissions:
                yield from self._against_problem(path, submission)
        yield from self._spellings()

    def _finding(
        self,
        path: Path,
        at: tuple[str, str | None, str | None],
        severity: Severity,
        code: str,
        message: str,
    ) -> Finding:
        card = self.reread(path)
        node, predicate, value = at
        written = next(iter(card.graph.values(node, predicate or "")), None)
        return finding(
            card.source, card.place(node, predicate, value or written), severity, code, message
        )

    def _outside(self, iri: str, path: Path, file: Path | None = None) -> Node | None:
        """A node from a file that was not given: a named one, a neighbour, or the catalog."""
        if file is not None and os.path.isfile(file):
            card = self.resolver.read(file)
            return card.root if card and card.kind else None
        key = (iri, path.parent)
        if key not in self._elsewhere:
            self._elsewhere[key] = self.resolver.by_id(iri, beside=path.parent)
        return self._elsewhere[key]

    def _shared_ids(self) -> Iterator[Finding]:
        severity: Severity = "warning" if self.profile == "core" else "error"
        first_homes: dict[str, Path] = {}
        for path, found in self.facts.items():
            rivals: dict[Path, list[str]] = {}
            for node in found.owned:
                home = first_homes.setdefault(node, path)
                if home != path:
                    rivals.setdefault(home, []).append(node)
                elif (held := self.resolver.by_id(node)) and not _same_file(held.card.path, path):
                    rivals.setdefault(held.card.path or path, []).append(node)
            for home, nodes in rivals.items():
                from ...cards.diff import differences

                card, other = self.reread(path), self.reread(home)
                for node in nodes:
                    if change := next(
                        differences(Node(other, node), Node(card, node), nested=False), None
                    ):
                        message = (
                            f"The id {quote(node)} also stands in {home}, with other content "
                            f"({change}). A catalog cannot hold both: give this one its own id."
                        )
                        yield self._finding(
                            path, (node, "@id", None), severity, "id-conflict", message
                        )
                        break

    def _references(self, path: Path, found: Facts) -> Iterator[Finding]:
        unknown: dict[str, Reference] = {}
        for reference in found.references:
            _, predicate, target, file = reference
            if target in self.homes and file is None:
                kind = self.facts[self.homes[target]].types[target]
            elif not _TARGETS[predicate] and file is None:
                unknown.setdefault(target, reference)
                continue
            elif node := self._outside(target, path, file):
                kind = local_name(node.card.graph.text(node.id, TYPE) or "")
            else:
                unknown.setdefault(target, reference)
                continue
            if kind and _TARGETS[predicate] and kind not in _TARGETS[predicate]:
                message = (
                    f"{quote(target)} is a {kind}, but a {_TARGETS[predicate][0]} belongs here."
                )
                severity: Severity = "error" if predicate.startswith(CT) else "warning"
                yield self._finding(path, reference[:3], severity, "wrong-type", message)
            elif predicate == CT + "dataset" and not found.sealed:
                scope = Node(self.reread(path), reference.subject)
                home = None if file else self.homes.get(target)
                dataset = (
                    Node(self.reread(home), target) if home else self._outside(target, path, file)
                )
                yield from against_dataset(scope, dataset) if dataset else ()
            elif predicate == CT + "task" and not found.sealed:
                yield from self._inherited(path, reference)
        yield from self._dangling(path, found, list(unknown.values()))

    def _dangling(self, path: Path, found: Facts, unknown: list[Reference]) -> Iterator[Finding]:
        outside = []
        for reference in unknown:
            _, predicate, target, file = reference
            own = [n for n, kind in found.types.items() if kind in (_TARGETS[predicate] or (kind,))]
            near = None if file else closest(target, own, 0.97) or self._near(target, predicate)
            inside = "#" in target and target.partition("#")[0] in found.types
            if file is not None and not found.sealed:
                cause = "is not a readable card" if os.path.isfile(file) else "does not exist"
                message = f"{quote(str(file))} {cause}. Paths count from the card's folder."
                yield self._finding(path, reference[:3], "error", "missing-file", message)
            elif near or inside:
                hint = f" Did you mean {quote(near)}?" if near else ""
                message = f"Nothing has the id {quote(target)}.{hint}"
                certain = (near in own or inside) and predicate not in (
                    SC + "isBasedOn",
                    CR + "input",
                )
                severity: Severity = "error" if certain or self.profile != "core" else "warning"
                yield self._finding(path, reference[:3], severity, "dangling-reference", message)
            elif _TARGETS[predicate] and not found.sealed:
                outside.append(reference)
        if outside:
            first = min(outside, key=lambda reference: len(reference.target))
            more = f" Nor are {len(outside) - 1} more that it refers to." if outside[1:] else ""
            message = (
                f"{quote(first.target)} is not among the files checked, beside this one or in the "
                f"catalog.{more} Correct the id, or check the cards together."
            )
            severity = "warning" if self.profile == "core" else "error"
            yield self._finding(path, first[:3], severity, "dangling-reference", message)

    def _near(self, target: str, predicate: str) -> str | None:
        if (target, predicate) not in self._nearest:
            few = self.homes if len(self.homes) <= _MAX_SUGGESTED_FROM else {}
            fitting = [
                n for n, home in few.items() if self.facts[home].types[n] in _TARGETS[predicate]
            ]
            self._nearest[target, predicate] = closest(target, fitting, 0.97)
        return self._nearest[target, predicate]

    def _expectations(self, problem: str | None, path: Path) -> Expectations | None:
        if problem is None or problem in self.problems:
            return self.problems.get(problem or "")
        file = next((r.file for r in self.facts[path].references if r.target == problem), None)
        node = self._outside(problem, path, file)
        return expectations(node) if node else None

    def _inherited(self, path: Path, task: Reference) -> Iterator[Finding]:
        """What a contract leaves to its task, the task has to state."""
        expected = self._expectations(task.target, path)
        own = stated_by(Node(self.reread(path), task.subject))
        for key, code in _INHERITED.items() if expected else ():
            if expected and key not in own | expected.states:
                what = 'an "output" with a schema' if key == "output" else f'"{key}"'
                message = f"Neither this contract nor its task has {what}. Add it to one of them."
                yield self._finding(path, task[:3], "error", code, message)

    def _against_problem(self, path: Path, submission: SolutionFacts) -> Iterator[Finding]:
        whole = self._expectations(submission.problem, path)
        accounted = {metric_key(name) for _, name, _ in submission.results}
        judged = set()
        for problem, name, result in submission.results:
            part = self._expectations(problem, path)
            expected = (part.metrics if part else ()) + (whole.metrics if whole else ())
            if not expected or name in expected or name in judged:
                continue
            judged.add(name)
            key = metric_key(name)
            same = next((e for e in expected if metric_key(e) == key), None)
            if near := same or closest(name, expected):
                accounted.add(metric_key(near))
                code = "metric-spelling"
                message = (
                    f"The problem calls this metric {quote(near)}, not {quote(name)}. Spell it "
                    "alike."
                )
            else:
                code = "unexpected-metric"
                message = (
                    f"The problem does not expect the metric {quote(name)}, only "
                    f"{listing(dict.fromkeys(expected))}. Add it there, or remove this result."
                )
            yield self._finding(path, (result, CR + "metric", None), "warning", code, message)
        if whole:
            yield from self._unmet(path, submission, whole, accounted)

    def _unmet(
        self, path: Path, submission: SolutionFacts, expected: Expectations, reported: set[str]
    ) -> Iterator[Finding]:
        at = (submission.node, SC + "isBasedOn", None)
        absent = [name for name in expected.metrics if metric_key(name) not in reported]
        if absent and submission.evaluated:
            message = f"The problem expects {listing(absent)}, which no result here reports."
            yield self._finding(path, at, "warning", "metric-not-reported", message)
        if submission.supplies is not None and (lacking := expected.specs - submission.supplies):
            message = (
                f"The problem leaves its {listing(sorted(lacking))} open, and this solution gives "
                "none."
            )
            yield self._finding(path, at, "warning", "spec-not-met", message)
        if submission.fields and (
            fields := [f for f in expected.fields if f not in submission.fields]
        ):
            message = f"The problem's output schema has {listing(fields)}, which this output lacks."
            at = (submission.node, CR + "output", None)
            yield self._finding(path, at, "warning", "spec-not-met", message)

    def _spellings(self) -> Iterator[Finding]:
        """Cards that follow their own problem's spelling can still split a query over many."""
        used = {
            path: {
                name: result for s in found.submissions for _, name, result in reversed(s.results)
            }
            for path, found in self.facts.items()
        }
        usual: dict[str, str] = {}
        for name, _ in Counter(name for names in used.values() for name in names).most_common():
            usual.setdefault(metric_key(name), name)
        for path, names in used.items():
            for name, result in names.items():
                other = usual[metric_key(name)]
                if other != name:
                    message = (
                        f"Other results spell the metric {quote(name)} as {quote(other)}. Settle "
                        "on one."
                    )
                    yield self._finding(
                        path, (result, CR + "metric", None), "warning", "metric-spelling", message
                    )


def _same_file(one: Path | None, other: Path) -> bool:
    return one is not None and other.exists() and one.samefile(other)
