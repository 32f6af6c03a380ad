"""A task or group of lm-evaluation-harness, defined in YAML."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

from ..json_yaml import Part, read_yaml
from ..model import (
    Described,
    Found,
    Given,
    LeftOut,
    hub_dataset,
    imported_id,
    loaded_dataset,
    problem,
)
from ..settings import unknown

PATTERNS = ("*.yaml", "*.yml")

_MAX_INCLUDES = 20
_OWN_KEYS = (
    "task group tag include dataset_path dataset_name test_split metadata num_fewshot".split()
)


def read(path: Path, given: Given) -> Iterator[Found]:
    top = read_yaml(path)
    keys = _with_includes(top, [path.resolve()])

    def at(key: str) -> Part:
        return keys.get(key, top[key])

    is_group = isinstance(at("task").data, list)
    if not at("group" if is_group else "task"):
        yield LeftOut('a file that names no "task", such as a template for others to include')
        return
    name = at("group" if is_group else "task").text
    listed = at("aggregate_metric_list" if is_group else "metric_list")
    lower = {}
    for metric in [listed] if isinstance(listed.data, dict) else listed:
        label = re.sub(r"^!function (.*\.)?", "", metric.need("metric").text)
        higher = metric["higher_is_better"].flag
        lower[label] = None if higher is None else not higher
    members = list(at("task")) if is_group else []
    if any(isinstance(member.data, dict) for member in members):
        yield LeftOut("settings that a group gives to its members", at("task"))
    members = [(m["task"] or m["group"]) if isinstance(m.data, dict) else m for m in members]
    version = at("metadata")["version"].text if isinstance(at("metadata").data, dict) else ""
    settings = {
        key: part.plain()
        for key, part in keys.items()
        # An empty delimiter is not the default one.
        if key not in _OWN_KEYS and (part or (key.endswith("_delimiter") and part.data == ""))
    }
    if isinstance(at("metadata").data, dict) and (more := unknown(at("metadata"), "version")):
        settings["metadata"] = more
    scope = {
        "dataset": loaded_dataset(at("dataset_path").text) or hub_dataset(given.dataset or ""),
        "recordSet": at("dataset_name").text,
        "split": at("test_split").text or at("validation_split").text,
    }
    yield Described(
        problem(
            imported_id("lm-eval", name),
            name,
            scope,
            lower,
            version=version,
            keywords=[tag.text for tag in at("tag").as_list() if tag],
            harness="lm-eval" + (f", task version {version}" if version else ""),
            protocol=settings | ({"shots": at("num_fewshot").plain()} if at("num_fewshot") else {}),
            subTask=[imported_id("lm-eval", m.text) for m in members if isinstance(m.data, str)],
        )
    )


def _with_includes(top: Part, chain: list[Path]) -> dict[str, Part]:
    """A file's own keys win over those that it includes."""
    keys: dict[str, Part] = {}
    for include in top["include"].as_list():
        path = top.path.parent / include.text
        if not os.path.isfile(path) or Path(include.text).is_absolute():
            raise include.error(f'names "{include.text}", which is not a file beside this one.')
        if path.resolve() in chain or len(chain) > _MAX_INCLUDES:
            raise include.error(f"forms a circle, or includes over {_MAX_INCLUDES} files.")
        chain.append(path.resolve())
        keys |= _with_includes(read_yaml(path), chain)
    return keys | dict(top.items())
