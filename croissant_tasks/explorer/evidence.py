"""What the site says of where a score is from: its level of evidence, its source and its date."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple
from urllib.parse import urlencode

from ..base.digests import text_hash
from ..base.messages import first_few, plural
from ..cards.metrics import metric_name
from ..catalog.identities.benchmarks import harness_of, short_id
from ..results.facets import evidence_of, harness_name
from ..results.record import ScoreRecord
from .sitemap import Sitemap

LEVELS = {
    "reported": "Only a number, as its source gives it",
    "replayed": "The outputs were made elsewhere, and were scored again here",
    "executed": "The code ran under the runner, and its outputs were scored here",
}
_WEB = re.compile(r"https?://(?:www\.)?([^\s/?#]+)(/[^\s?#]*)?\S*")
_MOST_RUNS = 5


class Source(NamedTuple):
    """`target` is a web address, a path from the top of the site, or empty. `detail` is a tooltip."""

    label: str
    target: str = ""
    detail: str = ""


def level(score: ScoreRecord) -> str:
    return evidence_of(score)


def verdict(status: str) -> str:
    """What a status says of the claim, which the level of evidence does not."""
    return status if status in ("reproduced", "differs") else ""


def source(score: ScoreRecord, site: Sitemap) -> Source:
    """Never blank: a score that cites nothing is from a run, a claim, a file or a card."""
    if score.verified:
        return Source("run", site.path(score.origin) or "")
    if score.contract:
        return Source("claim", site.path(score.contract) or "", score.source or "")
    if web := _WEB.fullmatch(score.source or ""):
        return Source(_web_label(web[1], web[2] or ""), web[0], web[0])
    if score.source:
        is_long = len(score.source) > 40
        return Source(score.source[:39] + "…" if is_long else score.source, "", score.source)
    if not score.file:
        return Source("its card", "", f"Stated by {score.origin}, which cites no source")
    tool = harness_name(score) or "imported"
    label = " ".join(filter(None, [tool, score.harness_version, "file"]))
    return Source(label, "", f"Imported from a file whose SHA-256 starts with {score.file}")


def sources(scores: Sequence[ScoreRecord], site: Sitemap) -> tuple[Source, ...]:
    """For a number that rests on several scores, such as a mean."""
    found = tuple(dict.fromkeys(source(score, site) for score in scores))
    if len(found) == 1:
        return found
    if len(found) <= _MOST_RUNS and all(score.verified for score in scores):
        return tuple(each._replace(label=f"run {n}") for n, each in enumerate(found, 1))
    labels = list(dict.fromkeys(each.label for each in found))
    if len(found) == len(labels) == 2:
        return found
    tools = {label.split(" ")[0] if label.endswith(" file") else None for label in labels}
    kind = f"{tool} files" if len(tools) == 1 and (tool := tools.pop()) else "sources"
    if labels == ["run"]:
        contracts = {site.path(score.contract) or "" for score in scores}
        return (Source(plural(len(found), "run"), contracts.pop() if len(contracts) == 1 else ""),)
    return (Source(f"{len(found):,} {kind}", "", first_few(labels, 8)),)


def _web_label(host: str, path: str) -> str:
    if host == "arxiv.org" and (paper := re.search(r"\d{4}\.\d{4,5}", path)):
        return f"arXiv {paper[0]}"
    return host.rpartition("@")[2]


def date_meaning(score: ScoreRecord) -> str:
    """What a score's date is the date of, to follow "the day"."""
    if score.verified:
        return "the outputs were scored here" if score.replayed else "the run started"
    if score.file and short_id(score.task).startswith("pwc/"):
        return "that Papers with Code gives for the paper or entry"
    return "the harness ran" if score.file and harness_of(score.task) else "that the source gives"


def setting_key(setting: Mapping[str, str]) -> str:
    """Stands for a setting in an address. It is the same for every subset."""
    return text_hash(ascii(sorted(pair for pair in setting.items() if pair[0] != "subset")))[:6]


def board_query(metric: str, setting: Mapping[str, str]) -> str:
    """What to add to the address of a task's page or panel, so that it opens on this board."""
    chosen = {"metric": metric_name(metric), "subset": setting.get("subset", "")}
    return "?" + urlencode(chosen | {"setting": setting_key(setting)}, errors="replace")
