"""What a reader of a verdict should know, although it does not change the verdict."""

from __future__ import annotations

from collections.abc import Iterator

from ...base.messages import agree, first_few, listing, plural
from ...cards.model.contract import Budget
from ...cards.model.run import EXTERNAL
from ...contracts.frozen import FrozenContract
from ..folder import unlisted_files
from ..record import Run
from .axes import shares_input_file
from .copies import files_with_labels, stored_predictions
from .gpu_names import is_gpu_model


def cautions(run: Run, contract: FrozenContract) -> Iterator[str]:
    if stored := stored_predictions(run, contract):
        yield (
            f"The code already has these predictions, in {stored}, so the run does not show that "
            "it computes them. Take them out of the code, and run again."
        )
    if run.engine != EXTERNAL and (leaks := files_with_labels(run, contract)):
        yield (
            f"The held-out labels are in {leaks[0]}, which an earlier version let the stages read. "
            "That is corrected now: run the contract again."
        )
    if shares_input_file(contract, run):
        yield (
            "An earlier version wrote two of this run's data scopes to one file, so its stages got "
            "the wrong records. That is corrected now: run the contract again."
        )
    online = [stage.name for stage in contract.stages if stage.network and run.engine != EXTERNAL]
    if online:
        yield f"What was fetched from the network is not pinned: {listing(online)} could use it."
    for model in run.system.models:
        if model.kind == "api":
            yield (
                f'The model "{model.name}" ({model.source}) is behind an API, so it is not pinned. '
                f"It was used on {run.started_at[:10]}."
            )
    yield from _about_gpus(run, contract.budget)
    if run.large_files:
        yield f"The run has only the hash of {first_few(list(run.large_files), 3)}, which is large."
    if strays := unlisted_files(run):
        yield (
            f"{plural(len(strays), 'file here is', 'files here are')} not part of the run, and "
            f"{agree(len(strays), 'was', 'were')} ignored, such as {strays[0]}."
        )
    if run.engine != EXTERNAL and contract.labels_note:
        yield contract.labels_note


def _about_gpus(run: Run, budget: Budget) -> Iterator[str]:
    counts = [record.gpus for record in run.stages if record.gpus is not None]
    if counts and budget.gpus and min(counts) < budget.gpus:
        yield (
            f"The budget has {plural(budget.gpus, 'GPU')}, but the runner found "
            f"{min(counts) or 'none'}."
        )
    used = sorted({name for record in run.stages for name in record.gpu_models})
    if wanted := budget.gpu_model:
        if others := [name for name in used if not is_gpu_model(wanted, name)]:
            yield f'The budget\'s time assumes the GPU "{wanted}", but the run had {listing(others)}.'
        elif any(counts) and not used:
            yield f'The budget\'s time assumes the GPU "{wanted}". Which one the run had is not known.'
