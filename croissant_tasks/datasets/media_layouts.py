"""Finds each file's label and split in a folder of media.

Labels come from `metadata.csv` or `metadata.jsonl`, else from COCO's annotations, else from a `.txt`
beside each file, else from the folder that holds it. Splits come from folders with their usual names.
"""

from __future__ import annotations

import logging
import posixpath
from collections import defaultdict
from pathlib import Path
from unicodedata import normalize

from ..base.json_text import Json
from ..base.messages import first_few
from ..errors import InputError
from ..tables import json_lines
from ..tables.standards import coco
from .columns import read_table, read_text
from .layout import find_layout
from .media_sets import METADATA, is_coco
from .media_types import FILE, FORMATS, suffix_of
from .splits import SCORED, TRAINING

_BOX = ("category_id", "bbox", "area", "iscrowd")

_log = logging.getLogger("croissant_tasks")


def rows_of(folder: Path, names: list[str], media: list[str]) -> tuple[list[Json], bool]:
    """A row for each record, and whether its cells are the text of a CSV file."""
    tables = [name for name in names if posixpath.basename(name).lower() in METADATA]
    forms = {suffix_of(name) for name in tables}
    if len(forms) > 1:
        raise InputError(f"{folder} has both metadata.csv and metadata.jsonl. Keep one kind.")
    texts = {name[:-4]: name for name in names if name.lower().endswith(".txt")}
    if tables:
        rows = _from_metadata(folder, tables, media)
    elif annotations := list(filter(is_coco, names)):
        rows = _from_coco(folder, annotations, media)
    elif any(name.rpartition(".")[0] in texts for name in media):
        rows = [_with_text(folder, name, texts) for name in media]
    else:
        rows = _from_folders(folder, media)
    if left := sorted(set(media) - {row[FILE] for row in rows}):
        _log.warning("Files that no metadata names are left out: %s.", first_few(left, 3))
    splits = {row[FILE]: _split_of(row[FILE]) for row in rows}
    if len(set(splits.values())) > 1 and not any(k.lower() == "split" for r in rows for k in r):
        if outside := [name for name, split in splits.items() if not split]:
            raise InputError(
                f"{folder} has folders for its splits, but none of them holds "
                f"{first_few(outside, 3)}. Move or remove what is outside them."
            )
        rows = [row | {"split": splits[row[FILE]]} for row in rows]
    return rows, forms == {"csv"}


def _split_of(name: str) -> str | None:
    return next((p for p in name.lower().split("/")[:-1] if p in TRAINING + SCORED), None)


def _from_folders(folder: Path, media: list[str]) -> list[Json]:
    """The class is at the one depth, apart from the splits', at which folders' names differ."""
    paths = [
        [p for p in name.split("/")[:-1] if p.lower() not in TRAINING + SCORED] for name in media
    ]
    depths = range(max(map(len, paths)))
    varied = [at for at in depths if len({path[at] for path in paths if path[at:]}) > 1]
    if not varied:
        _log.warning(
            "%s has no labels. Give it a folder for each class, a metadata.csv with the column "
            '"file_name", or a .txt beside each file.',
            folder,
        )
        return [{FILE: name} for name in media]
    at = varied[0]
    if len(varied) > 1:
        example = next(name for name, path in zip(media, paths, strict=True) if path[varied[1] :])
        raise InputError(
            f"{folder}: either of two folders in {example} could be its class. Name the labels in "
            'a metadata.csv with the columns "file_name" and "label".'
        )
    rows = [
        {FILE: n, "label": p[at] if p[at:] else None} for n, p in zip(media, paths, strict=True)
    ]
    classes: dict[str, str] = {}
    for label in filter(None, (row["label"] for row in rows)):
        if (other := classes.setdefault(normalize("NFC", label).casefold(), label)) != label:
            raise InputError(f'{folder} has the classes "{other}" and "{label}". Spell it one way.')
    if bare := [str(row[FILE]) for row in rows if row["label"] is None]:
        _log.warning("Files outside a class's folder have no label: %s.", first_few(bare, 3))
    return rows


