"""The setting that a score was taken in: all that two scores must share to be compared."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

from ..base.digests import text_hash
from ..cards.identity import Links
from ..cards.metrics import metric_name, spelling
from ..cards.model.contract import Contract
from ..cards.model.evaluator import Evaluator
from ..cards.node import Node
from ..jsonld.namespaces import CR, SC

_SHOTS = re.compile(r"(num|n|k)?(few)?shots?|numfewshotexamples")
# Exports and releases store a hash of these fields. A new one may join the list only if it is
# None for every evaluator that does not set it.
_EVALUATOR_FIELDS = (
    "metric truth_field id_field parameters group_field aggregation filter on_missing on_null "
    "on_null_truth on_duplicate on_extra fill_value version"
).split()


def shots_of(solution: Node) -> dict[str, str]:
    graph = solution.card.graph
    for execution in graph.values(solution.id, CR + "execution"):
        for setting in graph.values(execution, CR + "hyperparameter"):
            name, value = (graph.text(setting, SC + key) or "" for key in ("name", "value"))
            if "shot" in name.lower() and _SHOTS.fullmatch(spelling(name)):
                return {"shots": value.removesuffix(".0")}
            if said := "shot" in value.lower() and re.fullmatch(
                r"(zero|\d+)[ -]shot", value.lower()
            ):
                return {"shots": said[1].replace("zero", "0")}
    return {}


def contract_setting(node: Node, links: Links) -> dict[str, str]:
    contract = Contract.read(node)
    scope, scope_node = contract.data_scope, node.node("dataScope")
    training = sorted(str(found.records_hash) for found in contract.training_data)
    reduced = sorted(f"{r.label} {r.text('bounded')}" for r in node.nodes("reduced"))
    return stated(
        dataset=scope_node and links.dataset(scope_node),
        version=scope and scope.version,
        split=scope and scope.split,
        records=scope and scope.records_hash and _short([scope.records_hash, scope.truth_hash]),
        labels="held out" if contract.holds_out_truth else None,
        training=_short(training) if training else None,
        evaluator=contract.evaluator and _evaluator_label(contract.evaluator),
        scale=f"bounded ({', '.join(reduced)})" if contract.scale == "bounded" else None,
        amendment=node.label if contract.amends else None,
        contract=_short(contract.content_hash) if contract.amends else None,
    ) | protocol(contract.protocol)


def evaluator_facts(evaluator: Evaluator) -> dict[str, str]:
    """All that bears on the number that an evaluator gives, less names, files and units."""
    code = evaluator.implementation
    facts = {name: getattr(evaluator, name) for name in _EVALUATOR_FIELDS} | {
        "metric": metric_name(evaluator.metric),
        "parameters": dict(evaluator.parameters) or None,
        "filter": dict(evaluator.filter),
        "command": code and code.command,
        "code": code and (code.tree_hash or dict(code.files) or None),
    }
    return {key: _plain(value) for key, value in facts.items() if value is not None}


def _evaluator_label(evaluator: Evaluator) -> str:
    kind = "command" if evaluator.implementation else "built-in"
    return f"{kind} {_short(evaluator_facts(evaluator))}"


def protocol(settings: Mapping[str, Any]) -> dict[str, str]:
    """A protocol's entries join the setting; one named like a part of it cannot stand in for that."""
    reserved = (
        "dataset subset version split records labels training evaluator scale amendment contract "
        "variant"
    )
    named = {
        "shots" if _SHOTS.fullmatch(spelling(key)) else key: _plain(value)
        for key, value in settings.items()
    }
    return {f"protocol {k}" if k in reserved.split() else k: v for k, v in named.items()}


def _plain(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return (
        value if isinstance(value, str) else json.dumps(value, sort_keys=True, ensure_ascii=False)
    )


def _short(value: Any) -> str:
    return text_hash(_plain(value))[:12]


def stated(**values: Any) -> dict[str, str]:
    return {key: value for key, value in values.items() if value}
