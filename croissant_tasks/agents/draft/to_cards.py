"""Builds cards from confirmed facts. The model never writes a card, and nothing is guessed."""

from __future__ import annotations

from collections.abc import Container, Iterator
from dataclasses import replace

from ...base.digests import text_hash
from ...base.json_text import Json
from ...base.paths import slug
from ...cards.identity import valid_uri
from ...formats.model import stated_only
from ...jsonld.namespaces import CONTEXT_URL
from .confirmed import Confirmed
from .facts import model_source
from .known_names import known_name, name_key
from .results import Results
from .score import SHOTS, SPLIT, Score, count_of, digits

_IS_LOWER = {"lower": True, "higher": False}


class Drafter:
    def __init__(self, known: Confirmed, base: str, mark: Json, *, is_task: bool) -> None:
        """Every id starts with `base`, which may be the main task's own. Every card gets `mark`."""
        self._known, self._base, self._mark = known, base, mark
        self.results = results = Results(known)
        # The end of each task's id, by the key of its benchmark.
        main = results.benchmarks[""]
        self._tasks = {"": "" if is_task or not main else f"-task-{slug(main, '-')}"}
        for key, name in results.benchmarks.items():
            if key:
                taken = [suffix.removeprefix("-task-") for suffix in self._tasks.values()]
                self._tasks[key] = f"-task-{_free(name, taken)}"

    def _evaluation_spec(self, task: str) -> Json | None:
        metrics = self.results.expected[task]
        return {"@type": "EvaluationSpec", "expectedMetric": metrics} if metrics else None

    def _card(self, suffix: str, kind: str, quotes: list[Json], **content: object) -> Json:
        head = {"@context": CONTEXT_URL, "@id": self._base + suffix, "@type": kind}
        return stated_only({**head, **content, **self._mark, "quotes": quotes})

    def _quotes(self, *topics: str) -> list[Json]:
        found = (self._known.facts[topic] for topic in topics if topic in self._known.facts)
        return [_quote(fact.topic, fact.quote, place) for fact, place in found]

    def cards(self) -> dict[str, Json]:
        cards = {"problem.jsonld": self._problem()}
        if self.results.metric:
            cards["evaluator.jsonld"] = self._evaluator()
        for key, suffix in self._tasks.items():
            if key:
                cards[f"problem{suffix.removeprefix('-task')}.jsonld"] = self._other_problem(key)
        systems: dict[str, str] = {}
        for scores in self.results.systems.values():
            system = self._known.usual(score.system for score in scores)
            systems[name := _free(system, systems)] = system
            scores = [replace(score, system=system) for score in scores]
            claims = dict(self._claims(name, scores))
            own = {"reproduces": [claim["@id"] for claim in claims.values()]}
            cards[f"solution-{name}.jsonld"] = self._solution(name, scores) | stated_only(own)
            cards |= claims
        if identities := list(self._identities(systems)):
            cards["identities.jsonld"] = {"@context": CONTEXT_URL, "@graph": identities}
        return cards

    def _identities(self, systems: dict[str, str]) -> Iterator[Json]:
        """Joins the paper's names to the catalog's. The other cards keep the paper's spelling."""
        status = {"creativeWorkStatus": "Draft"}
        for key, suffix in self._tasks.items():
            if own := known_name("benchmark", self.results.benchmarks[key]):
                head = {"@id": f"{self._base}{suffix}-identity", "@type": "BenchmarkIdentity"}
                yield {**head, "name": own, "sameAs": self._base + suffix, **status}
        for suffix, name in systems.items():
            if (own := known_name("system", name)) and own != name:
                head = {"@id": f"{self._base}-{suffix}-identity", "@type": "SystemIdentity"}
                yield {**head, "name": own, "alternateName": name, **status}

    def _other_problem(self, key: str) -> Json:
        """Of a benchmark other than the main one, only the name and the metrics are read."""
        first = next(score for score in self.results.scores if self._known.benchmark(score) == key)
        return self._card(
            self._tasks[key],
            "TaskProblem",
            [_quote("name", first.quote, first.place)],
            name=self.results.benchmarks[key],
            output={"@type": "OutputSpec"},
            evaluation=self._evaluation_spec(key),
        )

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
        template, instruction = value("prompt"), value("instruction")
        prompting = stated_only({"template": template, "instruction": instruction})
        protocol = {"shots": int(digits(shots)) if shots else None}
        # Without a template there is no prompting, but the instruction is still a setting.
        protocol = stated_only(protocol if template else protocol | prompting)
        topics = "name description domain citation license dataset dataset_url subset split count"
        return self._card(
            self._tasks[""],
            "TaskProblem",
            self._quotes(*topics.split(), "output", "shots", "prompt", "instruction"),
            name=value("name"),
            description=value("description"),
            keywords=value("domain"),
            citation=value("citation"),
            license=value("license"),
            dataScope={"dataset": dataset, **scope} if len(dataset) > 1 or scope else None,
            protocol=protocol,
            prompting=prompting if template else None,
            output=output,
            evaluation=self._evaluation_spec(""),
            evaluator=f"{self._base}-evaluator" if self.results.metric else None,
        )

    def _evaluator(self) -> Json:
        value = self._known.value
        topics = "metric truth_field id_field unit direction extract group_field aggregation"
        return self._card(
            "-evaluator",
            "Evaluator",
            self._quotes(*topics.split()),
            metric=self.results.metric,
            truthField=value("truth_field"),
            idField=value("id_field"),
            extract=value("extract"),
            groupField=value("group_field"),
            aggregation=value("aggregation") if value("group_field") else None,
            unit=value("unit"),
            lowerIsBetter=_IS_LOWER.get(value("direction") or ""),
        )

    def _score(self, score: Score) -> Json:
        usual = self._known.value("unit") if self.results.is_main(score) else None
        unit = "percent" if "%" in score.value else score.unit or usual
        return stated_only({"value": digits(score.value), "unit": unit, "source": score.place})

    def _spread(self, score: Score) -> Json:
        """A ± may be a deviation or an interval, so only the caption can make it a standard error."""
        if not score.spread:
            return {}
        if self._known.grids[score.table].has_errors:
            return {"standardError": float(score.spread)}
        return {"description": f"The paper gives a spread of ± {score.spread}."}

    def _solution(self, name: str, scores: list[Score]) -> Json:
        system, repository = scores[0].system, self._known.value("repository")
        tasks = [self._base + self._tasks[self._known.benchmark(score)] for score in scores]
        home = self._base + self._tasks[self.results.home(scores)]
        evaluations, quotes = [], []
        for score, task in zip(scores, tasks, strict=True):
            metric, (split, protocol) = self.results.metric_of(score), _setting(score)
            result = {"@type": "EvaluationResult", "metric": metric, **self._score(score)}
            result |= stated_only({"lowerIsBetter": _IS_LOWER.get(score.direction)})
            evaluation = {
                "@type": "EvaluationTask",
                "isBasedOn": None if task == home else task,
                "evaluatedSolution": f"{self._base}-{name}",
                "recordSet": score.part,
                "split": split,
                "protocol": protocol,
                "evaluationResults": result | self._spread(score),
            }
            evaluations.append(stated_only(evaluation))
            quotes.append(_quote(f"{metric} {score.part}".strip(), score.quote, score.place))
        software: Json = {"@type": "SoftwareApplication", "name": system, "url": repository}
        if found := self._known.models.get(name_key("system", system)):
            weights, place = found
            software["models"] = {"name": "model", "source": model_source(weights.value)}
            quotes.append(_quote("models", weights.quote, place))
        return self._card(
            f"-{name}",
            "TaskSolution",
            quotes + self._quotes("repository"),
            name=system,
            isBasedOn=home,
            implementation=stated_only(software),
            evaluation=evaluations,
        )

    def _claims(self, name: str, scores: list[Score]) -> Iterator[tuple[str, Json]]:
        """A draft contract for each setting of the main metric on the whole of the main benchmark."""
        main = [score for score in scores if self.results.is_main(score)]
        benchmark, scored = self._known.value("name") or "the benchmark", self._known.value("split")
        # A contract takes its records from the task, so a score on another split is not its claim.
        if scored:
            main = [each for each in main if (_setting(each)[0] or "")[:3] in scored.lower()]
        for number, score in enumerate(each for each in main if not each.part):
            own = f"{name}-claim-{number + 1}" if number else f"{name}-claim"
            setting = f" ({score.setting})" if score.setting else ""
            # An evaluator can only score subtasks if it knows the field that names them.
            parts = [each for each in main if each.part and _setting(each) == _setting(score)]
            claimed = [score, *(parts if self._known.value("group_field") else ())]
            references = [
                stated_only({"subtask": each.part, **self._score(each), "tolerance": "rounding"})
                for each in claimed
            ]
            card = self._card(
                f"-{own}",
                "Contract",
                [_quote("referenceScore", each.quote, each.place) for each in claimed],
                name=f"{score.system} on {benchmark}{setting}",
                task=self._base + self._tasks[""],
                protocol=_setting(score)[1],
                referenceScore=references if len(references) > 1 else references[0],
            )
            yield f"claim-{name}{f'.{number + 1}' if number else ''}.jsonld", card


def _free(name: str, taken: Container[str]) -> str:
    """A name for a file and an id that no other has."""
    own = slug(name, "-")
    return f"{own}-{text_hash(name)[:4]}" if own in taken else own


def _setting(score: Score) -> tuple[str | None, Json]:
    """The split and the protocol that a setting such as "5-shot, CoT, dev" states."""
    found = SHOTS.findall(score.setting)
    shots = count_of(found[0]) if len(found) == 1 else None
    rest = score.setting if shots is None else SHOTS.sub("", score.setting)
    pieces = [piece.strip() for piece in rest.replace("()", "").split(",")]
    split = next(filter(None, map(SPLIT.fullmatch, pieces)), None)
    others = ", ".join(piece for piece in pieces if piece and not (split and piece == split[0]))
    return split[1].lower() if split else None, stated_only({"shots": shots, "setting": others})


def _quote(about: str, text: str, place: str) -> Json:
    return {"@type": "Quotation", "name": about, "text": text, "place": place}
