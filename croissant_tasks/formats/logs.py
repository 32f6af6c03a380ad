"""One task in a harness's log, in terms that are the same for every harness.

Each harness's package has a `log.py` with two functions:

    recognises(path) -> bool                 Whether this file or folder holds its harness's logs
    read(paths) -> Iterator[LoggedTask]      Each task, in the files and folders that were named

Replaying makes a dataset of the samples' truths, and an outputs file of their responses. From then
on the log is not read again: `scoring.harnesses.score_log` sees only `parameters` and the samples.

Two tasks share a leaderboard if they agree in `setting`, `parameters` and every sample's id, truth,
subtask and cluster. So none of those may hold anything that depends on the model or the machine.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ..base.json_text import Json
from ..results.model import Setting, System
from ..scoring.harnesses.samples import Sample

# The unit of a score that has none.
PLAIN_UNIT = "points"


class LoggedScore(NamedTuple):
    """A finite score that the log states, which becomes a reference of the contract.

    `metric` is the name of the scorer's `Measure`, and `unit` is its unit: "fraction", "percent",
    or None for `PLAIN_UNIT`. `value` is in that unit. `subtask` is None for the whole task.
    """

    metric: str
    value: float
    unit: str | None = None
    lower_is_better: bool | None = None
    subtask: str | None = None


class Exchange(NamedTuple):
    """What the model was sent for one record, and what came back.

    It has only its id unless it was one prompt with one response, or with one list of choices.
    """

    id: str
    prompt: str | None = None
    system: str | None = None
    chat: bool = False
    # The generation settings in a card's words, and those that a card has no word for.
    generation: Json = {}  # noqa: RUF012 (it is never changed)
    other: Json = {}  # noqa: RUF012
    response: str | None = None
    # The texts that were each put after the prompt, and their log-likelihoods.
    choices: Sequence[str] = ()
    likelihoods: Sequence[float] = ()
    is_cut_off: bool = False
    # Whether the log's copies of the response disagree.
    is_rewritten: bool = False
    # The rules, answer and grade of `card_match`, if that was the scorer.
    graded: tuple[Json | None, str, bool] | None = None


@dataclass(frozen=True)
class LoggedTask:
    # The evaluator's `harness`: "lm-eval" or "inspect".
    harness: str
    # The log's main file, for messages.
    source: Path
    system: System
    # As the importer of this harness gives it: the task, the dataset's name, the date, the release
    # of the harness, and the protocol (shots, limit, generation settings, chat template).
    setting: Setting
    # What the scorer needs of the task's configuration. It becomes the evaluator's `parameters`.
    parameters: Json
    # The first is the primary one, and is for the whole task. List only what the scorer measures.
    scores: tuple[LoggedScore, ...]
    # Reads the samples one at a time, in any order, each id once. It is called once, before the
    # reader is asked for its next task. It raises `InputError` if the log is cut off or does not
    # fit together, at the latest after its last sample.
    samples: Callable[[], Iterator[Sample]]
    # Sentences for the user, such as which scores cannot be replayed, and why. A task with no
    # `scores` gets no run, only these, and its samples are not read.
    notes: tuple[str, ...] = ()
    # For comparing the log with a card's prompts. None for a group, or a run that did not finish.
    exchanges: Callable[[], Iterator[Exchange]] | None = None
    # The model without what `exchanges` accounts for, if that is not `system`.
    model: System | None = None
    # At low precision, it can change what a model writes.
    batch_size: str | None = None

    @property
    def release(self) -> str:
        return " ".join(filter(None, (self.harness, self.setting.harness_version)))

    @property
    def model_name(self) -> str:
        name, version, _ = self.model or self.system
        return " ".join(filter(None, (name or "unnamed model", version)))
