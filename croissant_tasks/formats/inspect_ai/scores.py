"""Which of a log's scores can be replayed, and what the scorer needs to know for each."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ...base.json_text import Json
from ...base.messages import first_few, quote
from ...scoring.harnesses.inspect_ai.epochs import REDUCER, UNREDUCED
from ...scoring.harnesses.inspect_ai.releases import rules_of
from ...scoring.harnesses.inspect_ai.scorers import OPTIONS, can_apply
from ..json_yaml import Part
from ..logs import PLAIN_UNIT, LoggedScore
from ..model import stated_only
from .results import SPREAD

_AVERAGES = ("accuracy", "mean")
# These leave a response as the model gave it.
_STOCK_SOLVERS = {
    *"generate system_message user_message assistant_message prompt_template".split(),
    *"chain_of_thought multiple_choice self_critique use_tools".split(),
}
_STOCK_SCORERS = {*OPTIONS, "model_graded_qa", "model_graded_fact"}


class _Measure(NamedTuple):
    metric: str
    scorer: str
    # The entry to take, where a judgement is an object of several.
    key: str | None
    reducer: str
    # Whether the whole task's score is the mean of its subtasks'.
    macro: bool = False


@dataclass
class Scorers:
    parameters: Json = field(default_factory=dict)
    # By its name in the samples: the built-in scorer with its options, or {} for any other.
    scorers: dict[str, Json] = field(default_factory=dict)
    stated: list[LoggedScore] = field(default_factory=list)
    subtask_field: str | None = None
    cluster_field: str | None = None
    notes: list[str] = field(default_factory=list)


def read_scores(top: Part) -> Scorers:
    scores, declared = Scorers(), _declared(top["eval"])
    values: dict[_Measure, dict[str | None, float]] = {}
    scorers, kinds, unknown = {}, set(), []
    for name, key, entry, options in _entries(top["results"]):
        own = declared.get(name, entry["declared"])
        kinds.add(kind := own["name"].text or name.rstrip("0123456789"))
        scorers[name] = _scorer(top, kind, options, own)
        reducer = _reducer(top, entry)
        for label, metric in (entry["metrics"] or top["results"]["metrics"]).items():
            settings = metric["params"] or metric["options"]
            scores.cluster_field = scores.cluster_field or _text(settings["cluster"])
            found = _average(label, metric, scores, _declared_metrics(own, top["eval"]))
            if found and REDUCER.fullmatch(reducer) and metric["value"].number is not None:
                measure = _Measure(found[0], name, key, reducer, macro=found[2])
                values.setdefault(measure, {}).setdefault(found[1], metric["value"].number)
            elif not _is_spread(label, metric):
                unknown.append(quote(label if REDUCER.fullmatch(reducer) else f"{label},{reducer}"))
    if unknown:
        scores.notes.append(
            f"No number is given for {first_few([*dict.fromkeys(unknown)], 5)}: of Inspect's metrics "
            "only accuracy and mean are replayed, with its own reducers and if they have a value."
        )
    names = _names(list(values))
    for measure, own_values in values.items():
        unit = _unit(measure, scorers, own_values)
        scores.stated += [
            LoggedScore(names[measure], value, unit, False if unit else None, subtask)
            for subtask, value in own_values.items()
        ]
    scores.stated.sort(key=lambda score: score.subtask is not None)
    if scores.stated and scores.stated[0].subtask is not None:
        scores.stated.clear()
        scores.notes.append("The log has scores for groups only, and none for the whole task.")
    scores.scorers = {measure.scorer: scorers[measure.scorer] for measure in values}
    solvers = {step["solver"].text for step in top["plan"]["steps"]}
    units = {score.metric: score.unit for score in scores.stated}
    scores.parameters = {
        "rules": rules_of(top["eval"]["packages"]["inspect_ai"].text),
        "own solvers": not solvers <= _STOCK_SOLVERS,
        "own scorers": not kinds <= _STOCK_SCORERS,
        "scorers": scores.scorers,
        "measures": [
            stated_only({**measure._asdict(), "name": name, "unit": units.get(name) or PLAIN_UNIT})
            for measure, name in names.items()
        ],
    }
    return scores


def _entries(results: Part) -> Iterator[tuple[str, str | None, Part, Part]]:
    """Each scorer's name, the key of its judgements, its scores and its options."""
    if not results["scores"] and results["metrics"]:
        # Early logs have one scorer, beside its metrics.
        yield results["scorer"]["name"].text, None, results, results["scorer"]["params"]
    for entry in results["scores"]:
        name = entry["scorer"].text or entry.need("name").text
        if entry["metrics"]:
            yield name, entry["name"].text, entry, entry["params"]


