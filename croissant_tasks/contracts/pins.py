"""Turns a draft into a frozen contract, in memory.

It copies in the inherited parts, adds the hashes of the data and code, and records the hash of
the whole card.
"""

from __future__ import annotations

import copy
import logging
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..base.digests import file_hash, file_list, tree_hash
from ..base.format_version import FORMAT_VERSION
from ..base.json_text import Json, Number
from ..base.paths import is_local
from ..cards.card import Card
from ..cards.edit import editable, sealed
from ..cards.model.contract import PublishedOutputs
from ..cards.model.evaluator import Evaluator
from ..cards.model.models import local_models, models_of
from ..cards.model.solution import Implementation
from ..cards.model.task import DataScope
from ..cards.node import Node
from ..cards.plain_copy import plain_copy
from ..cards.resolver import Resolver
from ..jsonld.namespaces import CONTEXT_URL
from .code import code_pins
from .frozen import FrozenContract
from .git import differs_from, tracked_files
from .metric_versions import code_version, other_metrics, with_metric_version
from .models import pinned_model
from .outputs import published_file
from .plan import DEFAULT_PREDICTIONS, DEFAULT_STAGE
from .resolve import DraftContract, derived_id, require_runnable, subtasks
from .scope_pins import ScopePins
from .secret_truth import has_secret_truth, owners_hash, with_salt

# Past this many files, code in git is pinned by its commit and one hash alone.
_MAX_LISTED = 1_000


def pinned(
    card: Card, resolver: Resolver, path: Path | None = None, subtask: str | None = None
) -> Card:
    """The frozen form of a contract, problem or subtask, with its paths relative to `path`."""
    require_runnable(card)
    if owners_hash(card):
        raise card.error(
            "This is a competition, and only its owner has the truth. Make your predictions in any "
            'way, and pack them with "ct submit".'
        )
    parts = subtasks(card)
    if subtask and subtask not in parts:
        raise card.error(
            f'There is no subtask "{subtask}" to run. It has: {", ".join(parts) or "none"}.'
        )
    return _Freezer(parts[subtask] if subtask else card.root, resolver, path or card.path).freeze()


