"""Croissant datasets, validated and read through mlcroissant."""

from __future__ import annotations

import base64
import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from ..base.paths import host_of
from ..cards.card import Card
from ..cards.node import Node
from ..errors import InputError
from ..jsonld.context import inlined
from ..jsonld.namespaces import CR, SC
from ..jsonld.source import value_at
from .globs import names_in, selects

Record = dict[str, Any]


def is_croissant(node: Node) -> bool:
    """Whether the node describes a dataset in Croissant, rather than only mentioning one."""
    return node.is_a("Dataset") and (node.has("dct:conformsTo") or node.has("cr:recordSet"))


def local_files(dataset: Node) -> dict[str, Node]:
    """The dataset's local files, by their paths relative to its card. Archive members are left out."""
    return {
        url: file
        for file in dataset.nodes("distribution")
        if (url := file.text("contentUrl")) and ":" not in url
        if not (file.has("cr:containedIn") or file.has("sc:containedIn"))
    }


def is_inside(written: str) -> bool:
    return ".." not in Path(written).parts and not Path(written).is_absolute()


def local_path(card: Card, written: str) -> Path:
    path = card.folder / written
    return path if path.exists() else card.folder / unquote(written)


def files_on_disk(dataset: Node) -> list[Path]:
    """The Croissant file and its local data. A folder stands for the files that are taken from it."""
    card = dataset.card
    places = {file.id: local_path(card, name) for name, file in local_files(dataset).items()}
    found = [host_of(card.path) or card.path] if card.path else []
    whole = dict(places)
    for file in dataset.nodes("distribution"):
        links = file.nodes("cr:containedIn") + file.nodes("sc:containedIn")
        holders = [(link.node("cr:fileObject") or link).id for link in links]
        folders = [places[id] for id in holders if id in places and places[id].is_dir()]
        whole = {id: path for id, path in whole.items() if id not in holders or path not in folders}
        if includes := file.texts("cr:includes"):
            excludes = file.texts("cr:excludes")
            for folder in folders if holders else [card.folder]:
                found += [folder / n for n in names_in(folder) if selects(n, includes, excludes)]
        elif name := file.text("contentUrl"):
            found += [folder / form for folder in folders for form in (name, unquote(name))]
    for path in whole.values():
        found += [path, *(path / name for name in names_in(path))]
    return sorted({path.resolve() for path in found if path.is_file()})


@contextmanager
def _quietly() -> Iterator[None]:
    """mlcroissant logs the warnings that we report ourselves."""
    logger = logging.getLogger("absl")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)


def _document(dataset: Node) -> dict[str, Any]:
    """The dataset's JSON with one inline context, which is all that mlcroissant reads."""
    card = dataset.card
    site = max(card.sites_of(dataset.id), key=lambda found: len(found.data))
    data = value_at(card.to_dict(inline=True), site.pointer)
    context = inlined(site.data.get("@context"))
    if not isinstance(context, dict):
        context = {**site.context.definitions, "@vocab": site.context.vocab or SC}
    # mlcroissant 1.1 fails on a context with no default language.
    return {**data, "@context": {"@language": "en", **context}}


def _load(dataset: Node) -> tuple[Any, list[str], list[str]]:
    import mlcroissant as mlc
    from etils import epath

    context = mlc.Context(folder=epath.Path(dataset.card.folder.resolve()))
    loaded, crash = None, []
    with _quietly():
        try:
            metadata = mlc.Metadata.from_json(ctx=context, json_=_document(dataset))
            loaded = mlc.Dataset.from_metadata(metadata)
        except Exception as error:  # mlcroissant raises many kinds on a malformed file.
            crash = [f"{type(error).__name__}: {error}"]
    errors = sorted(context.issues.errors) or crash
    return loaded, errors, sorted(context.issues.warnings)


def validate_card(card: Card) -> list[str]:
    """mlcroissant's errors in a Croissant file."""
    return validate(card.root)[0]


def validate(dataset: Node) -> tuple[list[str], list[str]]:
    """mlcroissant's errors and warnings. Reads no data file."""
    return _load(dataset)[1:]


class Dataset:
    """A valid dataset whose records come as plain JSON values under short field names."""

    def __init__(self, node: Node) -> None:
        from .mlcroissant_adapter import make_exact

        self.node, self.card = node, node.card
        self._dataset, errors, _ = _load(node)
        if errors:
            raise node.error(f"This is not a valid Croissant dataset: {errors[0]}")
        self.record_sets = {found.uuid: found for found in self._dataset.metadata.record_sets}
        make_exact(self._dataset)

    def fields(self, record_set: str) -> dict[str, Any]:
        """mlcroissant's fields by the names that records use."""
        return {_short(f.uuid, record_set): f for f in self.record_sets[record_set].fields}

    def records(self, record_set: str) -> Iterator[Record]:
        own = self.record_sets[record_set]
        # pandas would make floats of the whole numbers in a row that has a float.
        is_inline = own.data and not any(field.source for field in own.fields)
        inline = ({field.uuid: None for field in own.fields} | row for row in own.data or ())
        try:
            with _quietly():
                for record in inline if is_inline else self._dataset.records(record_set):
                    yield {_short(key, record_set): _plain(value) for key, value in record.items()}
        except Exception as error:  # mlcroissant wraps whatever a reader or a download raised.
            cause: BaseException = error
            while cause.__cause__:
                cause = cause.__cause__
            reason = (str(cause).strip() or repr(cause)).splitlines()[0]
            message = f'the records of "{record_set}" cannot be read: {reason}'
            raise InputError(f"{self.card.source.path}: {message}") from error


def _short(field_id: str, record_set: str) -> str:
    return field_id.removeprefix(record_set + "/")


def _plain(value: Any) -> Any:
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return "data:application/octet-stream;base64," + base64.b64encode(value).decode()
    if isinstance(value, dict):
        return {key.rpartition("/")[2]: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if hasattr(value, "isoformat"):
        return value.isoformat()
    if hasattr(value, "getpixel"):
        # Pixels rather than an encoded file, whose bytes would differ between library versions.
        pixels = base64.b64encode(value.tobytes()).decode()
        return {"mode": value.mode, "size": list(value.size), "pixels": pixels}
    raise TypeError(f"a value of type {type(value).__name__} cannot be handed to a stage")


def field_type(field: Any) -> str:
    """A field's type as an output schema names it."""
    types = [str(found) for found in field.data_types or ()]
    for name in ("Text", "Integer", "Float", "Boolean"):
        if SC + name in types:
            return name
    if CR + "BoundingBox" in types:
        return "BoundingBox"
    return {int: "Integer", float: "Float", bool: "Boolean"}.get(field.data_type, "Text")
