"""Typed, immutable views of what cards say. A view reads one card and looks nothing up."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from decimal import Decimal
from types import MappingProxyType
from typing import Any, TypeVar

from ...base import units
from ...jsonld.graph import Literal
from ...jsonld.namespaces import local_name
from ..node import Node

_View = TypeVar("_View")

# Records are numbered in this field where the evaluator names no id field.
ROW = "row"


def _inner(owner: Node, key: str, read: Callable[[Node], _View]) -> _View | None:
    node = owner.node(key)
    return read(node) if node and node.described else None


def pinned_files(owner: Node, key: str = "files") -> Mapping[str, str]:
    pins = {file.text("path") or "": file.text("sha256") or "" for file in owner.nodes(key)}
    return MappingProxyType(dict(sorted(pins.items())))


def _command(node: Node) -> tuple[str, ...]:
    """A list is taken as it is; one string is split at spaces outside quotes."""
    words = node.texts("command")
    try:
        return tuple(shlex.split(words[0])) if len(words) == 1 else words
    except ValueError:
        raise node.error('A quote in "command" is not closed.', "command") from None


@dataclass(frozen=True)
class Field:
    name: str
    data_type: str | None
    is_array: bool = False
    pattern: str | None = None
    description: str | None = None

    @classmethod
    def read(cls, node: Node) -> Field:
        data_type = node.reference("dataType")
        return cls(
            name=node.label,
            data_type=local_name(data_type) if data_type else None,
            is_array=bool(node.flag("isArray") or node.flag("repeated")),
            pattern=node.text("valuePattern"),
            description=node.text("description"),
        )


def output_fields(owner: Node) -> tuple[Field, ...]:
    return tuple(
        Field.read(found)
        for output in owner.nodes("output")
        for schema in output.nodes("schema")
        for found in schema.nodes("field")
    )


@dataclass(frozen=True)
class DataScope:
    name: str
    dataset: str | None
    version: str | None
    record_set: str | None
    split: str | None
    split_field: str | None
    rows: str | None
    count: int | None
    held_out: bool | None
    files: Mapping[str, str]
    records_hash: str | None
    unlabelled_hash: str | None
    truth_hash: str | None

    @classmethod
    def read(cls, node: Node) -> DataScope:
        record_set, split = node.text("recordSet"), node.text("split")
        return cls(
            name=node.text("name") or split or local_name(record_set or "") or "records",
            dataset=node.reference("dataset"),
            version=node.text("version"),
            record_set=record_set,
            split=split,
            split_field=node.text("splitField"),
            rows=node.text("rows"),
            count=node.integer("count"),
            held_out=node.flag("heldOut"),
            files=pinned_files(node),
            records_hash=node.text("recordsHash"),
            unlabelled_hash=node.text("unlabelledHash"),
            truth_hash=node.text("truthHash"),
        )


@dataclass(frozen=True)
class Stage:
    name: str
    command: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    delivers: tuple[str, ...] = ()
    network: bool = False
    secrets: tuple[str, ...] = ()

    @classmethod
    def read(cls, node: Node) -> Stage:
        return cls(
            name=node.label,
            command=_command(node),
            needs=tuple(sorted(node.texts("needs"))),
            delivers=tuple(sorted(node.texts("delivers"))),
            network=bool(node.flag("network")),
            secrets=tuple(sorted(node.texts("secrets"))),
        )


@dataclass(frozen=True)
class Budget:
    """Seconds and bytes. None means no limit."""

    wall_time: float | None = None
    cpus: int | None = None
    gpus: int | None = None
    memory: int | None = None
    storage: int | None = None

    @classmethod
    def read(cls, node: Node) -> Budget:
        def amount(key: str, parse: Callable[[str], _View | None], example: str) -> _View | None:
            text = node.text(key)
            if text is not None and parse(text) is None:
                raise node.error(f'"{key}" must be written like "{example}", not "{text}".', key)
            return None if text is None else parse(text)

        return cls(
            wall_time=amount("wallTime", units.seconds, "PT5M"),
            cpus=node.integer("cpus"),
            gpus=node.integer("gpus"),
            memory=amount("memory", units.size_in_bytes, "1 GiB"),
            storage=amount("storage", units.size_in_bytes, "10 GB"),
        )


@dataclass(frozen=True)
class Implementation:
    name: str | None
    repository: str | None
    revision: str | None
    tree_hash: str | None
    files: Mapping[str, str]
    command: tuple[str, ...]
    requirements: str | None

    @classmethod
    def read(cls, node: Node) -> Implementation:
        return cls(
            name=node.text("name"),
            repository=node.text("codeRepository"),
            revision=node.text("revision"),
            tree_hash=node.text("treeHash"),
            files=pinned_files(node),
            command=_command(node),
            requirements=node.text("requirements"),
        )


@dataclass(frozen=True)
class Evaluator:
    """A metric and how to apply it. Each field is the card's key of that name, in snake_case."""

    metric: str
    truth_field: str | None = None
    _: KW_ONLY
    prediction_field: str | None = None
    id_field: str | None = None
    parameters: Mapping[str, Any] = field(default_factory=dict)
    unit: str | None = None
    lower_is_better: bool | None = None
    group_field: str | None = None
    aggregation: str = "pooled"
    filter: Mapping[str, Any] = field(default_factory=dict)
    on_missing: str = "wrong"
    on_null: str = "wrong"
    on_null_truth: str = "error"
    on_duplicate: str = "error"
    on_extra: str = "ignore"
    fill_value: Any = None
    predictions: str | None = None
    version: str | None = None
    implementation: Implementation | None = None

    @classmethod
    def read(cls, node: Node) -> Evaluator:
        return cls(
            metric=node.text("metric") or "",
            truth_field=node.text("truthField"),
            prediction_field=node.text("predictionField"),
            id_field=None if node.text("idField") == ROW else node.text("idField"),
            parameters=MappingProxyType(node.mapping("parameters")),
            unit=node.text("unit"),
            lower_is_better=node.flag("lowerIsBetter"),
            group_field=node.text("groupField"),
            aggregation=node.text("aggregation") or cls.aggregation,
            filter=MappingProxyType(node.mapping("filter")),
            on_missing=node.text("onMissing") or cls.on_missing,
            on_null=node.text("onNull") or cls.on_null,
            on_null_truth=node.text("onNullTruth") or cls.on_null_truth,
            on_duplicate=node.text("onDuplicate") or cls.on_duplicate,
            on_extra=node.text("onExtra") or cls.on_extra,
            fill_value=node.plain("fillValue"),
            predictions=node.text("predictions"),
            version=node.text("version"),
            implementation=_inner(node, "implementation", Implementation.read),
        )

    @property
    def key(self) -> str:
        """The field that a run's predictions and truth are joined on."""
        return self.id_field or ROW

    @property
    def truth_fields(self) -> tuple[str, ...]:
        """All that the evaluator reads of the dataset."""
        names = (self.key, self.truth_field, self.group_field, *sorted(self.filter))
        return tuple(dict.fromkeys(name for name in names if name))


