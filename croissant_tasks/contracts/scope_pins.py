"""Pins a contract's data scopes: where each one's dataset is, and the hashes of its files and records."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from ..base.json_text import Json
from ..cards.model.evaluator import Evaluator
from ..cards.model.task import MEDIA_AS_FILES, MEDIA_DECODED, DataScope
from ..cards.node import Node
from ..cards.resolver import Resolver
from ..datasets.distribution import is_inside
from ..datasets.lines import record_line
from ..datasets.record_hashes import pin_records
from ..datasets.scope import ScopeReader
from .resolve import DraftContract
from .secret_truth import has_secret_truth

# Past this many files, a FileSet is pinned by its "treeHash" alone.
_MAX_LISTED = 100


class ScopePins:
    """`folder` is where the frozen contract will be saved."""

    def __init__(self, draft: DraftContract, resolver: Resolver, folder: Path) -> None:
        self._draft, self._resolver, self._folder = draft, resolver, folder
        # The media and labels of the scopes pinned so far, which are no part of any code.
        self.media: list[Path] = []

    def pinned(self, node: Node, written: Json, evaluator: Evaluator | None) -> Json:
        """`written` is the scope's own JSON. `evaluator` is None for training data."""
        reader = ScopeReader(DataScope.read(node), self._resolver, evaluator)
        marks = self._media_marks(reader)
        secret = {"heldOut": True} if evaluator and has_secret_truth(self._draft.card) else {}
        if marks:
            held_out = (marks | secret).get("heldOut", reader.scope.held_out)
            reader.scope = replace(reader.scope, schema_version=MEDIA_AS_FILES, held_out=held_out)
        local = reader.dataset.local_sets
        local.require(reader.scope)
        pins, data = pin_records(reader), written | marks | secret
        # A scope that was pinned without its FileSets' files stays so.
        if (reader.scope.tree_hash or not reader.scope.records_hash) and local.hashes:
            data["treeHash"] = local.kept_listing().name
            if len(local.hashes) <= _MAX_LISTED:
                inside = {n: digest for n, digest in local.hashes.items() if is_inside(n)}
                pins = replace(pins, files=pins.files | dict(sorted(inside.items())))
        self.media += local.with_labels() if marks else []
        data = self._with_link(data, node, reader.dataset.node)
        return {"name": reader.scope.name, **data, **pins.to_card(is_scored=bool(evaluator))}

    def require_apart(self, scored: DataScope, training: DataScope) -> None:
        """Raises if they share records. The checker does that where the card alone shows it.

        Here the records are compared, if the two are picked from one dataset in different ways.
        """
        ways = {scope.split and (scope.split_field or "split") for scope in (scored, training)}
        if len(ways) == 1:
            return
        # Without an evaluator records are numbered, so twins in the data are told apart.
        ours, theirs = (ScopeReader(scope, self._resolver, None) for scope in (scored, training))
        is_one_dataset = ours.dataset.card.source.data == theirs.dataset.card.source.data
        if not is_one_dataset or ours.record_sets != theirs.record_sets:
            return
        lines = set(map(record_line, ours.records()))
        if shared := sum(record_line(record) in lines for record in theirs.records()):
            message = (
                f"These training records include {shared:,} of the scored ones, which leaks their "
                'truth. Use another "split" or "rows", or set "heldOut": false if this is intended.'
            )
            raise training.error(message, "rows", "training-overlap")

    def _with_link(self, data: Json, node: Node, dataset: Node) -> Json:
        """Names the dataset by its id if the catalog has it, and otherwise by its path."""
        # Another dataset may have the same id, so the id is used only if it leads to this one.
        in_catalog = self._resolver.find(dataset.iri) if dataset.iri else None
        data.pop("datasetId", None)
        if in_catalog and in_catalog.source.data == dataset.card.source.data:
            data["dataset"] = dataset.iri
        elif dataset.card.path and dataset == dataset.card.root:
            data["dataset"] = quote(
                Path(os.path.relpath(dataset.card.path, self._folder)).as_posix()
            )
            if own_id := dataset.iri or dataset.text("url"):
                data["datasetId"] = own_id
        else:
            message = "Keep the dataset in a Croissant file of its own, and give that file's path."
            raise node.error(message, "dataset")
        return data

    def _media_marks(self, reader: ScopeReader) -> Json:
        """What tells every later reader that the records refer to media, and hide their names."""
        scope, dataset = reader.scope, reader.dataset
        if scope.schema_version not in (None, MEDIA_DECODED, MEDIA_AS_FILES):
            message = f'"schemaVersion" is "{MEDIA_DECODED}" or "{MEDIA_AS_FILES}" in this version.'
            raise scope.error(message, "schemaVersion")
        if dataset.decodes or not any(map(dataset.media_fields, reader.record_sets)):
            return {}
        is_trained = self._draft.owner("trainingData").has("trainingData")
        is_implied = reader.evaluator and scope.held_out is None and is_trained
        # Outputs that were made elsewhere name the records as the dataset does.
        hides = is_implied and not self._draft.node.has("accepts")
        return {"schemaVersion": MEDIA_AS_FILES} | ({"heldOut": True} if hides else {})
