"""Writes the folder that a competition's owner publishes: its contract and task, and the inputs."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import orjson

from ..base import resources
from ..base.digests import file_hash
from ..base.files import Files, require_empty, write_files
from ..base.json_text import Json, dumps
from ..base.jsonable import without_empty
from ..base.messages import agree, listing, plural
from ..base.paths import is_local
from ..cards.card import Card
from ..cards.inline_records import inline_records
from ..cards.resolver import Resolver
from ..contracts.frozen import FrozenContract
from ..contracts.hidden_reference import hidden
from ..contracts.secret_truth import inputs_id, owners_hash, public_task
from ..datasets import giveaways
from ..datasets.from_table import dataset_card
from ..datasets.media_store import MEDIA
from ..datasets.mlcroissant_adapter import croissant_context
from ..datasets.scope import about_dataset
from ..errors import InputError
from ..runs.execution.media import StageMedia
from ..runs.execution.prepare import write_records
from ..runs.record import CONTRACT, TRUTH, input_files


@contextmanager
def publishing(card: Card, resolver: Resolver, out: Path) -> Iterator[tuple[Card, list[str]]]:
    """Gives the entrants' contract and notes for the owner, and writes `out` on leaving.

    Raises first if the inputs give the labels away, so that nothing is written.
    """
    contract, public = FrozenContract.of(card), hidden(card, out / CONTRACT)
    earlier = Resolver().read(out / CONTRACT) if (out / CONTRACT).is_file() else None
    if not earlier or owners_hash(earlier) != card.hash:
        require_empty(out, "Name a new folder with --out. All of it is to be published.")
    with tempfile.TemporaryDirectory(prefix="ct-inputs-") as scratch:
        write_records(contract, resolver, Path(scratch))
        inputs = {name: Path(scratch, name) for name in input_files(contract)}
        notes = list(_review(contract, resolver, list(inputs.values()), Path(scratch, TRUTH)))
        files: Files = {
            CONTRACT: public.source.text.encode(),
            "task.jsonld": public_task(card, resolver).source.text.encode(),
            "dataset.json": dumps(_dataset(contract, resolver, inputs)).encode(),
            **inputs,
        }
        media = StageMedia.of(contract, inputs.values())
        if media.folder:
            # Copied in the order of their hashes, so that their times tell nothing.
            files |= {f"{MEDIA}/{name}": media.folder / name for name in sorted(media.names)}
        yield public, notes
        write_files(files, out)


def _dataset(contract: FrozenContract, resolver: Resolver, inputs: dict[str, Path]) -> Json:
    form = {"@type": "cr:FileObject", "encodingFormat": "application/jsonlines"}
    return without_empty(
        {
            "@context": croissant_context(),
            "@id": inputs_id(contract.card),
            "@type": "sc:Dataset",
            "conformsTo": "http://mlcommons.org/croissant/1.0",
            "name": f"Inputs of {contract.card.label}",
            "license": about_dataset(contract.data_scope, resolver).license,
            "distribution": [
                {**form, "@id": name, "contentUrl": name, "sha256": file_hash(path)}
                for name, path in inputs.items()
            ],
            "recordSet": [found for name in inputs for found in _record_set(name, inputs[name])],
        }
    )


def _record_set(name: str, path: Path) -> list[Json]:
    """Nothing if the records are too irregular to describe. Their file is listed all the same."""
    try:
        (described,) = dataset_card(path, path.parent)["recordSet"]
    except InputError:
        return []
    own = described["@id"]

    def renamed(part: Any) -> Any:
        if isinstance(part, list):
            return list(map(renamed, part))
        if not isinstance(part, dict):
            return part
        new = {"@id": path.stem + part["@id"].removeprefix(own)} if "@id" in part else {}
        new |= {"fileObject": {"@id": name}} if "fileObject" in part else {}
        return {key: renamed(value) for key, value in part.items()} | new

    return [renamed(described)]


def _records(path: Path) -> list[Json]:
    return list(map(orjson.loads, path.read_bytes().splitlines()))


def _review(
    contract: FrozenContract, resolver: Resolver, inputs: list[Path], truth: Path
) -> Iterator[str]:
    """Raises if the labels can be read from the inputs. Yields what the owner should weigh."""
    scope, evaluator, error = contract.data_scope, contract.evaluator, contract.card.error
    name, scored = evaluator.truth_field or "", _records(inputs[0])
    labels = [record[name] for record in _records(truth)]
    if copies := list(giveaways.copied_labels(scored, labels)):
        raise error(
            f"The labels can be read from {listing(copies)}, which entrants would get. Take that "
            "out of the dataset's record set."
        )
    # The records of media are numbered anew, and a nested truth leaves part of its field behind.
    ignored = {name.partition(".")[0], *[evaluator.key] * scope.has_media}
    naming = {evaluator.key, scope.split_field or "split"}
    for training, path in zip(contract.training_data, inputs[1:], strict=True):
        given = _records(path)
        shared = giveaways.count_among(scored, given, ignored)
        said = (
            f'{shared:,} of the scored records {agree(shared, "is", "are")} in "{training.name}" '
            f"too, with {agree(shared, 'its label', 'their labels')}."
        )
        if shared == len(scored) or (shared and not scope.has_media):
            raise error(f'{said} Give "trainingData" a split of its own.')
        if shared:
            yield said
        elif twins := giveaways.count_twins(scored, given, ignored | naming):
            yield (
                f'"{training.name}" has {plural(twins, "scored record")} under another id, with a '
                "label. Remove them, unless records are alike by chance."
            )
    fields = listing(dict.fromkeys(field for record in scored for field in record))
    yield f'Entrants get {fields} of the {plural(len(scored), "scored record")}, and not "{name}".'
    yield f'Their predictions name each record by its "{evaluator.key}".'
    if giveaways.is_sorted_by_class(labels):
        yield "The records are sorted by class, so THEIR ORDER GIVES THE LABELS AWAY. Shuffle them."
    elif giveaways.are_numbered_by_class([record.get(evaluator.key) for record in scored], labels):
        yield "The ids were given class by class, so THEY GIVE THE LABELS AWAY. Number them at random."
    if len(scored) < giveaways.FEW_RECORDS:
        yield "With so few records, a handful of scores gives the labels away."
    dataset = about_dataset(scope, resolver).card
    is_bundled = dataset.folder.resolve().is_relative_to(resources.CATALOG)
    is_own = any(map(is_local, scope.files)) or scope.tree_hash or inline_records(dataset)
    if is_bundled or not is_own:
        yield "The dataset is bundled or has an address. Whoever can get it has the labels."
