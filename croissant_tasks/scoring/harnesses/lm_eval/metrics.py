"""What lm-eval computes for one record, for each of its four types of output.

Each metric gives an item: a score, or the parts from which its aggregation makes one.
"""

from __future__ import annotations

import math
import re
import string
from collections.abc import Callable, Collection
from typing import Any

from ....base.json_text import Json
from ....base.messages import plural
from ....base.patterns import Pattern

# From the filtered responses and the truth, it gives the answer and each metric's item.
Scorer = Callable[[list[Any], Json], tuple[Any, Json]]

TRANSLATION = ("bleu", "chrf", "chrf++", "ter")
_OF_CHOICES = "acc acc_norm acc_bytes acc_mutual_info exact_match f1 mcc brier_score".split()
METRICS = {
    "generate_until": ("exact_match", *TRANSLATION),
    "multiple_choice": tuple(_OF_CHOICES),
    "loglikelihood": ("perplexity", "acc"),
    "loglikelihood_rolling": ("word_perplexity", "byte_perplexity", "bits_per_byte"),
}
MATCH_OPTIONS = ("regexes_to_ignore", "ignore_case", "ignore_punctuation", "ignore_numbers")
# The log has every target as text, so a function's "2" and 2 look alike in it.
TEXT_TARGET = (
    "the task's function gives each target as text, even if it looks like a number or list"
)
# The harness's index for a target that is none of the choices.
_NO_CHOICE = -100


def scorer(task: Json, variants: Collection[str]) -> Scorer:
    names = {name for name, metric in task["metrics"].items() if not metric.get("judged")}
    as_text = TEXT_TARGET in variants and bool(task.get("targetByCode"))
    several = bool(task.get("severalTargets")) and not as_text
    match task["outputType"]:
        case "multiple_choice":
            return _multiple_choice(names, several, as_text)
        case "generate_until":
            options = task["metrics"].get("exact_match", {}).get("options", {})
            return _generation(names, _normaliser(options), several, as_text)
        case "loglikelihood":
            return _likelihood
    return _rolling


def number(value: Any) -> float:
    """The harness writes log-likelihoods, and some of NumPy's and PyTorch's values, as text."""
    try:
        return float(value)
    except ValueError:
        text = re.sub(r"^tensor\(([^,)]*).*", r"\1", value)
        return float({"True": 1, "False": 0}.get(text, text))


def _likelihood(results: list[Any], truth: Json) -> tuple[Any, Json]:
    likelihood, is_greedy = map(number, results[0])
    return results[0][0], {"perplexity": likelihood, "acc": is_greedy}


def _rolling(results: list[Any], truth: Json) -> tuple[Any, Json]:
    likelihood = number(results[0])
    by_byte = [likelihood, truth["bytes"]]
    items = {"byte_perplexity": by_byte, "bits_per_byte": by_byte}
    return results[0], items | {"word_perplexity": [likelihood, truth["words"]]}


def _multiple_choice(names: set[str], several: bool, as_text: bool) -> Scorer:
    def score(results: list[Any], truth: Json) -> tuple[Any, Json]:
        choices, target = truth["choices"], truth["target"]
        count = len(choices)
        # For mutual information, each choice is also scored without its context.
        if len(results) not in (count, 2 * count):
            raise ValueError(
                f"it has {plural(len(results), 'response')} for {plural(count, 'choice')}"
            )
        likelihoods = [number(result[0]) for result in results[:count]]
        gold = _index(str(target) if as_text else target, choices)
        right = gold if several else (gold,)
        best = _argmax(likelihoods)
        items: Json = {"acc": float(best in right)}
        if len(names) == 1 and "acc" in names:
            return best, items
        if "acc_norm" in names:
            items["acc_norm"] = float(_best_per(likelihoods, list(map(len, choices))) in right)
        if "acc_bytes" in names:
            sizes = [len(choice.encode()) for choice in choices]
            items["acc_bytes"] = float(_best_per(likelihoods, sizes) in right)
        if "acc_mutual_info" in names:
            alone = (number(result[0]) for result in results[count:])
            gains = [given - free for given, free in zip(likelihoods, alone, strict=True)]
            items["acc_mutual_info"] = float(_argmax(gains) == gold)
        if "exact_match" in names:
            items["exact_match"] = float(
                any(number(results[i][1]) for i in right if i != _NO_CHOICE)
            )
        if "brier_score" in names:
            weights = [math.exp(value - likelihoods[best]) for value in likelihoods]
            errors = [weight / sum(weights) for weight in weights]
            errors[gold] -= 1
            items["brier_score"] = sum(error**2 for error in errors)
        items["f1"] = items["mcc"] = [gold, best]
        return best, items

    return score


def _index(target: Any, choices: list[str]) -> Any:
    if isinstance(target, list):
        return [_index(one, choices) for one in target]
    if isinstance(target, str):
        return choices.index(target) if target in choices else _NO_CHOICE
    return _NO_CHOICE if isinstance(target, int) and target >= len(choices) else target


def _argmax(values: list[float]) -> int:
    """As in NumPy, the first of equals wins, and NaN beats every number."""
    if math.isnan(sum(values)):
        for at, value in enumerate(values):
            if math.isnan(value):
                return at
    return values.index(max(values))


def _best_per(likelihoods: list[float], lengths: list[int]) -> int:
    pairs = zip(likelihoods, lengths, strict=True)
    return _argmax([value / length if length else value * math.inf for value, length in pairs])


def _generation(
    names: set[str], plain: Callable[[str], str], several: bool, as_text: bool
) -> Scorer:
    is_simple = names == {"exact_match"} and not several

    def matches(answer: Any, gold: Any) -> bool:
        if isinstance(answer, str) and isinstance(gold, str):
            return plain(answer) == plain(gold)
        return bool(answer == gold)

    def score(results: list[Any], truth: Json) -> tuple[Any, Json]:
        answer, gold = results[0], str(truth["target"]) if as_text else truth["target"]
        if is_simple and type(answer) is type(gold) is str and "choices" not in truth:
            return answer, {"exact_match": float(answer == gold or plain(answer) == plain(gold))}
        # A chain that does not end in take_first leaves a list, which scores its share of matches.
        answers = answer if isinstance(answer, list) else [answer]
        if "choices" in truth:
            gold = truth["choices"][truth["target"]]
        elif not several and not isinstance(answer, list):
            gold = type(answer)(gold)
        items: Json = {name: [gold, answer] for name in names}
        if "exact_match" in names and several:
            # NumPy makes text of every target in a list that has any.
            golds = list(gold) if "choices" not in truth else [gold]
            if any(isinstance(one, str) for one in golds):
                golds = list(map(str, golds))
            items["exact_match"] = float(any(matches(a, g) for a in answers for g in golds))
        elif "exact_match" in names:
            items["exact_match"] = sum(matches(one, gold) for one in answers) / len(answers)
        return answer, items

    return score


def _normaliser(options: Json) -> Callable[[str], str]:
    ignored = [Pattern(source) for source in options.get("regexes_to_ignore") or ()]
    dropped = string.punctuation * bool(options.get("ignore_punctuation"))
    dropped += string.digits * bool(options.get("ignore_numbers"))
    table, lower = str.maketrans("", "", dropped), options.get("ignore_case")

    def plain(text: str) -> str:
        # The harness keeps texts in NumPy's arrays, which drop trailing null characters.
        for unwanted in ignored:
            text = unwanted.sub("", text).rstrip("\0")
        text = text.lower() if lower else text
        return (text.translate(table) if dropped else text).rstrip("\0")

    return plain
