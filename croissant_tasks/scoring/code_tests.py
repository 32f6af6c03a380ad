"""Code tests: runs each generated program against its record's tests, for pass@k."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from ..base.messages import listing, plural
from ..base.units import size_in_bytes
from ..cards.model.evaluator import Evaluator, placeholders
from ..errors import ScoringError
from ..tables.cells import Cells
from .columns import Rows, parse_cell
from .grading import Grading, known_results
from .placeholders import (
    PREDICTION,
    Template,
    bad_value,
    check_keys,
    is_number,
    template_in,
    texts_in,
)

if TYPE_CHECKING:
    from ..process.programs import Program

METRICS = ("pass_at_k", "avg_at_k")
MAX_SECONDS = 3_600
MIN_MEMORY, MAX_MEMORY = 64 * 2**20, 2**40
_KEY = "codeTests"
_MAIN_GUARD = re.compile(r"""^if\b.*['"]__main__['"]""", re.MULTILINE)


@dataclass(frozen=True)
class CodeTests:
    program: str
    seconds: float
    memory: int

    @classmethod
    def of(cls, evaluator: Evaluator) -> CodeTests:
        given = evaluator.code_tests
        check_keys(_KEY, given, ("program", "seconds", "memory"))
        program = template_in(_KEY, given, "program", evaluator)
        if program.rstrip().endswith("{prediction}"):
            raise bad_value(_KEY, given, "program", "text that has its tests after {prediction}")
        seconds, size = given.get("seconds", 10), given.get("memory", "1 GiB")
        if not is_number(seconds) or not 0 < seconds <= MAX_SECONDS:
            raise bad_value(_KEY, given, "seconds", f"a number above 0 and up to {MAX_SECONDS:,}")
        memory = size_in_bytes(size) if isinstance(size, str) else None
        if memory is None or not MIN_MEMORY <= memory <= MAX_MEMORY:
            raise bad_value(_KEY, given, "memory", 'a size from "64 MiB" to "1 TiB"')
        return cls(program, seconds, memory)


def tested(rows: Rows, k: Any, grading: Grading) -> Rows:
    """The rows, with whether each sample passed in the place of the samples."""
    from ..process.programs import PASSED, STOPS, run_programs

    programs = _programs(rows, CodeTests.of(rows.evaluator), k)
    every = [program for samples in programs for program in samples or () if program]
    known = known_results()
    new = [program for program in dict.fromkeys(every) if program not in known]
    for done, (outcome, program) in enumerate(zip(run_programs(new), new, strict=True), 1):
        known[program] = outcome
        if done % 500 == 0:
            grading.log(f"Tested {done:,} of {plural(len(new), 'program')}")
    counts = Counter(known[program] for program in every)
    if stops := [f"{counts[key]:,} {text}" for key, text in STOPS.items() if counts[key]]:
        rows.notes.append(
            f"Of {plural(len(every), 'program')}, {listing(stops, show=str)}. They count as failed."
        )
    passed = [None if own is None else [known.get(p) == PASSED for p in own] for own in programs]
    return replace(rows, prediction=replace(rows.prediction, cells=Cells(passed)), given_truth=None)


def _programs(rows: Rows, tests: CodeTests, k: Any) -> list[list[Program | None] | None]:
    """Each record's programs. None stands for an absent prediction or sample."""
    from ..process.programs import Program

    template = Template(tests.program, rows, repr)
    after = placeholders(tests.program.rpartition("{prediction}")[2])
    checks = [template.fields[name] for name in after if name != PREDICTION]
    found: list[list[Program | None] | None] = []
    for row, value in enumerate(rows.prediction.values):
        if checks and all(_is_empty(column.values[row]) for column in checks):
            raise ScoringError(
                f'{checks[0].where(row)}: "{checks[0].name}" is empty, so any program would pass.'
            )
        if value is None:
            found.append(None)
            continue
        samples = value if isinstance(value, list) else texts_in(value) or [value]
        if not all(sample is None or isinstance(sample, str) for sample in samples):
            raise rows.prediction.fail(row, "a program's text, or a list of them, is needed")
        if type(k) is int and len(samples) < k:
            raise rows.prediction.fail(
                row, f"at least k = {plural(k, 'sample is', 'samples are')} needed"
            )
        # As in HumanEval, a sample's own `if __name__ == "__main__"` is skipped. The tests' is not.
        is_main = bool(_MAIN_GUARD.search(template.fill(row, "")))
        sources = (sample and template.fill(row, sample) for sample in samples)
        found.append(
            [Program(s, tests.seconds, tests.memory, is_main) if s else None for s in sources]
        )
    return found


def _is_empty(value: Any) -> bool:
    return parse_cell(value) in (None, []) or not str(value).strip()