def _declared(run: Part) -> dict[str, Part]:
    """The task's scorers. The second of one name is known as "match1"."""
    found: dict[str, Part] = {}
    seen: Counter[str] = Counter()
    for scorer in run["scorers"]:
        name = scorer["name"].text
        found[scorer["score_name"].text or f"{name}{seen[name] or ''}"] = scorer
        seen[name] += 1
    return found


def _scorer(top: Part, kind: str, given: Part, declared: Part) -> Json:
    options = {key: part.plain() for key, part in given.items()}
    if kind == "answer" and "type" in options:
        options["pattern"] = options.pop("type")
    steps = [step for step in top["plan"]["steps"] if step["solver"].text == "multiple_choice"]
    if kind == "choice" and steps:
        options["multiple_correct"] = bool(steps[-1]["params"]["multiple_correct"].flag)
    # A log drops the package from a scorer's name, so a task's own may look like Inspect's.
    usual = {"inspect_ai/mean" if kind in ("f1", "exact") else "inspect_ai/accuracy"}
    metrics = _metric_names(declared["metrics"]) - {"inspect_ai/stderr"}
    is_other = metrics and metrics != usual and not top["eval"]["metrics"]
    if is_other or not can_apply(kind, options):
        return {}
    return {"name": kind, "options": OPTIONS[kind] | options}


def _metric_names(metrics: Part) -> set[str]:
    """Metrics are declared in a list, or in lists by the key of the judgement."""
    if isinstance(metrics.data, list):
        return {name for part in metrics for name in _metric_names(part)}
    if isinstance(metrics["name"].data, str):
        return {metrics["name"].text}
    return {name for _, part in metrics.items() for name in _metric_names(part)}


def _declared_metrics(declared: Part, run: Part) -> set[str]:
    """Inspect's own start with "inspect_ai/", so a bare "accuracy" here is a task's own metric."""
    return _metric_names(declared["metrics"] or run["metrics"])


def _reducer(top: Part, entry: Part) -> str:
    given = top["eval"]["config"]["epochs_reducer"]
    if given.data == []:
        return UNREDUCED
    only = given.as_list()[0].text if len(given.as_list()) == 1 else "mean"
    return entry["reducer"].text or only


def _average(
    label: str, metric: Part, scores: Scorers, declared: set[str]
) -> tuple[str, str | None, bool] | None:
    """For a plain average: its metric, its subtask, and whether it is a mean of subtasks."""
    name, settings = metric["name"].text or label, metric["params"] or metric["options"]
    if not (settings["group_key"] and isinstance(settings["metric"].data, dict)):
        is_plain = name in _AVERAGES and not settings and not metric["group"]
        return (name, None, False) if is_plain and name not in declared else None
    inner, by = settings["metric"]["name"].text, settings["group_key"].text
    if inner not in _AVERAGES or settings["metric"]["params"] or settings["value_to_float"]:
        return None
    if metric["group"].text not in ("grouped", "") or declared & {"grouped", inner}:
        return None
    scores.subtask_field = scores.subtask_field or by
    macro = settings["all"].text == "groups"
    is_whole = settings["all"].data is not False and name == (settings["all_label"].text or "all")
    if by != scores.subtask_field:
        return (inner, None, False) if is_whole and not macro else None
    if is_whole:
        return inner, None, macro
    before, _, after = str(settings["name_template"].data or "").partition("{group_name}")
    return inner, str(metric["name"].data).removeprefix(before).removesuffix(after), macro


def _is_spread(label: str, metric: Part) -> bool:
    inner = metric["params"]["metric"]
    name = inner["name"].text if isinstance(inner.data, dict) else label
    return bool(SPREAD.fullmatch(name))


def _text(part: Part) -> str | None:
    return part.text if isinstance(part.data, str) else None


def _names(measures: list[_Measure]) -> dict[_Measure, str]:
    """The metric's name, and whatever tells it from the log's other scores: "accuracy,match"."""
    scorers, reducers = ({m.scorer for m in measures}, {m.reducer for m in measures})
    return {
        m: ",".join(
            filter(
                None,
                (
                    m.metric,
                    m.scorer if len(scorers) > 1 else None,
                    m.key if m.key != m.scorer else None,
                    m.reducer if len(reducers) > 1 else None,
                    "macro" if m.macro and m._replace(macro=False) in measures else None,
                ),
            )
        )
        for m in measures
    }


def _unit(measure: _Measure, scorers: Json, values: dict[str | None, float]) -> str | None:
    """A task's own scorer may give any number, even under the name of accuracy."""
    is_share = measure.metric == "accuracy" and all(0 <= value <= 1 for value in values.values())
    return "fraction" if is_share or scorers[measure.scorer] else None
