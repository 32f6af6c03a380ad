"""Sorts a paper's confirmed scores by system and by benchmark, and says what they leave unknown."""

from __future__ import annotations

from ...cards.metrics import metric_key
from ...results.imported import UNNAMED_METRIC
from .confirmed import Confirmed
from .known_names import name_key
from .score import Score

_GAPS = {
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


class Results:
    """A benchmark is known by its key, which is empty for the main one. `metric` is the main one's."""

    def __init__(self, known: Confirmed) -> None:
        self._known, self.metric = known, known.value("metric")
        # Of two cells that give one score, the cards cite the first.
        unique: dict[tuple[str, ...], Score] = {}
        for score in known.scores():
            unique.setdefault(known.key(score), score)
        self.scores = list(unique.values())
        # One spelling for each metric.
        names = [*(score.metric for score in self.scores), self.metric]
        self._spellings = {metric_key(name): name for name in names if name}
        self.benchmarks = {"": known.value("name") or ""}
        self.systems: dict[str, list[Score]] = {}
        for score in self.scores:
            self.systems.setdefault(name_key("system", score.system), []).append(score)
            if (key := known.benchmark(score)) not in self.benchmarks:
                own = (each.benchmark for each in self.scores if known.benchmark(each) == key)
                self.benchmarks[key] = known.usual(own)
        self.expected = self._expected_metrics()

    def metric_of(self, score: Score) -> str:
        if score.metric:
            return self._spellings[metric_key(score.metric)]
        own = [each for each in self.scores if not self._known.benchmark(each)]
        # Beside named metrics, one without a name may be any other.
        is_main = not self._known.benchmark(score) and not any(each.metric for each in own)
        return (self.metric if is_main else None) or UNNAMED_METRIC

    def is_main(self, score: Score) -> bool:
        is_own = not self._known.benchmark(score)
        return is_own and self.metric_of(score) == (self.metric or UNNAMED_METRIC)

    def home(self, scores: list[Score]) -> str:
        """The key of the benchmark that a system's card is based on."""
        tasks = list(map(self._known.benchmark, scores))
        return "" if "" in tasks else tasks[0]

    def _expected_metrics(self) -> dict[str, list[str]]:
        """A task expects its metrics of every solution, so it lists none if its systems differ in them."""
        expected: dict[str, list[str]] = {key: [] for key in self.benchmarks}
        expected[""] += [self.metric] if self.metric else []
        for score in self.scores:
            if (metric := self.metric_of(score)) not in expected[self._known.benchmark(score)]:
                expected[self._known.benchmark(score)].append(metric)

        def fits(scores: list[Score]) -> bool:
            # The home task's list also holds for scores on a task that has no list.
            unlisted = {self.metric_of(s) for s in scores if not expected[self._known.benchmark(s)]}
            home = set(expected[self.home(scores)])
            return not home or unlisted <= home <= set(map(self.metric_of, scores))

        while unfit := [scores for scores in self.systems.values() if not fits(scores)]:
            expected[self.home(unfit[0])] = []
        return expected

    def gaps(self) -> list[str]:
        gaps = [text for topic, text in _GAPS.items() if topic not in self._known.facts]
        gaps += [] if self.scores else ["any score"]
        if (
            self.scores
            and self.metric
            and not any(self.is_main(s) and not s.part for s in self.scores)
        ):
            gaps.append(
                f'an overall score in the main metric, "{self.metric}", so there is no claim'
            )
        return [f"No confirmed quote gives {text}." for text in gaps]
