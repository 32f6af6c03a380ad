"""The few words that tell one of a system's scores from its others. No I/O."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable

from ...catalog.identities.benchmarks import harness_of, short_id
from ...catalog.identities.systems import Written
from ...catalog.reports.system_pieces import Benchmark, Found
from ...results.commits import Commits
from ...results.facets import facets
from ...results.record import ScoreRecord

_MOST_CHARACTERS = 40
_HASH = re.compile(r"\b[0-9a-f]{7,64}\b")


class SettingWords:
    def __init__(self, written: Iterable[Written]) -> None:
        variants = {each.variant for each in written if each.variant}
        self._commits = Commits(variants)
        # A system's only commit would say nothing beside each score.
        self._is_one_commit = len(variants) == 1 and bool(_HASH.fullmatch(variants.pop()))

    def of(self, scores: list[tuple[Benchmark, Found]]) -> list[list[str]]:
        """Words for each score, with more of the setting where two of a task would read alike."""
        words = [self._words(benchmark, *found) for benchmark, found in scores]
        alike = defaultdict(list)
        for own, (_, found) in zip(words, scores, strict=True):
            alike[found.record.task, *own].append((own, found.record.setting))
        for group in alike.values():
            keys = {key for _, setting in group for key in setting} - {"subset"}
            differing = [key for key in keys if len({each.get(key) for _, each in group}) > 1]
            short = Commits(each.get(key, "") for _, each in group for key in differing).short
            for own, setting in group:
                texts = [f"{key} {short(setting[key])}" for key in differing if key in setting]
                # Words say more than a hash does.
                texts.sort(key=lambda text: (bool(_HASH.search(text)), text))
                own += map(_clipped, texts[:2])
        return words

    def _words(self, benchmark: Benchmark, written: Written, record: ScoreRecord) -> list[str]:
        """What a reader tells scores apart by. The board that each links to has the whole setting."""
        stated = facets(record)
        words = [
            stated.shots is not None and f"{stated.shots}-shot",
            stated.split and f"{stated.split} split",
            len(benchmark.tasks) > 1 and harness_of(record.task) and short_id(record.task),
            not record.file and stated.harness,
            written.variant
            and not self._is_one_commit
            and f"@\u00a0{self._commits.short(written.variant)}",
            record.seed is not None and not record.replayed and f"seed {record.seed}",
        ]
        return [_clipped(word) for word in words if isinstance(word, str) and word]


def _clipped(text: str) -> str:
    return text if len(text) <= _MOST_CHARACTERS else text[: _MOST_CHARACTERS - 1] + "…"
