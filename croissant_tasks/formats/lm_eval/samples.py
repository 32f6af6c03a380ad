"""Reads an lm-eval samples file, and checks that it is the whole of what its results file counted.

The file has a line for each record and chain of filters. Each repeats the record's responses.
"""

from __future__ import annotations

import codecs
import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...base.json_text import Json
from ...base.messages import plural
from ...errors import InputError
from ...scoring.harnesses.lm_eval import measure_name
from ...scoring.harnesses.lm_eval.filters import as_logged
from ...scoring.harnesses.samples import Sample, decode, encode
from ..json_yaml import Part, read_document_text
from .definition import Definition

MAX_LINE_BYTES = 256 * 2**20
_NEEDED = frozenset(("doc_id", "doc", "target", "resps", "filtered_resps"))


@dataclass(frozen=True)
class SamplesFile:
    """`path` is the results file itself if that holds the samples, as `simple_evaluate` gives them."""

    path: Path
    task: str
    results: Part

    def first(self) -> Json:
        if not (found := next(self.rows(), None)):
            raise InputError(f"{self.path}: the log is cut off: it has no samples.")
        return found[1]

    def samples(self, definition: Definition, in_group: bool) -> Iterator[Sample]:
        """A record is given once all its lines were seen, so no response waits in memory."""
        chains, metrics = definition.chains, list(definition.parameters["metrics"])
        names = {chain: [(m, measure_name(m, chain)) for m in metrics] for chain in chains}
        is_text = definition.parameters["outputType"] == "generate_until"
        prefix, subtask = (f"{self.task}/", self.task) if in_group else ("", None)
        waiting: dict[str, tuple[Json, int]] = {}
        done: set[str] = set()
        digest = hashlib.sha256()
        number = 0
        with self.explained(lambda: number):
            for number, row in self.rows():
                key, responses = str(row["doc_id"]), row["resps"]
                if "target_hash" in row:
                    digest.update(
                        f"{row['doc_hash']}{row['prompt_hash']}{row['target_hash']}".encode()
                    )
                    self._check_target(row, number)
                own = hash(encode(responses)) if len(chains) > 1 else 0
                logged, earlier = waiting.pop(key, ({"answers": {}, "scores": {}}, own))
                answers, scores = logged["answers"], logged["scores"]
                # Before release 0.4.6 a line does not name its chain, but they come in order.
                chain = row["filter"] if "filter" in row else chains[len(answers)]
                if chain not in names:
                    raise self._foreign(f'the task lacks the filter "{chain}" of line {number}')
                if key in done or chain in answers:
                    raise InputError(f"{self.path}:{number}: the doc_id {key} is repeated.")
                answer = row["filtered_resps"]
                answers[chain] = as_logged(answer) if is_text else answer
                for metric, name in names[chain]:
                    if metric in row:
                        scores[name] = row[metric]
                if own != earlier:
                    logged["responsesDiffer"] = True
                if len(answers) < len(chains):
                    waiting[key] = logged, earlier
                    continue
                done.add(key)
                truth, prompt = definition.truth(row), row.get("prompt_hash")
                yield Sample(
                    prefix + key, truth, responses, logged, subtask, None, prompt and prompt[:16]
                )
        self._check_whole(len(done), len(waiting), digest.hexdigest())

    @contextmanager
    def explained(self, line: Callable[[], int]) -> Iterator[None]:
        try:
            yield
        except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
            cause = (
                f"it lacks {error}" if isinstance(error, KeyError) else "a value is of another kind"
            )
            raise InputError(
                f'{self.path}:{line()}: this is not a sample of "{self.task}": {cause}.'
            ) from None

    def _check_target(self, row: Json, number: int) -> None:
        text = row["target"]
        if (
            isinstance(text, str)
            and hashlib.sha256(text.encode()).hexdigest() != row["target_hash"]
        ):
            raise InputError(
                f'{self.path}:{number}: "target" was changed after the run: it does not have the '
                'line\'s "target_hash".'
            )

    def _check_whole(self, count: int, unfinished: int, digest: str) -> None:
        pinned = self.results["task_hashes"][self.task].text
        if pinned == digest and not unfinished:
            return
        stated = self.results["n-samples"][self.task]["effective"].number
        expected = int(count + unfinished if stated is None else stated)
        if count < expected or unfinished:
            raise InputError(
                f"{self.path}: the log is cut off, or is not that of {self.results.path.name}: it "
                f"has {plural(count, 'whole sample')} of {max(expected, count + unfinished):,}. A "
                "score is replayed only from all of its samples, so use the file as lm-eval wrote it."
            )
        if count > expected:
            raise self._foreign(f"there are {count:,}, and it counts {expected:,}")
        if pinned:
            raise self._foreign('their records, prompts or targets do not give its "task_hashes"')

    def _foreign(self, cause: str) -> InputError:
        return InputError(
            f"{self.path}: these samples do not belong to {self.results.path.name}: {cause}."
        )

    def rows(self) -> Iterator[tuple[int, Json]]:
        for number, row in self._values():
            if not isinstance(row, dict) or not row.keys() >= _NEEDED:
                lacking = min(_NEEDED - set(row if isinstance(row, dict) else ()))
                raise InputError(f'{self.path}:{number}: this sample has no "{lacking}".')
            yield number, row

    def _values(self) -> Iterator[tuple[int, Any]]:
        if self.path == self.results.path:
            yield from enumerate(decode(encode(self.results["samples"][self.task].data)), 1)
            return
        with self.path.open("rb", buffering=2**20) as file:
            start = file.read(100)
            file.seek(len(codecs.BOM_UTF8) if start.startswith(codecs.BOM_UTF8) else 0)
            start = start.removeprefix(codecs.BOM_UTF8).lstrip()
            if start.startswith(b"version https://git-lfs"):
                raise InputError(
                    f'{self.path}: this only points to the samples. Run "git lfs pull".'
                )
            # Before release 0.4.3, the file is one JSON list.
            if start.startswith(b"["):
                yield from enumerate(self._parse(read_document_text(self.path), 1, True), 1)
                return
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES), b""), 1):
                if len(line) == MAX_LINE_BYTES:
                    raise InputError(
                        f"{self.path}:{number}: the line is over {len(line) >> 20} MiB."
                    )
                if not line.isspace():
                    yield number, self._parse(line, number, not line.endswith(b"\n"))

    def _parse(self, text: bytes | str, line: int, is_last: bool) -> Any:
        try:
            return decode(text)
        except ValueError as error:
            if isinstance(text, str):
                line = getattr(error, "lineno", line)
            cause = (
                "the log is cut off in this sample"
                if is_last
                else "this line is cut off or damaged"
            )
            raise InputError(
                f"{self.path}:{line}: {cause}: it is not valid JSON in UTF-8."
            ) from None
