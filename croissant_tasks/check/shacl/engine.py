"""Loads a profile's shapes and runs them, on the compiled engine where it can and else pyshacl."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path
from typing import Literal as Choice

from ...base import resources
from ...errors import CroissantTasksError
from ...jsonld.graph import Graph, Literal, Value, is_blank
from ...jsonld.namespaces import SH, XSD, local_name
from ..findings import Profile, Severity
from .compiler import Compiled, Unsupported, Violation

Engine = Choice["auto", "pyshacl"]

_FILES: dict[Profile, tuple[str, ...]] = {
    "core": ("core", "advice"),
    "complete": ("core", "advice", "complete"),
    "frozen": ("core", "advice", "complete", "frozen"),
}
_SEVERITIES: dict[str | None, Severity] = {SH + "Warning": "warning", SH + "Info": "info"}


def profile_shapes(profile: Profile = "core") -> str:
    """A profile's shapes as one Turtle document, for any SHACL engine."""
    return "\n".join(
        (resources.SHAPES / f"{name}.ttl").read_text("utf-8") for name in _FILES[profile]
    )


class Shapes:
    """One shapes graph, ready to run."""

    def __init__(self, graph: Graph, engine: Engine, origin: str) -> None:
        self.graph = graph
        self.origin = origin
        self._compiled: Compiled | None = None
        self._for_pyshacl: object = None
        if engine == "auto":
            try:
                self._compiled = Compiled(graph)
            except Unsupported:
                self._compiled = None

    @property
    def is_compiled(self) -> bool:
        return self._compiled is not None

    def validate(self, data: Graph) -> list[Violation]:
        if self._compiled:
            try:
                return self._compiled.validate(data)
            except Unsupported:
                pass
        return self._with_pyshacl(data)

    def _with_pyshacl(self, data: Graph) -> list[Violation]:
        import pyshacl
        import rdflib
        from rdflib.namespace import SH as VOCAB

        if not isinstance(self._for_pyshacl, rdflib.Graph):
            self._for_pyshacl = self.graph.to_rdflib()
        try:
            _, report, text = pyshacl.validate(data.to_rdflib(), shacl_graph=self._for_pyshacl)
        except Exception as error:  # Ill-formed shapes raise errors of many kinds.
            report, text = None, str(error)
        if not isinstance(report, rdflib.Graph):
            reason = text.strip().partition("\n")[0]
            raise CroissantTasksError(f"{self.origin}: the shapes cannot be used: {reason}")

        def read(result: rdflib.term.Node, name: str) -> Value | None:
            term = report.value(result, VOCAB[name])
            if isinstance(term, rdflib.Literal):
                tagged = str(rdflib.RDF.langString) if term.language else XSD + "string"
                return Literal(str(term), str(term.datatype or tagged), term.language)
            return (
                f"_:{term}"
                if isinstance(term, rdflib.BNode)
                else None
                if term is None
                else str(term)
            )

        return [
            Violation(
                str(read(result, "sourceShape")),
                local_name(str(read(result, "sourceConstraintComponent"))).removesuffix(
                    "ConstraintComponent"
                ),
                read(result, "focusNode") or "",
                read(result, "value"),
            )
            for result in report.objects(None, VOCAB.result)
        ]

    def code(self, shape: str) -> str:
        """Our rules carry their code as sh:name; a hub's may use that for a title instead."""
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
        parts = (
            self.graph.items(path)
            if self.graph.is_list(path)
            else [value for values in self.graph.nodes.get(path, {}).values() for value in values]
        )
        return [predicate for part in parts for predicate in self.predicates(part)]


@lru_cache(maxsize=8)
def shapes_to_run(profile: Profile, engine: Engine) -> tuple[Shapes, frozenset[str]]:
    """The shapes to run, and those among them that only measure the way to `complete`."""
    graph = Graph.from_turtle(profile_shapes("complete" if profile == "core" else profile).encode())
    measuring = frozenset(
        shape
        for shape in graph.nodes
        if profile == "core"
        and graph.value(shape, SH + "message")
        and _only_for_complete(graph, shape)
    )
    return Shapes(graph, engine, str(resources.SHAPES)), measuring


def _only_for_complete(graph: Graph, shape: str) -> bool:
    """Such rules have a lacks- code, or repeat a warning as an error."""
    code = graph.text(shape, SH + "name") or ""
    is_error = graph.value(shape, SH + "severity") is None
    return code.startswith("lacks-") or (is_error and code in RAISED)


# Warnings under core that are errors from complete on.
RAISED = ("placeholder", "placeholder-id", "value-not-number")


@lru_cache(maxsize=8)
def house_shapes(path: Path, engine: Engine, modified: int) -> Shapes:
    try:
        graph = Graph.from_turtle(path.read_bytes()).with_https_schema()
    except SyntaxError as error:
        raise CroissantTasksError(f"{path}:{error.lineno}: not valid Turtle: {error.msg}") from None
    if not any(predicate.startswith(SH) for _, predicate, _ in graph.triples()):
        raise CroissantTasksError(f"{path}: holds no SHACL shapes.")
    return Shapes(graph, engine, str(path))
