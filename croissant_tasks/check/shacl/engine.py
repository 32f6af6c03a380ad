"""Loads a profile's shapes and runs them: compiled where possible, and otherwise with pyshacl."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING
from typing import Literal as Choice

from ...base import resources
from ...jsonld.graph import Graph, Value, is_blank
from ...jsonld.namespaces import SH, local_name
from ..findings import Profile, Severity
from .compiler import Compiled
from .violation import Unsupported, Violation

if TYPE_CHECKING:
    import rdflib

Engine = Choice["auto", "pyshacl"]

_FILES: dict[Profile, tuple[str, ...]] = {
    "core": ("core", "advice"),
    "complete": ("core", "advice", "complete", "publishable"),
    "frozen": ("core", "advice", "complete", "frozen"),
}
# Warnings under the core profile, and errors under the stricter ones.
ERRORS_WHEN_COMPLETE = ("placeholder", "placeholder-id", "value-not-number")
_SEVERITIES: dict[str | None, Severity] = {SH + "Warning": "warning", SH + "Info": "info"}


def profile_shapes(profile: Profile = "core") -> str:
    """A profile's shapes as one Turtle document, for any SHACL engine."""
    return _turtle(_FILES[profile])


def _turtle(names: Iterable[str]) -> str:
    return "\n".join((resources.SHAPES / f"{name}.ttl").read_text("utf-8") for name in names)


class Shapes:
    """One shapes graph, ready to run."""

    def __init__(self, graph: Graph, engine: Engine, origin: str, trusted: bool = False) -> None:
        self.graph = graph
        self.origin = origin
        self._compiled: Compiled | None = None
        self._for_pyshacl: rdflib.Graph | None = None
        if engine == "auto":
            with suppress(Unsupported):
                self._compiled = Compiled(graph, trusted)

    @property
    def is_compiled(self) -> bool:
        return self._compiled is not None

    def validate(self, data: Graph) -> list[Violation]:
        if self._compiled:
            with suppress(Unsupported):
                return self._compiled.validate(data)
        return self._with_pyshacl(data)

    def _with_pyshacl(self, data: Graph) -> list[Violation]:
        from .reference import validate

        if self._for_pyshacl is None:
            self._for_pyshacl = self.graph.to_rdflib()
        return validate(data, self._for_pyshacl, self.origin)

    def code(self, shape: str) -> str:
        """A shape's code is its sh:name, unless a custom shape uses that for a title."""
        name = self.graph.text(shape, SH + "name")
        if name and " " not in name:
            return name
        return "custom-shape" if is_blank(shape) else local_name(shape)

    def severity(self, shape: str) -> Severity:
        return _SEVERITIES.get(self.graph.text(shape, SH + "severity"), "error")

    def predicates(self, path: Value | None) -> list[str]:
        """The properties along a path, first to last."""
        if not isinstance(path, str):
            return []
        if not is_blank(path):
            return [path]
        if self.graph.is_list(path):
            parts = self.graph.items(path)
        else:
            parts = [v for values in self.graph.nodes.get(path, {}).values() for v in values]
        return [predicate for part in parts for predicate in self.predicates(part)]


@lru_cache(maxsize=8)
def shapes_to_run(
    profile: Profile, engine: Engine, gaps: bool = True
) -> tuple[Shapes, frozenset[str]]:
    """The shapes to run, and those among them that only count towards `Report.lacks`."""
    others = [name for name in _FILES["complete"] if gaps and name not in _FILES[profile]]
    own, more = (Graph.from_turtle(_turtle(n).encode()).nodes for n in (_FILES[profile], others))
    return Shapes(Graph(own | more), engine, str(resources.SHAPES), trusted=True), frozenset(more)
