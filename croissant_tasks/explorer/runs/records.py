"""The records that a run's page lets one page through: input, output, answer and truth.

Whether they may be shown is for `disclosure.py` to say. Nothing here runs an evaluator's code.
"""

from __future__ import annotations

import json
import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any

from ...base.json_text import Json
from ...base.messages import plural
from ...contracts.frozen import FrozenContract
from ...errors import CroissantTasksError
from ...runs.folder import file_problem
from ...runs.record import SCORES, TRUTH, Run, input_files
from ...runs.scores import read_lines
from ...scoring.columns import label
from ...scoring.harnesses.samples import decode, read_samples
from .. import digits

# How many of a run's first records are read, and how many of each kind are shown.
MAX_READ, MAX_SHOWN = 20_000, 2_000
PIECE = 100
MAX_OUTPUT_BYTES = 40 * 2**20
# About how many times as large a packed table is when it is read.
_UNPACKS_TO = {".zip": 5, ".gz": 5, ".parquet": 5}
_MAX_TEXT, _MAX_FIELDS, _MAX_ID, _MAX_SUBTASKS = 3_000, 24, 40, 300
_CUT = re.compile(r"… [0-9a-f]{12}$")
_FLAGS = {"missing": "no prediction", "null": "no answer found", "cutOff": "cut off"}


