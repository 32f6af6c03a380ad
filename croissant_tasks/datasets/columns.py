"""Takes the values that fields extract from one file, as they are stored there.

A problem is raised as a `ValueError`.
"""

from __future__ import annotations

import gzip
import io
import json
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import IO, Any

from ..tables import json_lines
from . import json_paths
from .arff import read_arff
from .files import File, is_gzip
from .layout import Layout
from .leaves import Leaf
from .values import library

Columns = dict[str, list[Any]]
MAX_BYTES = 4 * 2**30
DELIMITERS = {"csv": ",", "tsv": "\t"}

# Each form of table, and how an encodingFormat or a file's suffix may spell it.
_FORMS = {
    "csv": r"csv|comma-separated-values",
    "tsv": r"tsv|tab|tab-separated-values",
    "jsonl": r"jsonl|json-?lines|json-l|ndjson|ldjson",
    "json": r"json|geo\+json|ld\+json",
    "parquet": r"parquet|apache\.parquet|pq",
    "arff": r"arff|arff\.html|arff_stable",
}
# The fields' own files of truth, by their encodingFormat.
STANDARDS = {
    "text/x-lines": "lines",
    "text/x-trec-qrels": "trec",
    "application/x-squad+json": "squad",
    "text/x-conll": "conll",
    "application/x-coco+json": "coco",
}


def standard_of(file: File) -> str | None:
    labels = (label.partition(";")[0].strip().lower() for label in file.formats)
    return next((STANDARDS[label] for label in labels if label in STANDARDS), None)


def main_form(file: File) -> str:
    """The form of table that the file is tried as first, if any."""
    return "" if standard_of(file) else next(iter(_forms(file)), "")


def extract(file: File, leaves: Sequence[Leaf]) -> Columns:
    """A column for each leaf, by its id."""
    tabled = [leaf for leaf in leaves if leaf.column or leaf.path]
    parts = {leaf.part for leaf in leaves}
    if tabled and "lines" in parts:
        raise ValueError('one record set cannot take both "lines" and a column or jsonPath.')
    found: Columns = {}
    lines: list[str] = []
    if tabled:
        standard = standard_of(file)
        found = _from_standard(file, standard, tabled) if standard else _from_table(file, tabled)
        count = len(found[tabled[0].id])
    elif "lines" not in parts and "lineNumbers" in parts and _forms(file)[:1] in (["csv"], ["tsv"]):
        table = read_table(file.ready(), _forms(file)[0], layout=Layout.of(file.formats))
        count = len(next(iter(table.values()), ()))
    elif parts & {"lines", "lineNumbers"}:
        lines = [line.rstrip("\r\n") for line in _lines(file.ready())]
        count = len(lines)
    else:
        count = 1
    names = {
        "filename": PurePosixPath(file.name).name,
        "fullpath": file.name,
        "filepath": str(file.ready() if file.hub and "filepath" in parts else file.path),
    }
    for leaf in leaves:
        if leaf.sampling_rate and not (leaf.part == "content" and _is_decoded(file, "audio/mpeg")):
            raise ValueError(f'the "samplingRate" of "{leaf.id}" applies only to loose MP3 files.')
        if leaf.part == "content":
            found[leaf.id] = [_content(file, leaf)] * count
        elif leaf.part in names:
            found[leaf.id] = [names[leaf.part]] * count
        elif leaf.part:
            found[leaf.id] = lines if leaf.part == "lines" else list(range(count))
    return found


def _forms(file: File) -> list[str]:
    """The forms of table that the file's labels name, and then its suffix: hubs label loosely."""
    words = [label.partition(";")[0].strip(" ./").rpartition("/")[2] for label in file.formats]
    words.append(file.name.lower().removesuffix(".gz").rpartition(".")[2])
    forms = [
        form
        for word in words
        for form, names in _FORMS.items()
        if re.fullmatch(rf"(x-|vnd\.)?({names})(\+gzip|\.gz)?", word.lower())
    ]
    if "jsonl" in forms:
        forms = [form for form in forms if form != "json"] + ["json"]
    return list(dict.fromkeys(forms + ["jsonl"] * ("json" in forms)))


def _from_standard(file: File, name: str, leaves: Sequence[Leaf]) -> Columns:
    from ..tables.standards import PARSERS

    found = PARSERS[name](_lines(file.ready()).read(), "truth").columns("truth")
    for leaf in leaves:
        if leaf.column not in found:
            has = " or ".join(map(json.dumps, found))
            raise ValueError(f'in a {name} file, "{leaf.id}" must extract the "column" {has}.')
        if leaf.column == "truth" and leaf.transforms:
            raise ValueError(f'"{leaf.id}" is kept whole, so it cannot have a "transform".')
    return {leaf.id: found[leaf.column or ""] for leaf in leaves}


def _from_table(file: File, leaves: Sequence[Leaf]) -> Columns:
    """The first form that gives every column is the file's. If none does, the first says why."""
    errors = []
    for form in _forms(file):
        try:
            return _pick(file.ready(), form, leaves, Layout.of(file.formats))
        except ValueError as error:
            errors.append(error)
            # A whole document on one line is not also JSON Lines of one record.
            if form == "json" and sum(1 for _ in json_lines.numbered(_lines(file.ready()))) < 2:
                break
    raise next(iter(errors), None) or ValueError(
        f'columns cannot be read from the encodingFormat "{", ".join(file.formats)}", '
        "but from CSV, TSV, JSON, JSON Lines, Parquet and ARFF."
    )


