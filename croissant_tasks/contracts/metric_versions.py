"""Pins the version of each of an evaluator's metrics, so that a correction cannot change a score."""

from __future__ import annotations

from ..base.digests import text_hash
from ..base.json_text import Json
from ..cards.metrics import find_metric, metric_plugin
from ..cards.model.evaluator import Evaluator
from ..cards.node import Node
from ..errors import InputError


def with_metric_version(data: Json, node: Node, evaluator: Evaluator) -> Json:
    """The evaluator's JSON, with the version, unit and direction of its primary metric."""
    data = dict(data)
    if metric := find_metric(evaluator.metric)[0]:
        data.setdefault("unit", "fraction" if "range" in evaluator.parameters else metric.unit)
        data.setdefault("lowerIsBetter", metric.lower_is_better)
        data["version"] = metric.version
    elif plugin := metric_plugin(evaluator.metric):
        data["version"] = plugin.dist.version if plugin.dist else "unknown"
    else:
        message = f'"{evaluator.metric}" is neither a built-in metric nor an installed one.'
        raise node.error(message, "metric", "unknown-metric")
    return data


def other_metrics(node: Node, evaluator: Evaluator) -> list[Json]:
    """The other metrics, each with its version, unit and direction."""
    try:
        each = evaluator.by_metric()[1:]
    except InputError as error:
        raise node.error(str(error), "otherMetrics") from None
    pinned = []
    for entry, (_, own) in zip(evaluator.other_metrics, each, strict=True):
        data = {"metric": entry} if isinstance(entry, str) else dict(entry)
        if evaluator.harness:
            pass
        elif metric := find_metric(own.metric)[0]:
            data = {"unit": metric.unit, "lowerIsBetter": metric.lower_is_better} | data
            data["version"] = metric.version
        elif (plugin := metric_plugin(own.metric)) and plugin.dist:
            data["version"] = plugin.dist.version
        pinned.append({"metric": own.metric} | data)
    return pinned


def code_version(files: list[Json]) -> str:
    """The version of a command evaluator that states none. Frozen contracts store it."""
    entries = (f"{{'path': {file['path']!r}, 'sha256': '{file['sha256']}'}}" for file in files)
    return text_hash(f"[{', '.join(entries)}]")[:12]