@dataclass(frozen=True)
class ReferenceScore:
    """`value` is the published number and `values` are repeated runs, with digits as written."""

    value: Decimal | None = None
    values: tuple[Decimal, ...] = ()
    unit: str | None = None
    tolerance: str = "rounding"
    margin: Decimal | None = None
    confidence: float = 0.95
    scale: str = "paper"
    source: str | None = None
    commitment: str | None = None

    @classmethod
    def read(cls, node: Node) -> ReferenceScore:
        values = node.decimals("values")
        return cls(
            value=node.decimal("value"),
            values=values,
            unit=node.text("unit"),
            tolerance=node.text("tolerance") or ("interval" if values else cls.tolerance),
            margin=node.decimal("margin"),
            confidence=node.real("confidence") or cls.confidence,
            scale=node.text("scale") or cls.scale,
            source=node.text("source"),
            commitment=node.text("commitment"),
        )


@dataclass(frozen=True)
class Contract:
    """Until it is frozen, a contract may leave parts to its task, evaluator or solution card."""

    id: str | None
    name: str | None
    task: str | None
    solution: str | None
    data_scope: DataScope | None
    training_data: tuple[DataScope, ...]
    output_fields: tuple[Field, ...]
    implementation: Implementation | None
    stages: tuple[Stage, ...]
    budget: Budget | None
    evaluator: Evaluator | None
    reference: ReferenceScore | None
    protocol: Mapping[str, Any]
    seed: int | None
    scale: str
    amends: str | None
    content_hash: str | None

    @classmethod
    def read(cls, node: Node) -> Contract:
        return cls(
            id=node.iri,
            name=node.text("name"),
            task=node.reference("task"),
            solution=node.reference("solution"),
            data_scope=_inner(node, "dataScope", DataScope.read),
            training_data=tuple(map(DataScope.read, node.nodes("trainingData"))),
            output_fields=output_fields(node),
            implementation=_inner(node, "implementation", Implementation.read),
            stages=tuple(map(Stage.read, node.nodes("stages"))),
            budget=_inner(node, "budget", Budget.read),
            evaluator=_inner(node, "evaluator", Evaluator.read),
            reference=_inner(node, "referenceScore", ReferenceScore.read),
            protocol=MappingProxyType(node.mapping("protocol")),
            seed=node.integer("seed"),
            scale=node.text("scale") or "paper",
            amends=node.reference("amends"),
            content_hash=node.text("contentHash"),
        )

    @property
    def holds_out_truth(self) -> bool:
        """Whether solutions get the scored records without their truth."""
        if self.data_scope and self.data_scope.held_out is not None:
            return self.data_scope.held_out
        return bool(self.training_data or (self.reference and self.reference.commitment))


