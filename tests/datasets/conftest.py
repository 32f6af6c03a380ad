import hashlib
import json
from pathlib import Path

import pytest

import croissant_tasks as ct
from croissant_tasks.datasets.dataset import Dataset
from croissant_tasks.datasets.mlcroissant_adapter import croissant_context

FORMATS = {
    ".csv": "text/csv",
    ".tsv": "text/tab-separated-values",
    ".json": "application/json",
    ".jsonl": "application/jsonlines",
    ".parquet": "application/x-parquet",
    ".arff": "https://ml.cms.waikato.ac.nz/weka/arff.html",
    ".txt": "text/plain",
    ".png": "image/png",
    ".zip": "application/zip",
}


class Builder:
    """Writes a dataset in a folder. Its first file is the one that fields read by default."""

    def __init__(self, folder):
        self.folder, self.files, self.sets = folder, [], []

    def put(self, name, content):
        content = content if isinstance(content, str | bytes) else json.dumps(content)
        content = content.encode() if isinstance(content, str) else content
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_bytes(content)
        return hashlib.sha256(content).hexdigest()

    def file(self, name, content, **more):
        found = {"contentUrl": name, "encodingFormat": FORMATS.get(Path(name).suffix)}
        found |= {"sha256": self.put(name, content)}
        self.files.append({"@type": "cr:FileObject", "@id": name, **found, **more})
        return self

    def file_set(self, includes, form=".csv", **more):
        found = {"includes": includes, "encodingFormat": FORMATS[form]}
        self.files.insert(0, {"@type": "cr:FileSet", "@id": "set", **found, **more})
        return self

    def field(self, name, kind="Text", extract=None, file=None, source=None, **more):
        file = file or self.files[0]["@id"]
        extract = extract or name.rpartition("/")[2]
        key = {"$": "jsonPath", "@": "fileProperty"}.get(extract[0], "column")
        origin = {"fileSet" if file == "set" else "fileObject": {"@id": file}}
        return {
            "@type": "cr:Field",
            "@id": name if "/" in name else f"items/{name}",
            "dataType": kind if ":" in kind else f"sc:{kind}",
            "source": {**origin, "extract": {key: extract.removeprefix("@")}, **(source or {})},
            **more,
        }

    def bare(self, id, kind=None, **more):
        typed = {"dataType": kind if ":" in kind else f"sc:{kind}"} if kind else {}
        return {"@type": "cr:Field", "@id": id, **typed, **more}

    def record_set(self, id, *fields, **more):
        self.sets.append({"@type": "cr:RecordSet", "@id": id, "field": list(fields), **more})

    def save(self, *fields, version="1.0"):
        own = {"@type": "cr:RecordSet", "@id": "items", "field": list(fields)}
        data = {
            "@context": croissant_context(),
            "@type": "sc:Dataset",
            "name": "Items",
            "conformsTo": f"http://mlcommons.org/croissant/{version}",
            "distribution": self.files,
            "recordSet": [*self.sets, own],
        }
        self.put("metadata.json", data)
        return self.folder / "metadata.json"

    def read(self, *fields, **options):
        return list(Dataset(ct.load_card(self.save(*fields, **options)).root).records("items"))

    def column(self, *args, **more):
        return [record["x"] for record in self.read(self.field("x", *args, **more))]


@pytest.fixture
def data(tmp_path):
    return Builder(tmp_path)
