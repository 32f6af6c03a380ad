"""What has a page, under which path, and what the lists of the explorer show of it."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import Any

from ..base.digests import text_hash
from ..base.paths import slug
from ..cards.discovery import Role
from ..catalog.index import lookups
from ..catalog.index.index import Snapshot
from ..catalog.reports.contents import Contents, Listed
from ..jsonld.namespaces import local_name
from ..results.record import Item

_COUNTED = {
    "executed": "stages",
    "delivered": "artifacts",
    "replayed": "replay",
    "reproduced": "reference",
}


def page_name(iri: str) -> str:
    """Plain ASCII, and the same as long as the id is."""
    return f"{slug(local_name(iri), '-')}-{text_hash(iri)[:10]}"


class Sitemap:
    def __init__(self, source: Snapshot, bundled: bool) -> None:
        self.contents = Contents(source)
        self.runs = lookups.items_of_kind(source, "run")
        self.listed = {
            f.id: f
            for kind in ("dataset", "run", "contract", "task")
            for f in self.contents.listed(kind)
        }
        if not bundled:
            wanted = self._own(source)
            self.listed = {iri: found for iri, found in self.listed.items() if iri in wanted}
        # A task's subtasks and contracts, a contract's runs, and a dataset's tasks.
        self.below: dict[str, list[Listed]] = defaultdict(list)
        for found in list(self.listed.values()):
            if found.kind in ("task", "contract") and found.task:
                self.below[found.task].append(found)
            for iri, name in (
                found.datasets.items() if found.kind == "task" and not found.task else ()
            ):
                self.listed.setdefault(iri, Listed(iri, "dataset", name))
                self.below[iri].append(found)
        for run in self.runs.values():
            for iri in run.uses:
                self.below[iri].append(self.listed[run.id])
        self.by_name = {page_name(iri): found for iri, found in self.listed.items()}

    def _own(self, held: Snapshot) -> set[str]:
        """What is not bundled, and the bundled cards that it rests on."""
        items = {
            i: item
            for kind in lookups.KINDS
            for i, item in lookups.items_of_kind(held, kind).items()
        }
        own = [
            iri
            for iri in {*items, *self.listed}
            if not any(file.bundled for file in held.register.having(iri, Role.OWNS))
        ]
        wanted = set(own)
        for iri in own:
            used = items[iri].uses.keys() - wanted if iri in items else set()
            wanted |= used
            own += used
        return wanted

    def of_kind(self, kind: str, under: str | None = None) -> list[Listed]:
        found = self.listed.values() if under is None else self.below.get(under, ())
        return [each for each in found if each.kind == kind]

    def path(self, iri: str | None) -> str | None:
        found = self.listed.get(iri or "")
        return f"{found.kind}s/{page_name(found.id)}.html" if found else None

    def task_rows(self) -> list[dict[str, Any]]:
        """For the list that the browser filters. Those with verified runs come first, then by scores."""
        tasks = sorted(
            self.of_kind("task"),
            key=lambda t: (t.status in (None, "reported"), not t.scales, -t.scores),
        )
        return [
            {
                "name": task.name,
                "page": page_name(task.id),
                "about": (task.description or "")[:200],
                "part": self.listed[task.task].name if task.task in self.listed else "",
                "paper": task.papers,
                "domain": task.domains,
                "metric": task.metrics,
                "dataset": sorted(set(task.datasets.values())),
                "scale": task.scales,
                "status": [task.status] if task.status else [],
                "scores": task.scores,
            }
            for task in tasks
        ]

    def systems(self) -> list[tuple[str, Counter[str], list[Item]]]:
        """Each count is of the runs that pass one axis, whatever they do on the others."""
        runs: dict[str, list[Item]] = defaultdict(list)
        for run in self.runs.values():
            runs[run.name].append(run)
        counts = {
            name: Counter(
                column
                for run in found
                for column, axis in _COUNTED.items()
                if (run.verdict == column if axis == "reference" else run.axes[axis][0] == "pass")
            )
            for name, found in runs.items()
        }
        order = sorted(
            runs, key=lambda name: (-counts[name]["reproduced"], -counts[name]["replayed"], name)
        )
        return [(name, counts[name], runs[name]) for name in order]