def _pick(path: Path, form: str, leaves: Sequence[Leaf], layout: Layout) -> Columns:
    paths = [leaf for leaf in leaves if leaf.path]
    if paths and form not in ("json", "jsonl"):
        raise ValueError(
            f'the "jsonPath" of "{paths[0].id}" needs a JSON file, not {form.upper()}.'
        )
    wanted = [leaf.column for leaf in leaves if leaf.column]
    found: Columns = {}
    if paths and form == "json":
        found = json_paths.columns(_document(path), paths)
    elif paths:
        objects = _objects(path, form)
        # A path is either into the list of all lines, or into each line.
        if all(re.match(r"\$?\[\*\]", leaf.path or "") for leaf in paths):
            found = json_paths.columns(objects, paths)
        else:
            found = json_paths.columns(objects, [leaf.in_each_item() for leaf in paths])
    table = read_table(path, form, wanted, layout) if wanted else {}
    # A table that is separated by ", " may be described with the spaces in its names.
    trimmed = {name.strip(): cells for name, cells in table.items()}
    for leaf in leaves:
        if leaf.column:
            cells = table.get(leaf.column, trimmed.get(leaf.column.strip()))
            if cells is None and table:
                has = ", ".join(map(json.dumps, list(table)[:20]))
                raise ValueError(f'there is no column "{leaf.column}". It has {has}.')
            found[leaf.id] = cells or []
    if len({len(cells) for cells in found.values()}) > 1:
        raise ValueError("its columns and its jsonPath values differ in number.")
    return found


def read_table(
    path: Path, form: str, wanted: Sequence[str] = (), layout: Layout | None = None
) -> Columns:
    """An empty cell is None. Parquet gives only the `wanted` columns, if it has them all."""
    if form == "parquet":
        return _parquet(path, wanted)
    if form == "arff":
        return read_arff(_lines(path))
    if form in ("json", "jsonl"):
        objects = _objects(path, form)
        keys = dict.fromkeys(key for item in objects for key in item)
        return {key: [item.get(key) for item in objects] for key in keys}
    names, rows = (layout or Layout()).read(_lines(path), DELIMITERS[form])
    # These are the names that pandas gives, and so other readers of Croissant too.
    return {
        name or f"Unnamed: {at}": [row[at] or None for row in rows] for at, name in enumerate(names)
    }


def _lines(path: Path) -> IO[str]:
    return io.StringIO(read_text(path), newline="")


def _whole(path: Path) -> bytes | bytearray:
    """The file's content, unpacked if it is gzipped."""
    if (size := path.stat().st_size) <= MAX_BYTES and not is_gzip(path):
        return path.read_bytes()
    content = bytearray()
    with gzip.open(path) as file:
        while size <= MAX_BYTES and (part := file.read(2**22)):
            content += part
            size = len(content)
    if size > MAX_BYTES:
        raise ValueError(
            f"it holds more than {MAX_BYTES / 2**30:g} GiB, and would be read whole. Split it, or "
            "save it as Parquet or JSON Lines."
        )
    return content


def read_text(path: Path) -> str:
    try:
        text = _whole(path).decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text[:2]:  # UTF-16 without its mark is valid UTF-8.
        raise ValueError("it is not UTF-8 text. Save it as UTF-8.")
    return text


def _document(path: Path) -> Any:
    return json_lines.parse(_lines(path).read())


def _objects(path: Path, form: str) -> list[dict[str, Any]]:
    if form == "json":
        items = _document(path)
        if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
            raise ValueError('a "column" needs a list of objects. Use a "jsonPath".')
        return items
    objects = []
    for number, line in json_lines.numbered(_lines(path)):
        objects.append(json_lines.parse(line.rstrip("\r\n"), number))
        if not isinstance(objects[-1], dict):
            raise ValueError(f"line {number} is not a JSON object.")
    return objects


def _parquet(path: Path, wanted: Sequence[str]) -> Columns:
    """Through Arrow, since pandas turns whole numbers into floats beside a null."""
    import pyarrow.parquet as pq

    from ..tables.arrow import file_of

    file = pq.ParquetFile(file_of(_whole(path)) if is_gzip(path) else path)
    names = file.schema_arrow.names
    if repeated := [name for name in wanted if names.count(name) > 1]:
        raise ValueError(f'two columns are named "{repeated[0]}".')
    if set(wanted) <= set(names):
        table = file.read(list(dict.fromkeys(wanted)))
        return {name: table[name].to_pylist() for name in wanted}
    # The index of a table that pandas saved is a column too.
    table = file.read()
    index = table.to_pandas().index.to_frame(index=False).rename(columns={0: "index"})
    return {str(name): index[name].tolist() for name in index} | dict(table.to_pydict())


def _is_decoded(file: File, *formats: str) -> bool:
    """mlcroissant decodes media, except in an archive's FileSet. Frozen records depend on that."""
    return not file.is_in_archived_set and any(label in formats for label in file.formats)


def _content(file: File, leaf: Leaf) -> Any:
    path = file.ready()
    if _is_decoded(file, "audio/mpeg") and str(leaf.kind).endswith("AudioObject"):
        rate = {"sr": leaf.sampling_rate} if leaf.sampling_rate else {}
        return library("librosa").load(path, **rate)
    if _is_decoded(file, "image/dicom", "application/dicom"):
        return library("pydicom").dcmread(path).pixel_array.tolist()
    if _is_decoded(file, "image/jpeg", "image/png") and str(leaf.kind).endswith("ImageObject"):
        image = library("PIL.Image").open(io.BytesIO(path.read_bytes()))
        # RGB would cut off values of more than 8 bits.
        return image if image.mode[0] in "IF" else image.convert("RGB")
    return path.read_bytes()
