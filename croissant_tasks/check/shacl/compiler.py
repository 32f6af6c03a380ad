"""The part of SHACL Core that our shapes use, compiled into Python closures.

pyshacl is the reference. A shapes graph with anything that is not known here raises
`Unsupported` as a whole, and so does a card that needs subclass inference.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any, TypeVar

from ...jsonld.graph import Graph, Literal, Properties, Value
from ...jsonld.namespaces import RDFS, SH, TYPE, XSD
from . import value_tests
from .paths import Nodes, compile_path, inverse_node, only_value
from .value_tests import Test
from .violation import Unsupported, Violation

SetTest = Callable[[Nodes, Collection[Value]], bool]
Run = Callable[[Nodes, Collection[Value], list[Violation]], None]

_T = TypeVar("_T")
_NONE: Properties = {}
_TARGETS = ("targetClass", "targetSubjectsOf", "targetObjectsOf")
_TARGETING = [(name, SH + name) for name in _TARGETS]
_ON_VALUES = (*"class datatype nodeKind pattern node not or closed".split(), *value_tests.BOUNDS)
_KNOWN = {
    *_TARGETS,
    *_ON_VALUES,
    *"path property minCount maxCount hasValue qualifiedValueShape qualifiedMinCount flags".split(),
    *"name message severity description alternativePath inversePath".split(),
    *"zeroOrMorePath zeroOrOnePath".split(),
}


class Compiled:
    def __init__(self, shapes: Graph, trusted: bool = False) -> None:
        """`trusted` shapes are known to compile, so each waits until a card needs it."""
        self._shapes = shapes
        self._open: set[Value] = set()
        self._tests: dict[Value, Test] = {}
        inverses = shapes.subjects(SH + "inversePath")
        self._inverted = {shapes.value(path, SH + "inversePath") for path in inverses}
        self._targets: dict[str, dict[Value, list[str]]] = {name: {} for name in _TARGETS}
        self._runs: dict[str, Run] = {}
        for shape, properties in () if trusted else shapes.nodes.items():
            for predicate in properties:
                if predicate.startswith(SH) and predicate[len(SH) :] not in _KNOWN:
                    raise Unsupported(predicate)
            # A shape that is also a class targets its own instances.
            if any(not str(kind).startswith(SH) for kind in properties.get(TYPE, ())):
                raise Unsupported(shape)
        for shape, properties in shapes.nodes.items():
            for name, predicate in _TARGETING:
                for target in properties.get(predicate, ()):
                    self._targets[name].setdefault(target, []).append(shape)
                    if not trusted and shape not in self._runs:
                        self._runs[shape] = self._run(shape)

    def validate(self, data: Graph) -> list[Violation]:
        if data.subjects(RDFS + "subClassOf"):
            raise Unsupported("subClassOf")
        by_class, by_subject, by_object = (self._targets[name] for name in _TARGETS)
        nodes: Nodes = dict(data.nodes)  # type: ignore[assignment]
        # Shapes share these sets of nodes, so none is changed once it is here.
        focus: dict[str, dict[Value, None]] = {}

        def aim(shapes: list[str], targets: dict[Value, None]) -> None:
            for shape in shapes:
                focus[shape] = focus[shape] | targets if shape in focus else targets

        for kind, instances in data.by_type.items():
            if kind in by_class:
                aim(by_class[kind], dict.fromkeys(instances))
        for predicate, subjects in data.by_predicate.items():
            if predicate in by_subject:
                aim(by_subject[predicate], dict.fromkeys(subjects))
            if predicate in by_object:
                objects: dict[Value, None] = {}
                for subject in subjects:
                    objects |= nodes[subject][predicate]
                aim(by_object[predicate], objects)
            if predicate in self._inverted:
                holder: dict[Any, dict[Value, None]] = nodes.setdefault(inverse_node(predicate), {})
                for subject in subjects:
                    for value in nodes[subject][predicate]:
                        holder.setdefault(value, {})[subject] = None
        found: list[Violation] = []
        for shape, targets in focus.items():
            if shape not in self._runs:
                self._runs[shape] = self._run(shape)
            self._runs[shape](nodes, targets, found)
        return found

    def _one(self, shape: Value, name: str) -> Value | None:
        return only_value(self._shapes, shape, name)

    def _run(self, shape: str) -> Run:
        """A shape as a function that adds each violation of its focus nodes to a list."""
        path_node = self._one(shape, "path")
        path = None if path_node is None else compile_path(self._shapes, path_node)
        on_all, on_each = self._constraints(shape)
        nested = [self._nested(self._run, inner) for inner in self._properties(shape)]

        def run_on_nodes(nodes: Nodes, targets: Collection[Value], found: list[Violation]) -> None:
            for component, holds in on_all:
                found += [
                    Violation(shape, component, t, None) for t in targets if not holds(nodes, (t,))
                ]
            for component, test in on_each:
                for target in targets:
                    if not test(nodes, target):
                        found.append(Violation(shape, component, target, target))
            for inner in nested:
                inner(nodes, targets, found)

        def run_along_path(
            nodes: Nodes, targets: Collection[Value], found: list[Violation]
        ) -> None:
            assert path is not None
            for focus in targets:
                values = path(nodes, focus)
                for component, holds in on_all:
                    if not holds(nodes, values):
                        found.append(Violation(shape, component, focus, None))
                for component, test in on_each:
                    for value in values:
                        if not test(nodes, value):
                            found.append(Violation(shape, component, focus, value))
                for inner in nested:
                    inner(nodes, values, found)

        # sh:closed must report each extra property. Only `_test`, which reports none, handles it.
        if self._one(shape, "closed"):
            raise Unsupported(shape)
        if path is None and len(nested) == 1 and not on_all and not on_each:
            return nested[0]
        return run_on_nodes if path is None else run_along_path

    def _test(self, shape: Value) -> Test:
        """A shape as a function that says whether one node conforms."""
        if shape in self._tests:
            return self._tests[shape]
        path_node = self._one(shape, "path")
        on_all, on_each = self._constraints(shape)
        tests = [test for _, test in on_each]
        tests += [self._nested(self._test, inner) for inner in self._properties(shape)]
        if path_node is None and not on_all and len(tests) == 1:
            return self._tests.setdefault(shape, tests[0])
        path = None if path_node is None else compile_path(self._shapes, path_node)
        if path and len(on_all) == 1 and not tests:
            if self._shapes.text(shape, SH + "minCount") == "1":
                reach = path
                return self._tests.setdefault(shape, lambda nodes, focus: bool(reach(nodes, focus)))
            holds, follow = on_all[0][1], path
            return self._tests.setdefault(
                shape, lambda nodes, focus: holds(nodes, follow(nodes, focus))
            )

        def conforms(nodes: Nodes, focus: Value) -> bool:
            values = (focus,) if path is None else path(nodes, focus)
            for _, holds in on_all:
                if not holds(nodes, values):
                    return False
            for value in values:
                for test in tests:
                    if not test(nodes, value):
                        return False
            return True

        return self._tests.setdefault(shape, conforms)

    def _properties(self, shape: Value) -> list[str]:
        inner = [str(value) for value in self._shapes.values(shape, SH + "property")]
        if any(self._one(found, "path") is None for found in inner):
            raise Unsupported(shape)
        return inner

    def _nested(self, compile_: Callable[[str], _T], shape: Value) -> _T:
        """Refuses a shape that is undefined or that contains itself."""
        if shape in self._open or shape not in self._shapes.nodes:
            raise Unsupported(shape)
        self._open.add(shape)
        try:
            return compile_(str(shape))
        finally:
            self._open.discard(shape)

    def _constraints(
        self, shape: Value
    ) -> tuple[list[tuple[str, SetTest]], list[tuple[str, Test]]]:
        on_all: list[tuple[str, SetTest]] = []
        on_each: list[tuple[str, Test]] = []
        for predicate, parameters in self._shapes.nodes.get(str(shape), _NONE).items():
            name = predicate[len(SH) :] if predicate.startswith(SH) else ""
            component = name[:1].upper() + name[1:]
            for parameter in parameters:
                if name in _ON_VALUES:
                    on_each.append((component, self._on_value(shape, name, parameter)))
                elif name in ("minCount", "maxCount", "qualifiedMinCount", "hasValue"):
                    on_all.append((component, self._on_all(shape, name, parameter)))
        return on_all, on_each

    def _on_all(self, shape: Value, name: str, parameter: Value) -> SetTest:
        if name == "hasValue" and isinstance(parameter, str):
            return lambda nodes, values: parameter in values
        is_count = isinstance(parameter, Literal) and parameter.datatype == XSD + "integer"
        if name == "hasValue" or not is_count or self._one(shape, "path") is None:
            raise Unsupported(name)
        count = int(parameter[0])
        if name == "minCount":
            return lambda nodes, values: len(values) >= count
        if name == "maxCount":
            return lambda nodes, values: len(values) <= count
        test = self._nested(self._test, self._one(shape, "qualifiedValueShape") or "")
        return lambda nodes, values: sum(test(nodes, value) for value in values) >= count

    def _on_value(self, shape: Value, name: str, parameter: Value) -> Test:
        if name == "class":
            return lambda nodes, value: parameter in nodes.get(value, _NONE).get(TYPE, ())
        if name == "node":
            return self._nested(self._test, parameter)
        if name == "not":
            inner = self._nested(self._test, parameter)
            return lambda nodes, value: not inner(nodes, value)
        if name == "or":
            return self._or(self._shapes.items(parameter))
        if name == "closed" and parameter[0] == "true" and not self._properties(shape):
            return lambda nodes, value: value not in nodes
        if name == "nodeKind":
            return value_tests.node_kind(str(parameter)[len(SH) :])
        if name == "datatype" and parameter in value_tests.LEXICAL:
            return value_tests.datatype(str(parameter))
        if name == "pattern" and isinstance(parameter, Literal):
            return value_tests.pattern(parameter.text, self._shapes.text(shape, SH + "flags"))
        if name in value_tests.BOUNDS and isinstance(parameter, Literal):
            return value_tests.bound(name, parameter)
        raise Unsupported(name)

    def _or(self, choices: list[Value]) -> Test:
        tests = [self._nested(self._test, choice) for choice in choices]
        # Leading choices that only name a class are tested at once.
        classes: set[Value] = set()
        for choice in choices:
            own = self._shapes.nodes[str(choice)]
            if own.keys() != {SH + "class"} or len(own[SH + "class"]) > 1:
                break
            classes.update(own[SH + "class"])
            del tests[0]

        def test(nodes: Nodes, value: Value) -> bool:
            if classes and not classes.isdisjoint(nodes.get(value, _NONE).get(TYPE, ())):
                return True
            for each in tests:  # noqa: SIM110 - a generator costs twice as much here.
                if each(nodes, value):
                    return True
            return False

        return test
