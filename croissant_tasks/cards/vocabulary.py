"""The ontology and the metrics in `vocab/`, as look-ups."""

from __future__ import annotations

import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple

from ..base import resources
from ..jsonld.graph import Graph, Literal
from ..jsonld.namespaces import CR, CT, RDF, RDFS, SC

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

METRIC = CT + "metric/"
# These are of one class, unless they are told how to average.
OF_ONE_CLASS = ("f1", "precision", "recall")
_PROPORTIONS = {
    "fraction": 1, "proportion": 1, "coefficient": 1,
    "percent": 100, "percentage": 100, "per cent": 100, "%": 100
}  # fmt: skip


class Metric(NamedTuple):
    id: str
    aliases: tuple[str, ...]
    description: str
    unit: str
    lower_is_better: bool
    minimum: float | None
    maximum: float | None
    version: str


@cache
def ontology() -> Graph:
    return Graph.from_turtle((resources.VOCAB / "ontology.ttl").read_bytes())


@cache
def classes() -> frozenset[str]:
    return frozenset(ontology().instances(RDFS + "Class"))


@cache
def properties() -> frozenset[str]:
    return frozenset(ontology().instances(RDF + "Property"))


def definition(iri: str) -> str:
    return ontology().text(iri, RDFS + "comment") or ""


def domains(iri: str) -> list[str]:
    return [str(value) for value in ontology().values(iri, SC + "domainIncludes")]


def properties_of(class_iri: str) -> list[str]:
    """The properties that name this class itself as a domain."""
    graph, domain = ontology(), SC + "domainIncludes"
    return [iri for iri in graph.subjects(domain) if class_iri in graph.nodes[iri][domain]]


def ranges(iri: str) -> list[str]:
    return [str(value) for value in ontology().values(iri, SC + "rangeIncludes")]


@lru_cache(maxsize=1024)
def ancestors(class_iri: str) -> frozenset[str]:
    """A class and all those above it."""
    parents = ontology().values(class_iri, RDFS + "subClassOf")
    return frozenset({class_iri}).union(*(ancestors(str(parent)) for parent in parents))


@cache
def neighbours() -> dict[str, frozenset[str]]:
    """The names that schema.org and Croissant's dataset vocabulary define, by namespace."""
    blocks = (resources.VOCAB / "neighbours.txt").read_text("utf-8").split("\n\n")[1:]
    return {words[0]: frozenset(words[1:]) for words in map(str.split, blocks)}


@cache
def metrics() -> dict[str, Metric]:
    graph = Graph.from_turtle((resources.VOCAB / "metrics.ttl").read_bytes())

    def bound(node: str, name: str) -> float | None:
        text = graph.text(node, SC + name)
        return None if text is None else float(text)

    found = [
        Metric(
            id=node.removeprefix(METRIC),
            aliases=tuple(
                alias.text
                for alias in graph.values(node, SC + "alternateName")
                if isinstance(alias, Literal)
            ),
            description=graph.text(node, SC + "description") or "",
            unit=graph.text(node, SC + "unitText") or "",
            lower_is_better=graph.text(node, CR + "lowerIsBetter") == "true",
            minimum=bound(node, "minValue"),
            maximum=bound(node, "maxValue"),
            version=graph.text(node, SC + "version") or "",
        )
        for node in graph.instances(CR + "MetricSpec")
    ]
    return {metric.id: metric for metric in found}


def spelling(name: str) -> str:
    """A metric's name without the case and separators that authors vary."""
    return re.sub(r"[\s_-]+", "", name.removeprefix(METRIC)).casefold()


@cache
def _by_spelling() -> dict[str, tuple[Metric, str]]:
    """Each spelling's metric, and the parameter that a number after its @ sets."""
    table = {}
    for metric in metrics().values():
        for name in (metric.id, *metric.aliases):
            stem, at, parameter = spelling(name).partition("@")
            table[spelling(name)] = (metric, "")
            if at:
                table[stem + at] = (metric, parameter)
    return table


@lru_cache(maxsize=4096)
def find_metric(name: str) -> tuple[Metric | None, tuple[tuple[str, float | str], ...]]:
    """The metric that a name stands for, and the parameters in the name (the 10 of ndcg@10)."""
    if variant := re.fullmatch(r"rouge(1|2|l|lsum)", spelling(name)):
        return metrics()["rouge"], (("variant", "rouge" + variant[1].capitalize()),)
    numbered = re.fullmatch(r"(.+?)(?:@|at)(\d{1,6}(?:\.\d{1,6})?)", spelling(name))
    if numbered and numbered[1] + "@" in _by_spelling():
        metric, parameter = _by_spelling()[numbered[1] + "@"]
        number = float(numbered[2]) if "." in numbered[2] else int(numbered[2])
        # Acc@0.5 is a threshold on boxes, but acc@5 is top-5 accuracy, which we don't define.
        if parameter == "threshold" and number >= 1:
            return None, ()
        return metric, ((parameter, number),)
    return _by_spelling().get(spelling(name), (None, ""))[0], ()


def metric_plugin(name: str) -> EntryPoint | None:
    """The installed plug-in of this name, not loaded."""
    from importlib.metadata import entry_points

    return next(iter(entry_points(group="croissant_tasks.metrics", name=name)), None)


@lru_cache(maxsize=4096)
def metric_key(name: str) -> str:
    """Equal for two names of one metric."""
    metric, parameters = find_metric(name)
    if metric is None:
        return spelling(name)
    stem = metric.id.removesuffix("_at_k") if parameters else metric.id
    return stem + "".join(f"@{n}" for _, n in parameters)


@lru_cache(maxsize=4096)
def metric_name(name: str) -> str:
    """Like its key, but one that we do not know stays readable: acc_norm, test_error."""
    return (
        metric_key(name)
        if find_metric(name)[0]
        else re.sub(r"[\s_-]+", "_", name.strip()).casefold()
    )


def proportion_scale(unit: str | None) -> int | None:
    """What the whole is in a unit: 1 for a fraction, 100 for percent, None for other units."""
    return _PROPORTIONS.get((unit or "").strip().casefold())


def convertible(unit: str, other: str) -> bool:
    same = unit.strip().casefold() == other.strip().casefold()
    return same or bool(proportion_scale(unit) and proportion_scale(other))