@dataclass(frozen=True)
class Problem:
    id: str | None
    name: str | None
    description: str | None
    inputs: tuple[str, ...]
    output_fields: tuple[Field, ...]
    expected_metrics: tuple[str, ...]
    data_scope: DataScope | None
    subtasks: tuple[str, ...]

    @classmethod
    def read(cls, node: Node) -> Problem:
        return cls(
            id=node.iri,
            name=node.text("name"),
            description=node.text("description"),
            inputs=tuple(found.iri for found in node.nodes("input") if found.iri),
            output_fields=output_fields(node),
            expected_metrics=tuple(
                name for spec in node.nodes("evaluation") for name in spec.texts("expectedMetric")
            ),
            data_scope=_inner(node, "dataScope", DataScope.read),
            subtasks=tuple(found.iri for found in node.nodes("subTask") if found.iri),
        )


@dataclass(frozen=True)
class Solution:
    id: str | None
    name: str | None
    problem: str | None
    reproduces: tuple[str, ...]
    implementation: Implementation | None
    stages: tuple[Stage, ...]
    hyperparameters: Mapping[str, Any]

    @classmethod
    def read(cls, node: Node) -> Solution:
        settings = {
            setting.label: setting.plain("sc:value")
            for execution in node.nodes("execution")
            for setting in execution.nodes("hyperparameter")
        }
        return cls(
            id=node.iri,
            name=node.text("name"),
            problem=node.reference("isBasedOn"),
            reproduces=tuple(found.id for found in node.nodes("reproduces")),
            implementation=_inner(node, "implementation", Implementation.read),
            stages=tuple(map(Stage.read, node.nodes("stages"))),
            hyperparameters=MappingProxyType(settings),
        )


@dataclass(frozen=True)
class Result:
    """A score that a card reports. `value` is None where `text` is not a number."""

    metric: str
    text: str
    value: Decimal | None
    unit: str | None
    evaluation: str | None
    task: str | None
    solution: str | None

    @classmethod
    def read(cls, node: Node, evaluation: Node) -> Result:
        text, unit = reported_value(node)
        return cls(
            metric=node.text("metric") or "",
            text=text,
            value=units.decimal(text),
            unit=unit,
            evaluation=evaluation.iri,
            task=evaluation.reference("isBasedOn"),
            solution=evaluation.reference("evaluatedSolution"),
        )


def reported_value(result: Node) -> tuple[str, str | None]:
    """A result's value and unit, whether given plainly or as a QuantitativeValue."""
    value = next(iter(result.values("value")), Literal(""))
    if isinstance(value, Literal):
        return value.text, result.text("unit")
    quantity = Node(result.card, value)
    return quantity.text("sc:value") or "", quantity.text("unit") or result.text("unit")
