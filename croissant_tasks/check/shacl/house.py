"""Loads house rules: the SHACL files that a user adds to a profile."""

from __future__ import annotations

import re
from collections import Counter
from functools import lru_cache
from pathlib import Path

from ...errors import CardError, CroissantTasksError
from ...jsonld.graph import Graph, Literal, Properties, Value
from ...jsonld.namespaces import SC, SC_HTTP, SH, TYPE, local_name
from ...jsonld.source import BOM, read_text
from .engine import Engine, Shapes
from .review import Problem, Review
from .terms import QUERIES, VALIDATORS


def house_rules(paths: tuple[Path, ...], engine: Engine) -> tuple[list[Shapes], list[str]]:
    """The shapes to run, and warnings about them. Raises if a rule cannot be applied."""
    for path in paths:
        if not path.is_file():
            raise CroissantTasksError(f"{path}: there is no such shapes file.")
    stamps = tuple((p.resolve(), p.stat().st_ctime_ns, p.stat().st_size) for p in paths)
    return _load(paths, engine, stamps)


@lru_cache(maxsize=8)
def _load(
    paths: tuple[Path, ...], engine: Engine, stamps: object
) -> tuple[list[Shapes], list[str]]:
    files = [_File(path) for path in {path.resolve(): path for path in paths}.values()]
    # Files may use each other's shapes. If two define one name, each keeps its own meaning.
    defined = Counter(name for file in files for name in file.defined())
    groups = [[file] for file in files] if max(defined.values(), default=0) > 1 else [files]
    found, warnings = [], []
    for group in groups:
        graph = _merged(group)
        review = Review(graph, given={file.uri for file in group})
        for problem in review.problems():
            file = next((file for file in group if problem.node in file.graph.nodes), group[0])
            if not problem.is_warning:
                raise CroissantTasksError(file.locate(problem))
            warnings.append(file.locate(problem))
        origin = " or ".join(str(file.path) for file in group)
        found.append(Shapes(_made_explicit(graph, review.shapes), engine, origin))
    return found, list(dict.fromkeys(warnings))


class _File:
    def __init__(self, path: Path) -> None:
        self.path, self.uri = path, path.resolve().as_uri()
        try:
            self.text = re.sub(r"\r\n?", "\n", read_text(path).removeprefix(BOM))
            self.graph = Graph.from_turtle(self.text.encode(), self.uri).with_https_schema()
        except CardError as error:
            raise CroissantTasksError(f"{path}:{error.line}: {error.message}") from None
        except SyntaxError as error:
            message = f"{path}:{error.lineno}: not valid Turtle: {error.msg}"
            raise CroissantTasksError(message) from None
        if not any("shacl" in predicate for predicate in self.graph.by_predicate):
            raise CroissantTasksError(f"{path}: has no SHACL shapes.")

    def defined(self) -> set[str]:
        """The nodes that have rules here. To switch a shape off is not to define it."""
        others = (SH + "deactivated", SH + "declare")
        return {s for s, p, _ in self.graph.triples() if p.startswith(SH) and p not in others}

    def locate(self, problem: Problem) -> str:
        """Turtle parsers keep no positions, so a line is given only if the term is on just one."""
        written = re.compile(rf"(?<=[:#/<]){re.escape(local_name(problem.term))}(?![\w-])")
        lines = [n for n, line in enumerate(self.text.split("\n"), 1) if written.search(line)]
        line = f":{lines[0]}" if problem.term and len(lines) == 1 else ""
        return f"{self.path}{line}: {problem.message}"


def _merged(files: list[_File]) -> Graph:
    nodes: dict[str, Properties] = {}
    for file in files:
        for subject, predicate, value in file.graph.triples():
            values = nodes.setdefault(subject, {}).setdefault(predicate, {})
            values[_with_https_schema(predicate, value)] = None
    return Graph(nodes)


def _with_https_schema(predicate: str, value: Value) -> Value:
    """Cards are read with schema.org's https namespace, so a query must use it to match."""
    if not isinstance(value, Literal):
        return value
    if predicate.removeprefix(SH) in QUERIES:
        return value._replace(text=value.text.replace(f"<{SC_HTTP}", f"<{SC}"))
    return (
        value._replace(text=SC) if (predicate, value.text) == (SH + "namespace", SC_HTTP) else value
    )


def _made_explicit(graph: Graph, shapes: list[str]) -> Graph:
    """States what SHACL implies and pyshacl would miss, and keeps messages in one language."""
    nodes = {node: dict(properties) for node, properties in graph.nodes.items()}
    for shape in shapes:
        properties = nodes.setdefault(shape, {})
        kind = SH + ("PropertyShape" if SH + "path" in properties else "NodeShape")
        properties[TYPE] = {**properties.get(TYPE, {}), kind: None}
    for node in graph.subjects(SH + "message"):
        texts = [v for v in graph.values(node, SH + "message") if isinstance(v, Literal)]
        best = min(
            (text.language or "" for text in texts), key=lambda tag: tag[:2] not in ("", "en")
        )
        kept = " ".join(text.text for text in texts if (text.language or "") == best)
        nodes[node][SH + "message"] = {Literal(kept): None}
    for node in graph.subjects(SH + "message"):
        for validator in (v for name in VALIDATORS for v in graph.values(node, SH + name)):
            inner = nodes.setdefault(str(validator), {})
            inner.setdefault(SH + "message", nodes[node][SH + "message"])
    return Graph(nodes)
