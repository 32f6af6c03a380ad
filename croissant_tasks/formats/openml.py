"""An OpenML task, as XML. It holds no scores; a description beside it gives the dataset's name."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree
from xml.parsers.expat import ErrorString

from ..errors import InputError
from .json_yaml import MAX_YAML_BYTES, read_document_text
from .model import Described, Found, Given, LeftOut, imported_id, problem, stated_only

PATTERNS = ("*.xml",)

_OML = {"": "http://openml.org/openml"}
_TYPES = {"integer": "Integer", "numeric": "Float", "string": "Text"}


def _parse(path: Path) -> ElementTree.Element:
    text = read_document_text(path, MAX_YAML_BYTES)
    if "<!ENTITY" in text:
        raise InputError(f"{path}: the XML defines entities, which no OpenML file does.")
    try:
        return ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise InputError(
            f"{path}:{error.position[0]}: this is not valid XML: {ErrorString(error.code)}."
        ) from None


def _text(element: ElementTree.Element, route: str) -> str:
    return (element.findtext(route, "", _OML) or "").strip()


def _dataset_name(folder: Path, number: str) -> str:
    for path in sorted(folder.glob("*desc*.xml")):
        if _text(root := _parse(path), "id") == number:
            return _text(root, "name")
    return ""


def read(path: Path, given: Given) -> Iterator[Found]:
    root = _parse(path)
    if root.tag.endswith("}data_set_description"):
        yield LeftOut("a dataset's description, which only lends its name to a task beside it")
        return
    number, data = _text(root, "task_id"), _text(root, "input/data_set/data_set_id")
    if not number.isdecimal() or not number.isascii() or not data.isdecimal() or not data.isascii():
        raise InputError(
            f"{path}:1: an OpenML task needs a task_id and a data_set_id, each a number."
        )
    splits = _text(root, "input/estimation_procedure/data_splits_url")
    # The test server has numbers of its own.
    host = "test.openml.org" if "//test.openml.org" in splits else "www.openml.org"
    dataset = _dataset_name(path.parent, data) if host.startswith("www") else ""
    parameters = root.iterfind("input/estimation_procedure/parameter", _OML)
    settings = {
        "validation": _text(root, "input/estimation_procedure/type"),
        **{found.get("name", ""): (found.text or "").strip() for found in parameters},
        "splits": splits,
        "target": _text(root, "input/data_set/target_feature"),
        "cost matrix": _text(root, "input/cost_matrix"),
    }
    measures = (found.text or "" for found in root.iterfind("input/evaluation_measures/*", _OML))
    metrics = dict.fromkeys(filter(None, map(str.strip, measures)))
    if not metrics:
        yield LeftOut("the metric, which the task does not name")
    fields = [
        {
            "@type": "Field",
            "name": found.get("name", ""),
            "dataType": _TYPES.get(found.get("type", ""), "Text"),
        }
        for found in root.iterfind("output/predictions/feature", _OML)
    ]
    kind = _text(root, "task_type")
    yield Described(
        problem(
            imported_id("openml" if host.startswith("www") else "openml-test", number),
            _text(root, "task_name") or f"OpenML task {number}: {dataset or f'dataset {data}'}",
            {"dataset": f"https://{host}/d/{data}"},
            metrics,
            url=f"https://{host}/t/{number}",
            keywords=[kind] if kind else [],
            protocol=stated_only(settings),
            output=fields
            and {"@type": "OutputSpec", "schema": {"@type": "RecordSet", "field": fields}},
        )
    )
