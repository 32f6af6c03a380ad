"""Builds cards from confirmed facts. The model never writes a card, and nothing is guessed."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...base.digests import text_hash
from ...base.json_text import Json
from ...base.paths import slug
from ...cards.identity import valid_uri
from ...cards.metrics import metric_key
from ...formats.model import UNNAMED_METRIC, stated_only
from ...jsonld.namespaces import CONTEXT_URL
from ..quotes import plain
from .facts import Confirmed, Result, digits

GAPS = {
    "name": "the benchmark's name",
    "dataset": "the dataset's name",
    "dataset_url": "where the dataset is",
    "split": "which split is scored",
    "count": "how many records are scored",
    "output": "what a prediction is",
    "truth_field": "which field holds the right answer",
    "metric": "the metric",
    "unit": "the unit of the scores",
    "direction": "whether higher or lower is better",
    "license": "the licence",
    "repository": "where the code is",
}


class Drafter:
    def __init__(self, known: Confirmed, base: str, mark: Json) -> None:
        """`mark` holds the provenance keys that every card gets."""
        self._known, self._base, self._mark = known, base, mark
        self._metric = known.value("metric")
        # One spelling for each metric.
        named = [result.metric for result, _ in known.results.values()]
        names = [*(name or UNNAMED_METRIC for name in named), self._metric]
        self._spellings = {metric_key(name): name for name in names if name}
        if self._metric and not any(named):
            self._spellings.pop(UNNAMED_METRIC, None)

    def _metric_of(self, result: Result) -> str:
        key = metric_key(result.metric or UNNAMED_METRIC)
        return self._spellings.get(key) or self._metric or ""

    def gaps(self) -> list[str]:
        gaps = [text for topic, text in GAPS.items() if topic not in self._known.facts]
        gaps += [] if self._known.results else ["any score"]
        return [f"No confirmed quote gives {text}." for text in gaps]

    def _card(self, suffix: str, kind: str, quotes: list[Json], **content: object) -> Json:
        head = {"@context": CONTEXT_URL, "@id": self._base + suffix, "@type": kind}
        return stated_only({**head, **content, **self._mark, "quotes": quotes})

    def _quotes(self, *topics: str) -> list[Json]:
        found = (self._known.facts[topic] for topic in topics if topic in self._known.facts)
        return [_quote(fact.topic, fact.quote, place) for fact, place in found]

    def cards(self) -> dict[str, Json]:
        cards = {"problem.jsonld": self._problem()}
        if self._metric:
            cards["evaluator.jsonld"] = self._evaluator()
        by_system: dict[str, list[tuple[Result, str]]] = {}
        for found in self._known.results.values():
            by_system.setdefault(plain(found[0].system), []).append(found)
        for system, results in by_system.items():
            name = slug(system, "-")
            name += f"-{text_hash(system)[:4]}" if f"solution-{name}.jsonld" in cards else ""
            cards[f"solution-{name}.jsonld"] = self._solution(name, results)
            cards |= self._claims(name, results)
        return cards

    def _problem(self) -> Json:
        value = self._known.value
        url, count, shots = valid_uri(value("dataset_url")), value("count"), value("shots")
        dataset = stated_only({"@id": url, "@type": "Dataset", "name": value("dataset")})
        size = int(digits(count or "0")) or None
        scope = stated_only({"recordSet": value("subset"), "split": value("split"), "count": size})
        output: Json = {"@type": "OutputSpec"}
        if answer := value("output"):
            field = {"@type": "Field", "name": "prediction", "dataType": "Text"}
            output["schema"] = {"@type": "RecordSet", "field": {**field, "description": answer}}
        metrics = list(self._spellings.values())
        topics = "name description domain citation license dataset dataset_url subset split count"
        return self._card(
            "",
            "TaskProblem",
            self._quotes(*topics.split(), "output", "shots"),
            name=value("name"),
            description=value("description"),
            keywords=value("domain"),
            citation=value("citation"),
            license=value("license"),
            dataScope={"dataset": dataset, **scope} if len(dataset) > 1 or scope else None,
            protocol={"shots": int(digits(shots))} if shots else None,
            output=output,
            evaluation={"@type": "EvaluationSpec", "expectedMetric": metrics} if metrics else None,
            evaluator=f"{self._base}-evaluator" if self._metric else None,
        )

    def _evaluator(self) -> Json:
        value = self._known.value
        return self._card(
            "-evaluator",
            "Evaluator",
            self._quotes("metric", "truth_field", "id_field", "unit", "direction"),
            metric=self._metric,
            truthField=value("truth_field"),
            idField=value("id_field"),
            unit=value("unit"),
            lowerIsBetter={"lower": True, "higher": False}.get(value("direction") or ""),
        )

    def _is_main(self, result: Result) -> bool:
        return self._metric_of(result) == (self._metric or UNNAMED_METRIC)

    def _score(self, result: Result, place: str) -> Json:
        usual = self._known.value("unit") if self._is_main(result) else None
        unit = "percent" if "%" in result.value else usual
        return stated_only({"value": digits(result.value), "unit": unit, "source": place})

    def _protocol(self, result: Result) -> Json:
        shots = re.fullmatch(r"(\d{1,6})[ -]shot", plain(result.setting))
        return {"shots": int(shots[1])} if shots else stated_only({"setting": result.setting})

    def _solution(self, name: str, results: list[tuple[Result, str]]) -> Json:
        system, repository = results[0][0].system, self._known.value("repository")
        evaluations, quotes = [], []
        for result, place in results:
            metric = self._metric_of(result)
            score = {"@type": "EvaluationResult", "metric": metric, **self._score(result, place)}
            evaluation = {
                "@type": "EvaluationTask",
                "evaluatedSolution": f"{self._base}-{name}",
                "recordSet": result.part,
                "protocol": self._protocol(result),
                "evaluationResults": score,
            }
            evaluations.append(stated_only(evaluation))
            quotes.append(_quote(f"{metric} {result.part}".strip(), result.quote, place))
        software = {"@type": "SoftwareApplication", "name": system, "url": repository}
        return self._card(
            f"-{name}",
            "TaskSolution",
            quotes + self._quotes("repository"),
            name=system,
            isBasedOn=self._base,
            implementation=stated_only(software),
            evaluation=evaluations,
        )

    def _claims(self, name: str, results: list[tuple[Result, str]]) -> Iterator[tuple[str, Json]]:
        """A draft contract for each score of the main metric on the whole benchmark."""
        main = [(r, place) for r, place in results if self._is_main(r) and not r.part]
        benchmark = self._known.value("name") or "the benchmark"
        for number, (result, place) in enumerate(main):
            own = f"{name}-{number + 1}" if number else name
            setting = f" ({result.setting})" if result.setting else ""
            card = self._card(
                f"-{own}-claim",
                "Contract",
                [_quote("referenceScore", result.quote, place)],
                name=f"{result.system} on {benchmark}{setting}",
                task=self._base,
                protocol=self._protocol(result),
                referenceScore={**self._score(result, place), "tolerance": "rounding"},
            )
            yield f"claim-{own}.jsonld", card


def _quote(about: str, text: str, place: str) -> Json:
    return {"@type": "Quotation", "name": about, "text": text, "place": place}
