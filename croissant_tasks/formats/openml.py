"""An OpenML task in XML. It has no scores. A description file beside it names the dataset."""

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
_INPUTS = ("data_set", "estimation_procedure", "cost_matrix", "evaluation_measures")
_TYPES = {"integer": "Integer", "numeric": "Float", "string": "Text"}


def _parse(path: Path) -> ElementTree.Element:
    text = read_document_text(path, MAX_YAML_BYTES)
    if "<!ENTITY" in text:
        raise InputError(f"{path}: the XML defines entities, which no OpenML file does.")
    try:
        return ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        line, cause = error.position[0], ErrorString(error.code)
        raise InputError(f"{path}:{line}: this is not valid XML: {cause}.") from None


def _text(element: ElementTree.Element, route: str) -> str:
    return (element.findtext(route, "", _OML) or "").strip()


def _dataset_name(folder: Path, number: str) -> str:
    for path in sorted(folder.glob("*desc*.xml")):
        if _text(root := _parse(path), "id") == number:
            return _text(root, "name")
    return ""


def _field(feature: ElementTree.Element) -> dict[str, str]:
    data_type = _TYPES.get(feature.get("type", ""), "Text")
    return {"@type": "Field", "name": feature.get("name", ""), "dataType": data_type}


def read(path: Path, given: Given) -> Iterator[Found]:
    root = _parse(path)
    if root.tag.endswith("}data_set_description"):
        yield LeftOut("a dataset's description, which is read only for the dataset's name")
        return
    number, data = _text(root, "task_id"), _text(root, "input/data_set/data_set_id")
    if not all(text.isdecimal() and text.isascii() for text in (number, data)):
        raise InputError(f"{path}:1: an OpenML task needs a numeric task_id and data_set_id.")
    splits = _text(root, "input/estimation_procedure/data_splits_url")
    # The test server numbers its tasks and datasets separately.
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
    for other in root.iterfind("input", _OML):
        if not any(other.find(known, _OML) is not None for known in _INPUTS):
            settings[other.get("name", "input")] = " ".join(" ".join(other.itertext()).split())
    measures = (found.text or "" for found in root.iterfind("input/evaluation_measures/*", _OML))
    metrics = dict.fromkeys(filter(None, map(str.strip, measures)))
    if not metrics:
        yield LeftOut("the metric, which the task does not name")
    fields = list(map(_field, root.iterfind("output/predictions/feature", _OML)))
    output = {"@type": "OutputSpec", "schema": {"@type": "RecordSet", "field": fields}}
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
            output=output if fields else None,
        )
    )
