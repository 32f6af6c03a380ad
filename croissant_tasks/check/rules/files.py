"""What a card says about files on disk, about datasets and about its own hash."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

from ...base.messages import quote
from ...base.paths import is_local
from ...cards.card import Card
from ...cards.discovery import RUN_FILE
from ...cards.node import Node
from ...cards.resolver import linked_path
from ...jsonld.context import iri_of
from ...jsonld.graph import Literal
from ...jsonld.source import Place
from ..findings import Finding, Severity, finding


def check_files(card: Card, missing: Severity) -> Iterator[Finding]:
    """`missing` is how bad an absent file is: cards are often checked away from their data."""
    # A run keeps a copy of its contract, whose paths count from where the original lies.
    if card.path is None or (card.path.name != RUN_FILE and _beside_run(card)):
        return
    for node in _having(card, "contentUrl"):
        if not node.has("cr:containedIn") and not node.has("containedIn"):
            yield from _check_location(node, "contentUrl", card.folder, missing)
    for node in _having(card, "codeRepository"):
        if node.has("command") or node.has("files"):
            yield from _check_code(node, missing)
    for node in _having(card, "dataset"):
        dataset = node.node("dataset")
        if dataset and (path := linked_path(dataset)) and os.path.isfile(path):
            for file in node.nodes("files"):
                yield from _check_location(file, "path", path.parent, missing)
    for node in card.nodes("Artifact", "Run"):
        for key in ("codebase", "environment", "launcher", "guide", "files"):
            for file in node.nodes(key):
                yield from _check_location(file, "path", card.folder, "error")
    for node in card.nodes("Artifact"):
        yield from _unlisted_code(node)


def _unlisted_code(artifact: Node) -> Iterator[Finding]:
    """A file that was added to the codebase would run with it."""
    from ...contracts.code import code_files

    listed = {file.text("path") or "" for file in artifact.nodes("codebase")}
    for top in sorted({name.partition("/")[0] for name in listed if "/" in name} - {"", ".."}):
        for name in sorted(code_files(artifact.card.folder / top)):
            if f"{top}/{name}" not in listed:
                message = f"{quote(f'{top}/{name}')} has been added since the hashes were recorded."
                yield finding(
                    artifact.card.source, artifact.place("codebase"), "error", "wrong-hash", message
                )


def _having(card: Card, key: str) -> list[Node]:
    return [Node(card, subject) for subject in card.graph.subjects(iri_of(key))]


def _beside_run(card: Card) -> bool:
    return card.kind == "contract" and (card.folder / RUN_FILE).exists()


def _check_code(node: Node, missing: Severity) -> Iterator[Finding]:
    location = node.text("codeRepository") or ""
    absent = list(_check_location(node, "codeRepository", node.card.folder, missing))
    yield from absent
    if is_local(location) and not absent:
        script = " ".join(node.texts("command")).split()[1:2]
        is_script = (
            script and script[0].endswith((".py", ".sh", ".R", ".jl")) and not node.has("revision")
        )
        if (
            is_script
            and not node.has("files")
            and not os.path.exists(node.card.folder / location / script[0])
        ):
            message = f"The command's {quote(script[0])} is not in {quote(location)}."
            yield finding(
                node.card.source, node.place("command"), "warning", "missing-file", message
            )
        for file in node.nodes("files"):
            yield from _check_location(file, "path", node.card.folder / location, missing)


def _check_location(node: Node, key: str, folder: Path, missing: Severity) -> Iterator[Finding]:
    from ...base.digests import file_hash

    source, written = node.card.source, node.text(key)
    if not written or not is_local(written) or written.startswith("TODO"):
        return
    place = node.place(key, Literal(written))
    path = folder / written
    if Path(written).is_absolute():
        message = f"{quote(written)} exists on one machine at most. Give its path from the card."
        yield finding(source, place, missing, "bad-path", message)
    elif not os.path.exists(path):
        message = f"{quote(written)} does not exist. Paths count from {quote(str(folder))}."
        yield finding(source, place, missing, "missing-file", message)
    elif (pin := node.text("sha256")) and re.fullmatch("[0-9a-fA-F]{64}", pin) and path.is_file():
        if not os.access(path, os.R_OK):
            yield finding(
                source, place, missing, "missing-file", f"{quote(written)} cannot be read."
            )
        elif file_hash(path) != pin.lower():
            message = (
                f"{quote(written)} has changed since this hash was recorded. "
                "Restore the file, or record the new one on purpose."
            )
            yield finding(
                source, node.place("sha256", Literal(pin)), "error", "wrong-hash", message
            )


def check_own_hash(card: Card) -> Iterator[Finding]:
    recorded = card.root.text("contentHash") if card.kind in ("contract", "run") else None
    if recorded and recorded != card.hash:
        message = f"This {card.kind} has changed since it was sealed."
        if card.kind == "contract":
            message += ' Undo the change, or make it a new contract with "ct freeze --amend".'
        place = card.root.place("contentHash", Literal(recorded))
        yield finding(card.source, place, "error", "wrong-hash", message)


def check_datasets(card: Card) -> Iterator[Finding]:
    for node in dict.fromkeys(_having(card, "cr:recordSet") + _having(card, "dct:conformsTo")):
        if node.is_a("Dataset") and not node.is_a("InputSpec", "OutputSpec"):
            yield from _validated(node)
    if card.kind == "dataset" and not (
        card.root.has("cr:recordSet") or card.root.has("dct:conformsTo")
    ):
        message = (
            'This Dataset has no "conformsTo" or "recordSet", so it is not a Croissant dataset, '
            "and the file holds no card."
        )
        yield finding(card.source, Place(), "error", "empty-card", message)


def _validated(dataset: Node) -> Iterator[Finding]:
    from ...datasets.dataset import validate

    errors, warnings = validate(dataset)
    severities: tuple[tuple[Severity, list[str]], ...] = (("error", errors), ("info", warnings))
    for severity, messages in severities:
        for message in messages:
            text = "mlcroissant: " + " ".join(message.split())
            yield finding(
                dataset.card.source, _named_in(dataset, message), severity, "dataset", text
            )


def _named_in(dataset: Node, message: str) -> Place:
    """mlcroissant gives no line, but starts with a trail such as [Metadata(x) > Field(a/b)]."""
    trail = re.findall(r"\w+\(([^()]*)\)", message.partition("]")[0])
    # A node without a name is empty in the trail, but the message may give its id.
    for name in [*trail[:0:-1], *re.findall(r"[\w./-]+/[\w.-]*\w", message)]:
        for site in dataset.card.sites:
            if len(site.data) > 1 and name in (site.data.get("@id"), site.data.get("name")):
                return Place(site.pointer)
    return dataset.place()
