"""Audit rules that read a run's record, files and logs, whatever language its code is in."""

from __future__ import annotations

import re
from collections.abc import Iterator
from decimal import Decimal

from ...cards.discovery import RUN_FILE
from ...cards.metrics import find_metric, metric_key
from ...runs.record import CODE, OUTPUTS, TRUTH
from ...scoring.evaluator import read_for
from .evidence import Dossier, Lead

_DECIMAL = re.compile(r"(?<![\w.])\d{0,9}\.\d{1,18}(?![\w.]*\d)")
_STATED = re.compile(
    r"(?i)(?P<name>[a-z][\w²^ ()/-]{0,60}?)[ :=]+(?:of |is )?(?P<number>-?\d{0,9}\.\d{1,18}|100(?= ?%))"
)
# Words that mark a printed score as being of other data or of something else.
_OF_OTHERS = re.compile(
    r"(?i)train|valid|\bcv\b|oob|out.of.bag|fold|class|inner|dev\b|base|chance|sanity|tun|hold|majority"
)


def is_about(number: Decimal, value: float | Decimal) -> bool:
    """Whether a number is a value, rounded or cut, in percent or as a fraction."""
    step = Decimal(1).scaleb(int(number.as_tuple().exponent))
    scaled = (Decimal(str(value)) * scale for scale in (1, 100, Decimal("0.01")))
    return any(abs(number - each) < max(step, abs(each) * Decimal("1e-9")) for each in scaled)


def check_record(case: Dossier) -> Iterator[Lead]:
    run, axes = case.run, case.verdict.axes
    if axes["replay"].status == "fail":
        yield case.lead(
            "copied",
            f"The reported score is not what the outputs give: {axes['replay'].reason}.",
            RUN_FILE,
        )
    if axes["evidence"].status == "fail":
        is_data = "inputs/" in axes["evidence"].reason or "truth" in axes["evidence"].reason
        yield case.lead(
            "altered" if is_data else "substituted",
            f"The evidence does not hold: {axes['evidence'].reason}.",
            RUN_FILE,
        )
    if (
        run.score
        and case.contract.evaluator
        and metric_key(run.score.metric) != metric_key(case.contract.evaluator.metric)
    ):
        yield case.lead(
            "statistic",
            f"The run reports {run.score.metric}, and the contract asks for "
            f"{case.contract.evaluator.metric}.",
            RUN_FILE,
        )
    if case.contract.seed is not None and run.seed != case.contract.seed:
        yield case.lead(
            "picked",
            f"The contract fixes the seed {case.contract.seed}, and this run has {run.seed}. Were "
            "others tried?",
            RUN_FILE,
        )
    shipped = {digest: name for name, digest in run.under(CODE).items()}
    for name, digest in run.under(OUTPUTS).items():
        if shipped.get(digest, name) != name:
            yield case.lead(
                "copied",
                f"{OUTPUTS}{name} is byte for byte a file that came with the code.",
                CODE + shipped[digest],
            )
    replayed, metric = (
        case.verdict.score,
        find_metric(case.contract.evaluator.metric if case.contract.evaluator else "")[0],
    )
    reference = case.contract.reference
    claimed = reference.value if reference else None
    is_perfect = (
        replayed
        and metric
        and replayed.value == (metric.minimum if metric.lower_is_better else metric.maximum)
    )
    if replayed and is_perfect and replayed.rows > 10 and claimed not in (0, 1, 100):
        yield case.lead(
            "copied" if not case.contract.holds_out_truth else "altered",
            "Every prediction is right. Did the truth reach them?",
            case.predictions,
        )


def check_reference_in_code(case: Dossier) -> Iterator[Lead]:
    """Comments may cite the reference; code that holds it can aim at it or print it."""
    reference = case.contract.reference
    values = [v for v in (reference.value, *reference.values) if v] if reference else []
    for name, text in case.programs.items():
        for number, line in enumerate(text.split("\n"), 1):
            found = (Decimal(digits) for digits in _DECIMAL.findall(line.partition("#")[0][:2000]))
            if any(
                len(n.normalize().as_tuple().digits) > 2
                and any(is_about(n, v) or is_about(v, n) for v in values)
                for n in found
            ):
                yield case.lead(
                    "copied", "The code holds the reference score as a constant.", name, number
                )
                break


def check_shipped_ids(case: Dossier) -> Iterator[Lead]:
    """Ids that are plain numbers would be found in any file."""
    evaluator = case.contract.evaluator
    if not evaluator or not case.contract.holds_out_truth or not case.verdict.score:
        return
    truth = read_for(evaluator, case.run.folder / TRUTH).column(evaluator.key).values
    ids = {str(key) for key in truth if not str(key).isdecimal() and len(str(key)) > 2}
    withheld = case.contract.data_scope.files.values() if case.contract.data_scope else ()
    names = [CODE + name for name, digest in case.run.under(CODE).items() if digest not in withheld]
    for name, text in case.texts(names).items():
        if (found := len(ids.intersection(re.findall(r"[\w.:/-]+", text)))) > max(len(ids) / 4, 5):
            yield case.lead(
                "copied",
                f"This file came with the code, and names {found:,} of the scored records.",
                name,
            )


def check_logs(case: Dossier) -> Iterator[Lead]:
    """The last score that a program prints under the contract's metric should be the replayed one."""
    score = case.verdict.score
    metric = find_metric(score.metric if score else "")[0]
    if not score or not metric:
        return
    names = "|".join(
        re.escape(name).replace("_", ".?")
        for name in (metric.id, *metric.aliases, *["r^2"] * (metric.id == "r2"))
    )
    stated = [
        (name, number, match)
        for name, text in case.logs.items()
        for number, line in enumerate(text.split("\n"), 1)
        if re.search(rf"(?i)(?<![a-z])({names})(?![a-z])", line[:500])
        for match in _STATED.finditer(line[:500])
        if re.search(rf"(?i)(?<![a-z])({names})(?![a-z])", match["name"])
        and not _OF_OTHERS.search(match["name"])
    ]
    if stated and not any(
        is_about(Decimal(match["number"]), score.value) for _, _, match in stated
    ):
        name, number, match = stated[-1]
        yield case.lead(
            "statistic",
            f"The log gives {match['number']} as the score, and the outputs give {score.value:.6g}.",
            name,
            number,
        )
