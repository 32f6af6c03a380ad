"""Prints what `ct diff` found."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..base.messages import plural
from .output import say, say_table, shortened

if TYPE_CHECKING:
    from ..api.diff import Comparison
    from ..runs.comparison import Flip, Paired

_SHOWN_SAMPLES = 5
_TESTS = {"mcnemar": "exact McNemar test", "bootstrap": "paired bootstrap"}


def say_comparison(found: Comparison) -> None:
    samples = [change for change in found.differences if change.where.startswith("samples: ")]
    # Samples come last.
    for change in found.differences[: len(found.differences) - len(samples)]:
        say(str(change))
    shown = [] if found.paired and found.paired.flipped else samples[:_SHOWN_SAMPLES]
    for change in shown:
        from ..runs.scores import clipped

        where, before, after = map(clipped, change)
        say(str(change._replace(where=where or "", before=before, after=after)))
    if len(samples) > len(shown):
        say(f"samples: {len(samples):,} changed in all; --format json lists them.")
    if found.same:
        say("No difference.")
    elif found.paired:
        _say_paired(found.paired)
    elif found.unpaired:
        say(found.unpaired)


def _say_paired(paired: Paired) -> None:
    from ..scoring.paired import ALPHA

    names = _names(paired)
    winner = names[(paired.difference < 0) != paired.lower_is_better]
    say()
    say(f"{winner if paired.p < ALPHA else 'Neither run'} is significantly better.", bold=True)
    for line in _facts(paired, *names):
        say(line)
    if paired.flipped:
        say()
        rows = (
            [shortened(flip.id), names[flip.better == "second"], flip.truth or "", *_answers(flip)]
            for flip in paired.flipped
        )
        say_table(["record", "better", "truth", *names], rows)


def _answers(flip: Flip) -> list[str]:
    """The scores, if the answers do not show the difference."""
    if flip.first == flip.second:
        return [f"score {score:.4g}" for score in flip.scores]
    return [flip.first or "-", flip.second or "-"]


def _names(paired: Paired) -> tuple[str, str]:
    """The systems' names, unless they would not tell the runs apart, as for two seeds."""
    first, second = map(shortened, paired.systems)
    return (first, second) if first and second and first != second else ("Run 1", "Run 2")


def _facts(paired: Paired, first: str, second: str) -> Iterator[str]:
    low, high = paired.interval
    lower = " (lower is better)" if paired.lower_is_better else ""
    clusters = f" in {plural(paired.clusters, 'cluster')}" if paired.clusters else ""
    scores = f"{paired.scores[0]:.4g} for {first} and {paired.scores[1]:.4g} for {second}"
    yield f"{paired.metric}{lower}: {scores}, on {plural(paired.records, 'record')}{clusters}"
    p = f"p = {paired.p:.3g}" if paired.p > 1e-300 else "p < 1e-300"
    interval = f"95% interval {low:+.3g} to {high:+.3g}"
    yield f"difference: {paired.difference:+.4g}, {interval}, {p} ({_TESTS[paired.test]})"
    if paired.wins is not None:
        yield f"{first} wins {paired.wins:,}, loses {paired.losses:,} and ties {paired.ties:,}"
    if any(paired.left_out):
        ours, theirs = paired.left_out
        alone = f"{plural(ours, 'record')} that only {first} has, and {theirs:,} of {second}"
        yield f"left out: {alone}"
    if paired.truths and paired.truths.count:
        shown = ", ".join(
            f"{shortened(e.id)} ({e.first} → {e.second})" for e in paired.truths.examples
        )
        yield (
            f"truths: {plural(paired.truths.count, 'differs', 'differ')}, and each run is scored "
            f"on its own: {shown}"
        )
    if paired.prompts and paired.prompts.count:
        shown = ", ".join(shortened(e.id) for e in paired.prompts.examples)
        yield f"prompts: {plural(paired.prompts.count, 'differs', 'differ')}, such as {shown}"
    yield from paired.notes
