"""The Croissant card of a score table. It names the table's columns, and pins its hash."""

from __future__ import annotations

import json
from pathlib import Path
from typing import NamedTuple

from ..base.format_version import FORMAT_VERSION, too_new
from ..base.json_text import Json
from ..base.messages import plural
from ..cards.discovery import TABLE_CARD, TABLE_LINES
from ..errors import InputError
from ..jsonld.namespaces import CR, CT, SC

# The columns that hold one text, and those that hold a list with an entry for each score.
ORIGIN = {"file": "name", "format": "encodingFormat", "sha256": "sha256", "importer": "sdPublisher"}
SYSTEM = ("system", "systemVersion", "paper")
SETTING = (
    *("task", "dataset", "subset", "datasetVersion", "split", "protocol", "harness"),
    *("source", "date", "description", "seed", "harnessVersion"),
)
LISTS = {
    "metrics": "Text",
    "values": "Text",
    "units": "Text",
    "lowerIsBetter": "Boolean",
    "standardErrors": "Float",
    "harnesses": "Text",
    "names": "Text",
}
_TERMS = "recordSet field source fileObject extract column repeated".split()
_CONTEXT = {
    "@language": "en",
    "@vocab": SC,
    "sc": SC,
    "cr": CR,
    "ct": CT,
    "conformsTo": "http://purl.org/dc/terms/conformsTo",
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    "formatVersion": "ct:formatVersion",
    **{term: f"cr:{term}" for term in _TERMS},
}


class Pin(NamedTuple):
    sha256: str
    size: int

    @property
    def id(self) -> str:
        return f"{CT}imported/scores/{self.sha256[:16]}"


def table_card(pin: Pin, columns: set[str], count: int) -> Json:
    types = dict.fromkeys(("solution", *ORIGIN, *SYSTEM, *SETTING), "Text") | {"seed": "Integer"}
    file = {"@id": TABLE_LINES}
    fields = [
        {"@type": "cr:Field", "@id": f"evaluations/{name}", "dataType": f"sc:{kind}"}
        | ({"repeated": True} if name in LISTS else {})
        | {"source": {"fileObject": file, "extract": {"column": name}}}
        for name, kind in (types | LISTS).items()
        if name in columns
    ]
    described = {"contentUrl": TABLE_LINES, "encodingFormat": "application/jsonlines"}
    pinned = {"contentSize": f"{pin.size} B", "sha256": pin.sha256}
    return {
        "@context": _CONTEXT,
        "@id": pin.id,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "formatVersion": FORMAT_VERSION,
        "name": f"scores-{pin.sha256[:16]}",
        "description": f"{plural(count, 'reported score')}, with a line for each evaluation.",
        "version": "1.0.0",
        "distribution": [{"@type": "cr:FileObject", **file, **described, **pinned}],
        "recordSet": [{"@type": "cr:RecordSet", "@id": "evaluations", "field": fields}],
    }


def read_pin(folder: Path) -> Pin:
    try:
        card = json.loads((folder / TABLE_CARD).read_bytes())
        if card["formatVersion"] > FORMAT_VERSION:
            raise InputError(too_new("This table", card["formatVersion"]))
        (file,) = card["distribution"]
        return Pin(file["sha256"].lower(), int(file["contentSize"].removesuffix(" B")))
    except OSError as error:
        raise InputError(f"the table's card cannot be read: {error.strerror}.") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError(
            "the table's card must be JSON with a formatVersion, and one file with its contentSize "
            "and sha256."
        ) from None
