"""SHACL's property paths, compiled into functions from a node to the values that it leads to."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable

from ...jsonld.graph import Graph, Properties, Value, is_blank
from ...jsonld.namespaces import SH
from .violation import Unsupported

Nodes = dict[Value, Properties]
Path = Callable[[Nodes, Value], Collection[Value]]

_NONE: Properties = {}


def only_value(shapes: Graph, node: Value, name: str) -> Value | None:
    values = shapes.values(node, SH + name)
    if len(values) > 1:
        raise Unsupported(name)
    return next(iter(values), None)


def inverse_node(predicate: Value) -> str:
    """The extra node that must map each value of this predicate to its subjects."""
    return f"^{predicate}"


def compile_path(shapes: Graph, path: Value, above: tuple[Value, ...] = ()) -> Path:
    if isinstance(path, str) and not is_blank(path):
        return lambda nodes, node: nodes.get(node, _NONE).get(path, ())
    if path in above:
        raise Unsupported(path)

    def inner(part: Value) -> Path:
        return compile_path(shapes, part, (*above, path))

    if shapes.is_list(path):
        return _sequence(list(map(inner, shapes.items(path))))
    if choices := only_value(shapes, path, "alternativePath"):
        return _either(list(map(inner, shapes.items(choices))))
    if (forward := only_value(shapes, path, "inversePath")) and not is_blank(forward):
        inverse = inverse_node(forward)
        return lambda nodes, node: nodes.get(inverse, _NONE).get(node, ())  # type: ignore[arg-type]
    if repeated := only_value(shapes, path, "zeroOrMorePath"):
        return _closure(inner(repeated))
    if optional := only_value(shapes, path, "zeroOrOnePath"):
        step = inner(optional)
        return lambda nodes, node: dict.fromkeys((node, *step(nodes, node)))
    raise Unsupported(path)


def _either(paths: list[Path]) -> Path:
    def follow(nodes: Nodes, node: Value) -> Collection[Value]:
        reached: Collection[Value] = ()
        for path in paths:
            if more := path(nodes, node):
                reached = dict.fromkeys((*reached, *more)) if reached else more
        return reached

    return follow


def _sequence(steps: list[Path]) -> Path:
    def follow(nodes: Nodes, node: Value) -> Collection[Value]:
        reached: Collection[Value] = (node,)
        for step in steps:
            if len(reached) == 1:
                reached = step(nodes, *reached)
            else:
                reached = {value: None for at in reached for value in step(nodes, at)}
        return reached

    return follow


def _closure(step: Path) -> Path:
    def follow(nodes: Nodes, node: Value) -> Collection[Value]:
        reached = {node: None}
        pending: list[Value] = [node]
        while pending:
            fresh: Iterable[Value] = [v for v in step(nodes, pending.pop()) if v not in reached]
            reached.update(dict.fromkeys(fresh))
            pending.extend(fresh)
        return reached

    return follow