class _Freezer:
    def __init__(self, root: Node, resolver: Resolver, path: Path | None) -> None:
        self.root, self.resolver, self.path = root, resolver, path
        self.folder = path.parent if path else Path()
        self.draft, card = DraftContract(root, resolver.resolve), root.card
        self.scopes = ScopePins(self.draft, resolver, self.folder)
        if card.kind == "problem":
            self.task = card.root
            self.data: Json = {"@context": CONTEXT_URL, "@type": "Contract", "name": root.label}
            self.data["@id"] = derived_id(root)
        else:
            self.task = self._follow(card.root, "task") or card.root
            self.data = editable(card)

    def freeze(self) -> Card:
        data = self.data
        solution = self._follow(self.root, "solution", required=not self.root.has("implementation"))
        is_found = self.task != self.root or self.root.is_a("TaskProblem")
        data["task"] = (is_found and self.task.iri) or data.get("task")
        if solution and solution.iri:
            data["solution"] = solution.iri
        evaluator = self._pin_evaluator()
        self._pin_data(evaluator)
        for key in ("output", "budget", "protocol", "prompting", "stages", "license"):
            if not self.root.has(key) or self.root.is_a("TaskProblem"):
                if (value := self._inherited(key)) is not None:
                    data[key] = value
            elif key == "output" and (output := self._follow(self.root, key)):
                data[key] = plain_copy(output)
        owner = solution if solution and not self.root.has("implementation") else self.root
        code = self._follow(owner, "implementation")
        if code and self.root.has("accepts") and not (code.has("command") or owner.has("stages")):
            # It only names the system whose outputs these are.
            data.pop("implementation", None)
        elif code and not code.is_a("ImplementationSpec"):
            data["implementation"] = self._pinned_code(code)
            if owner != self.root and owner.has("models"):
                data["implementation"]["models"] = self._pinned_models(owner)
        if self.root.has("models"):
            data["models"] = self._pinned_models(self.root)
        if outputs := self.root.nodes("outputs"):
            data["outputs"] = list(map(self._pinned_outputs, outputs))
        self._pin_stages(owner)
        self._keep_digits()
        for key in ("reproduces", "amends"):
            if earlier := self._follow(self.root, key, required=False):
                data[key] = earlier.iri
        data = with_salt(data) if has_secret_truth(self.root.card) else data
        return sealed({**data, "formatVersion": FORMAT_VERSION}, self.path)

    def _follow(self, owner: Node, key: str, required: bool = True) -> Node | None:
        written, found = owner.node(key), self.draft.follow(owner, key)
        # A contract that states its data and evaluator does not need its task's card.
        dispensable = key == "task" and owner.has("dataScope") and owner.has("evaluator")
        if written and not found and required and not dispensable:
            message = f'"{written.written_id}" was not found beside this card or in the catalog.'
            raise owner.error(message, key, "dangling-reference")
        return found

    def _owner(self, key: str) -> Node:
        """The node that states a part that every frozen contract needs."""
        owner = self.draft.owner(key)
        if not owner.has(key):
            raise owner.error(f'Add "{key}" to this card or to its task.', code="missing-property")
        if owner.node(key) is None:
            raise owner.error(f'"{key}" must be an object.', key, "wrong-type")
        return owner

    def _inherited(self, key: str) -> Any:
        owner = self.draft.owner(key)
        if key in ("protocol", "prompting"):
            return owner.mapping(key) or None
        parts = [plain_copy(node) for node in owner.nodes(key) if node.described]
        if key == "stages":
            return parts or None
        return (parts[0] if len(parts) == 1 else parts) or owner.text(key)

    def _path_from_here(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.folder)).as_posix()

    def _pin_evaluator(self) -> Evaluator:
        node = self._follow(self._owner("evaluator"), "evaluator")
        assert node is not None
        data, evaluator = _in_order(node), Evaluator.read(node)
        if node.iri:
            data["isBasedOn"] = node.iri
        if node.has("models"):
            data["models"] = self._pinned_models(node)
        if evaluator.other_metrics:
            data |= {"metric": evaluator.metric, "otherMetrics": other_metrics(node, evaluator)}
        if evaluator.harness:
            data["version"] = "1"
        elif code := self._follow(node, "implementation"):
            data["implementation"] = self._pinned_code(code)
            pins = data["implementation"]
            data.setdefault("version", pins.get("revision") or code_version(pins["files"]))
        else:
            data = with_metric_version(data, node, evaluator)
        self.data["evaluator"] = data | {"schemaVersion": "2"}
        return evaluator

    def _pin_data(self, evaluator: Evaluator) -> None:
        owner = self._owner("dataScope")
        scope = DataScope.read(owner.nodes("dataScope")[0])
        evaluator = scope.by_fold(evaluator)
        if scope.has_folds:
            self.data["evaluator"]["groupField"] = evaluator.group_field
        self.data["dataScope"] = self.scopes.pinned(scope.node, _in_order(scope.node), evaluator)
        # Folds bring their own training data, in place of the task's.
        trainer = self.root if scope.has_folds else self.draft.owner("trainingData")
        scopes = [
            self.scopes.pinned(node, _in_order(node), None)
            for node in trainer.nodes("trainingData")
        ]
        if scopes and scope.held_out is not False:
            for node in trainer.nodes("trainingData"):
                self.scopes.require_apart(scope, DataScope.read(node))
        if scopes:
            self.data["trainingData"] = scopes
        names = [self.data["dataScope"]["name"], *(scope["name"] for scope in scopes)]
        if len({name.casefold() for name in names}) < len(names):
            message = 'Two data scopes have the same name. Give each a "name" of its own.'
            raise trainer.error(message, "trainingData")

    def _pinned_code(self, node: Node) -> Json:
        declared = Implementation.read(node)
        weights = (*declared.weights, *local_models(self.root, "models"), *self.scopes.media)
        code = code_pins(replace(declared, weights=weights))
        data, location = _in_order(node), node.text("codeRepository") or ""
        if node.has("models"):
            data["models"] = self._pinned_models(node)
        if is_local(location):
            data["codeRepository"] = self._path_from_here(node.card.folder / location)
        if code.commit and declared.revision and self.root.has("amends") and is_local(location):
            _warn_if_changed(node.card.folder / location, code.commit)
        if code.commit:
            data |= {"revision": code.commit, "treeHash": tree_hash(code.files)}
        # With a list of its files, a local repository can also be run from a copy without history.
        if not code.commit or (is_local(location) and len(code.files) <= _MAX_LISTED):
            data["files"] = file_list(code.files)
        return data

    def _pinned_models(self, owner: Node) -> list[Json]:
        pinned = []
        for model in map(pinned_model, models_of(owner)):
            data = _in_order(model.node) | model.to_card()
            if model.local_path:
                slash = "/" * model.source.endswith("/")
                data["source"] = self._path_from_here(model.local_path) + slash
            pinned.append(data)
        return pinned

    def _pinned_outputs(self, node: Node) -> Json:
        pin, data = PublishedOutputs.read(node), _in_order(node)
        if is_local(pin.source):
            data["source"] = self._path_from_here(node.card.folder / pin.source)
        elif pin.sha256:
            return data
        return data | {"sha256": file_hash(published_file(pin))}

    def _pin_stages(self, owner: Node) -> None:
        """The contract lists the stages and their files. Its solution gives their commands."""
        written = self.data.get("stages") or [_in_order(stage) for stage in owner.nodes("stages")]
        stages: Any = copy.deepcopy(written or [{"name": DEFAULT_STAGE}])
        stages = stages if isinstance(stages, list) else [stages]
        if not any(stage.get("delivers") for stage in stages):
            stages[-1]["delivers"] = DEFAULT_PREDICTIONS
        commands = {stage.label: stage.texts("command") for stage in owner.nodes("stages")}
        for stage in stages:
            if command := commands.get(stage.get("name")):
                stage["command"] = list(command)
        self.data["stages"] = stages

    def _keep_digits(self) -> None:
        """Many JSON tools turn 14.0 into 14, so a score that ends in a zero is kept as text."""
        references: Any = self.data.get("referenceScore")
        for reference in references if isinstance(references, list) else [references]:
            value = reference.get("value") if isinstance(reference, dict) else None
            if isinstance(value, Number) and (
                value.text.endswith("0") or value.text != repr(float(value))
            ):
                reference["value"] = value.text


def _warn_if_changed(folder: Path, commit: str) -> None:
    """An amendment keeps the earlier contract's commit, which its author may not expect."""
    if tracked_files(folder) and differs_from(folder, commit):
        message = (
            '%s has changed since commit %s, which the contract still pins. Remove "revision" and '
            "amend again to pin the code as it is now."
        )
        logging.getLogger("croissant_tasks").warning(message, folder, commit[:12])


def _in_order(node: Node) -> Json:
    """A plain copy with the keys in the order in which the author wrote them."""
    data = plain_copy(node)
    written = [key for site in node.card.sites_of(node.id) for key in site.data if key in data]
    return {key: data[key] for key in dict.fromkeys([*written, *data])}


def frozen_contract(card: Card, resolver: Resolver, subtask: str | None = None) -> FrozenContract:
    """Pins a draft as it is now, so that every run has a fixed contract to be judged by."""
    is_ready = card.is_frozen and not subtask
    return FrozenContract.of(card if is_ready else pinned(card, resolver, subtask=subtask))