class RunRecords:
    """The kinds are "wrong" and "right" where each record scores 0 or 1, and else "all"."""

    def __init__(self, run: Run, contract: FrozenContract) -> None:
        self._run, self._contract = run, contract
        has_scores = SCORES in run.files and not file_problem(run.folder, SCORES)
        lines = list(islice(read_lines(run.folder / SCORES), MAX_READ)) if has_scores else []
        self.read = len(lines)
        # A corpus metric scores no record alone, so the first metric that does is taken.
        self.metric: str | None = next(iter(lines[0].get("scores", ())), None) if lines else None
        own = (score for score in (run.score.scores if run.score else ()))
        self._unit = next((score.unit for score in own if score.metric == self.metric), None)
        is_binary = {self._score(line) for line in lines} <= {0, 1} and self._unit == "fraction"
        is_binary &= not contract.evaluator.lower_is_better
        kinds: dict[str, list[Json]] = {"wrong": [], "right": []} if is_binary else {"all": []}
        self._by_subtask = len({line.get("subtask") for line in lines}) <= _MAX_SUBTASKS
        for number, line in enumerate(lines, 1):
            kind = ("right" if self._score(line) else "wrong") if is_binary else "all"
            kinds[kind].append(line | {"number": number})
        self._counts = {kind: Counter(map(self._part, found)) for kind, found in kinds.items()}
        self.kinds = {kind: len(found) for kind, found in kinds.items()}
        self.subtasks = sorted(set(map(self._part, lines)) - {""})
        self._shown = {kind: self._chosen(found) for kind, found in kinds.items()}

    def _score(self, line: Json) -> float | None:
        score: float | None = line.get("scores", {}).get(self.metric)
        return score

    def _part(self, line: Json) -> str:
        return (self._by_subtask and line.get("subtask")) or ""

    def _chosen(self, lines: list[Json]) -> list[Json]:
        """The first of each subtask, so that none is left out. They come subtask by subtask."""
        seen: Counter[str] = Counter()
        turns = []
        for line in lines:
            seen[self._part(line)] += 1
            turns.append((seen[self._part(line)], line["number"], line))
        chosen = (line for *_, line in sorted(turns)[:MAX_SHOWN])
        return sorted(chosen, key=lambda line: (self._part(line), line["number"]))

    @property
    def index(self) -> dict[str, list[tuple[str, int, int]]]:
        """For each kind, its subtasks in order: the name, and how many are shown of how many."""
        shown = {kind: Counter(map(self._part, found)) for kind, found in self._shown.items()}
        return {
            kind: [(part, shown[kind][part], count) for part, count in sorted(counts.items())]
            for kind, counts in self._counts.items()
        }

    @property
    def pieces(self) -> dict[str, list[Json]]:
        return {
            f"{kind}-{start // PIECE}": found[start : start + PIECE]
            for kind, found in self._shown.items()
            for start in range(0, len(found), PIECE)
        }

    def piece(self, name: str) -> list[Json] | None:
        lines = self.pieces.get(name)
        return None if lines is None else list(map(self._record, lines))

    def _record(self, line: Json) -> Json:
        key, score, evaluator = line["id"], self._score(line), self._contract.evaluator
        is_extracted = evaluator.extract or evaluator.harness
        is_cut = any(_CUT.search(line.get(name) or "") for name in ("answer", "truth"))
        output, truth = (self._outputs if is_extracted or is_cut else {}).get(key, (None, None))
        # Some datasets have no ids, and their contracts join on the question itself.
        is_id = len(key) <= _MAX_ID
        others = (evaluator.truth_field, evaluator.group_field, is_id and evaluator.key)
        fields = [pair for pair in self._inputs.get(key, {}).items() if pair[0] not in others]
        # A question comes before its options.
        fields.sort(key=lambda pair: isinstance(pair[1], list))
        if more := len(fields[_MAX_FIELDS:]):
            fields[_MAX_FIELDS:] = [("…", plural(more, "more field"))]
        return {
            "name": key if is_id else f"{line['number']:,}",
            "subtask": _text(line.get("subtask")),
            "flags": [text for flag, text in _FLAGS.items() if flag in line.get("flags", ())],
            "score": None if score is None else digits.show_number(score, self._unit),
            "input": [(_text(name), _text(value)) for name, value in fields],
            "output": output if is_extracted else None,
            "answer": _compared(line.get("answer"), None if is_extracted else output),
            "truth": _compared(line.get("truth"), truth),
        }

    @cached_property
    def _wanted(self) -> set[str]:
        return {line["id"] for lines in self._shown.values() for line in lines}

    @cached_property
    def _inputs(self) -> dict[str, Json]:
        name, key = input_files(self._contract)[0], self._contract.evaluator.key
        found: dict[str, Json] = {}
        if name not in self._run.files or file_problem(self._run.folder, name):
            return found
        with (self._run.folder / name).open("rb") as file:
            # An evaluator may skip records, so their lines can lie further on than their scores.
            for row, record in enumerate(map(decode, islice(file, 5 * MAX_READ))):
                if (own := label(record.get(key, row))) in self._wanted:
                    found[own] = record
                if len(found) == len(self._wanted):
                    break
        return found

    @property
    def has_large_outputs(self) -> bool:
        """Outputs can only be read whole, so large ones are left unread."""
        names = (TRUTH, *self._run.scored_files(self._contract).values())
        paths = (self._run.folder / n for n in names if not file_problem(self._run.folder, n))
        return (
            sum(p.stat().st_size * _UNPACKS_TO.get(p.suffix, 1) for p in paths) > MAX_OUTPUT_BYTES
        )

    @cached_property
    def _outputs(self) -> dict[str, tuple[str | None, str | None]]:
        """Each record's output before extraction, and its whole truth if none is extracted."""
        from ...runs.outputs import read_predictions
        from ...scoring.inputs import read_table_for
        from ...scoring.join import join

        run, contract, evaluator = self._run, self._contract, self._contract.evaluator
        names = (TRUTH, *run.scored_files(contract).values())
        if self.has_large_outputs or any(file_problem(run.folder, name) for name in names):
            return {}
        with suppress(CroissantTasksError):
            if evaluator.harness:
                samples = read_samples(run.folder / run.scored(contract), run.folder / TRUTH)
                return {s.id: (_text(s.output), None) for s in samples if s.id in self._wanted}
            truth = read_table_for(evaluator, run.folder / TRUTH, TRUTH)
            plain = replace(evaluator, extract=(), extract_truth=(), fill_value=None)
            rows = join(plain, read_predictions(run, contract), truth).rows
            given = None if evaluator.extract_truth else rows.given_truth
            outputs, truths = rows.prediction.values, given.values if given else None
            return {
                key: (_text(outputs[row]), _text(truths[row]) if truths else None)
                for row, key in enumerate(map(str, rows.ids.values))
                if key in self._wanted
            }
        return {}


def _compared(kept: str | None, whole: str | None) -> str | None:
    """A value as it was compared, unless the run kept only its start."""
    return whole if whole and kept and _CUT.search(kept) else _text(kept)


def _text(value: Any) -> str | None:
    """With both ends of a long one, since an answer often comes last."""
    # Harnesses wrap a lone response in lists and objects.
    while isinstance(value, list | dict) and len(value) == 1:
        [value] = value.values() if isinstance(value, dict) else value
    if value is None:
        return None
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        value = "\n".join(f"{n}. {each}" for n, each in enumerate(value, 1))
    is_nested = isinstance(value, list | dict)
    text = json.dumps(value, ensure_ascii=False, default=str) if is_nested else str(value)
    if len(text) <= _MAX_TEXT:
        return text
    half = _MAX_TEXT // 2
    return (
        f"{text[:half]}\n[… {plural(len(text) - _MAX_TEXT, 'character')} left out "
        f"…]\n{text[-half:]}"
    )