def _with_text(folder: Path, name: str, texts: dict[str, str]) -> Json:
    stem = name.rpartition(".")[0]
    if stem not in texts:
        raise InputError(f"{folder / name} has no {posixpath.basename(stem)}.txt, as others have.")
    try:
        text = (folder / texts[stem]).read_text("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(f"{folder / texts[stem]} is not UTF-8 text. Save it as UTF-8.")
    is_sound = FORMATS[suffix_of(name)].startswith("audio")
    return {FILE: name, "transcript" if is_sound else "text": text.strip()}


def _from_metadata(folder: Path, tables: list[str], media: list[str]) -> list[Json]:
    rows, known = [], {normalize("NFC", name): name for name in media}
    for table in tables:
        try:
            form = suffix_of(table)
            layout = find_layout(read_text(folder / table), ",", True) if form == "csv" else None
            columns = read_table(folder / table, form, layout=layout)
        except ValueError as error:
            raise InputError(f"{folder / table}: {error}") from None
        columns = {
            FILE if name.strip().lower() == FILE else name.strip(): cells
            for name, cells in columns.items()
            if not name.startswith("Unnamed: ")
        }
        if layout and layout.skip_rows:
            message = "%s: line %d is taken as the header, and those above as a title."
            _log.warning(message, folder / table, layout.skip_rows + 1)
        if FILE not in columns:
            raise InputError(
                f'{folder / table} needs the column "{FILE}", with each file\'s path from there. '
                f"It has: {first_few(list(columns), 10) or 'no columns'}."
            )
        for number, cells in enumerate(zip(*columns.values(), strict=True), 1):
            row = dict(zip(columns, cells, strict=True))
            if all(cell is None for cell in cells):
                continue
            written = str(row[FILE] or "").strip().replace("\\", "/")
            name = posixpath.normpath(posixpath.join(posixpath.dirname(table), written))
            if (found := known.get(normalize("NFC", name))) is None:
                raise InputError(
                    f'{folder / table}: record {number} names "{written}", which is no image, '
                    f"sound or video in {folder}."
                )
            rows.append(row | {FILE: found})
    if not rows:
        raise InputError(f"{folder / tables[0]} holds no records.")
    return rows


def _from_coco(folder: Path, files: list[str], media: list[str]) -> list[Json]:
    """An image is looked for beside its annotations, and then by the end of its path."""
    rows: dict[str, Json] = {}
    by_name = defaultdict(list)
    for name in media:
        by_name[posixpath.basename(name)].append(name)
    for file in files:
        try:
            images = _boxes(read_text(folder / file))
        except ValueError as error:
            raise InputError(f"{folder / file} is taken for COCO's annotations: {error}") from None
        for written, boxes in images:
            end = posixpath.normpath(written.replace("\\", "/"))
            alike = by_name[posixpath.basename(end)]
            beside = posixpath.normpath(posixpath.join(posixpath.dirname(file), end))
            found = (
                [beside] if beside in alike else [n for n in alike if f"/{n}".endswith(f"/{end}")]
            )
            if len(found) != 1:
                fault = f"may be {first_few(found, 3)}" if found else f"is no image in {folder}"
                raise InputError(f'{folder / file} names "{written}", which {fault}.')
            if found[0] in rows:
                raise InputError(f'{folder / file}: "{written}" already has annotations.')
            rows[found[0]] = {FILE: found[0], "objects": boxes}
    return list(rows.values())


def _boxes(text: str) -> list[tuple[str, list[Json]]]:
    """Each image's file and its boxes. Masks are left out, since they come in several shapes."""
    truths = coco.parse(text, "truth").columns("truth")
    files = {image["id"]: image.get(FILE) for image in json_lines.parse(text)["images"]}
    found = []
    for id, truth in zip(truths["id"], truths["truth"], strict=True):
        boxes = [{k: a[k] for k in _BOX if k in a} for a in truth["annotations"]]
        if not isinstance(files[id], str) or not all("bbox" in box for box in boxes):
            raise ValueError(f'image {id} needs a "{FILE}", and each annotation a "bbox".')
        found.append((files[id], boxes))
    return found
