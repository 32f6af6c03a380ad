"""Tasks and scores in a Hugging Face dataset or model card: its front matter, and a marked section."""

from __future__ import annotations

import re
import textwrap
from functools import lru_cache
from pathlib import Path

from ..base.json_text import Json
from ..base.templates import render
from ..cards.card import Card
from ..cards.discovery import is_run_path
from ..cards.identity import Links
from ..cards.resolver import CardLike, Resolver
from ..check.checker import open_checked
from ..contracts.hidden_reference import hidden, replaced_ids
from ..contracts.resolve import resolve
from ..errors import InputError
from ..formats.collect import gather
from ..formats.huggingface import front_matter as matters
from ..formats.huggingface import model_index
from ..formats.json_yaml import Part, read_yaml
from ..formats.model import Score, stated_only
from ..results.reported import reported_scores
from .croissant import TASK_KINDS

TAG = "croissant-tasks"
_TASKS = "croissant_tasks"
_START, _END = f"<!-- {TAG}: start -->", f"<!-- {TAG}: end -->"


def embedded(
    host: Path, text: str, given: list[CardLike], resolver: Resolver, only: str | None
) -> tuple[str, list[str], list[str]]:
    """Problems and contracts are listed as tasks; all else gives scores for the model-index."""
    newline = "\r\n" if "\r\n" in text else "\n"
    parts = matters.split(text)
    if not parts.opening and re.match(r"\s*---\s*\n\w[\w-]*:", text):
        raise InputError(f'{host}:1: the front matter has no closing "---".')
    if re.match(r"\s*---\r(?!\n)", text):
        raise InputError(f"{host}:1: its lines end in CR alone. Save it with LF or CRLF.")
    matter = parts.matter.replace("\r\n", "\n")
    matter = textwrap.dedent(matter) if matter.startswith(" ") else matter
    notes: list[str] = []

    read = lru_cache(1)(lambda text: read_yaml(host, "\n" * parts.opening.count("\n") + text))

    def top() -> Part:
        return read(matter)

    # A malformed index is reported as it is, never repaired or dropped.
    old = _scores(top())
    cards = [item if is_run_path(item) else open_checked(item, resolver) for item in given]
    cards = [hidden(c, None) if isinstance(c, Card) and c.root.has("salt") else c for c in cards]
    tasks = [card for card in cards if isinstance(card, Card) and card.kind in TASK_KINDS]
    for task in tasks:
        entry = _task_entry(task, resolver)
        ids = (entry["id"], *replaced_ids(task))
        at = next((part.pointer for part in top()[_TASKS] if part["id"].text in ids), None)
        if at is None:
            matter = matters.appended(matter, _TASKS, entry)
        elif (listed := top()[_TASKS].plain())[at[1]] != entry:
            listed[at[1]] = entry
            block = matters.to_yaml({_TASKS: listed}).replace("\\", "\\\\")
            matter = re.sub(rf"(?m)^{_TASKS}:.*\n([ \-].*\n)*", block, matter)
    if others := [card for card in cards if card not in tasks]:
        system, results = model_index.results(gather(others, resolver.catalog, only), notes)
        matter = _with_results(matter, top(), system, results)
    tags = top()["tags"]
    if TAG not in (tags.data if isinstance(tags.data, list) else [tags.data]):
        matter = matters.appended(matter, "tags", TAG)
    scores = _scores(top())
    if len(scores) < len(old):
        raise InputError(
            f"{host}: the front matter is written in a way that cannot be edited safely."
        )
    section = render(
        "section.md", __package__, tasks=top()[_TASKS].plain() or [], scores=scores
    ).decode()
    body = _with_section(
        host, parts.body, f"{_START}\n{section}{_END}".replace("\n", newline), newline
    )
    front = (
        (parts.opening or f"---{newline}")
        + matter.replace("\n", newline)
        + (parts.closing.rstrip() or "---")
        + newline
    )
    return (
        front + body,
        [card.id or "" if isinstance(card, Card) else str(card) for card in cards],
        notes,
    )


def _scores(top: Part) -> list[Score]:
    return [
        found for found in model_index.read_models(top["model-index"]) if isinstance(found, Score)
    ]


def _task_entry(card: Card, resolver: Resolver) -> Json:
    root, reference = card.root, card.root.node("referenceScore")
    draft = resolve(card, resolver)
    scope, scorer = draft.data_scope, draft.evaluator
    expected = [name for spec in root.nodes("evaluation") for name in spec.texts("expectedMetric")]
    claim = next(
        (s for s in reported_scores(card, Links(resolver)) if s.origin == card.id and s.contract),
        None,
    )
    return stated_only(
        {
            "id": card.id or card.hash,
            "name": root.label,
            "kind": card.kind,
            "config": scope.record_set if scope else root.text("recordSet"),
            "split": scope.split if scope else root.text("split"),
            "metric": (scorer and scorer.metric) or ", ".join(expected),
            "reference": "hidden"
            if reference and reference.has("commitment")
            else claim and claim.text,
            "unit": claim and claim.unit,
            "source": claim and claim.source,
        }
    )


def _with_results(matter: str, top: Part, system: str, results: list[Json]) -> str:
    """A score that is there under the same dataset, split, source and metric takes the new value."""
    models = list(top["model-index"])
    model = next(
        (m for m in models if m["name"].text.rpartition("/")[2] == system.rpartition("/")[2]), None
    )
    if models and model is None:
        raise models[0].error(
            f'is of the model "{models[0]["name"].text}", and these scores are of "{system}". If they '
            "are one model, give both the same name."
        )
    held = {
        _about(there.plain()): there for there in reversed(list(model["results"] if model else ()))
    }
    editor, new = matters.Editor(matter), []
    for result in model_index.merged(results, _about):
        # Of two scores that the format cannot tell apart, the later stands.
        metrics = {(m["type"], m.get("config", "")): m for m in result["metrics"]}
        if (there := held.get(_about(result))) is None:
            new.append({**result, "metrics": list(metrics.values())})
            continue
        for other in there["metrics"]:
            if metric := metrics.pop((other["type"].text, other["config"].text), None):
                _update(editor, other, metric)
        if metrics:
            editor.extend(there["metrics"].pointer, list(metrics.values()))
    if model is None:
        editor.extend(("model-index",), [{"name": system, "results": new}])
    elif new:
        editor.extend(model["results"].pointer, new)
    return editor.text()


def _about(result: Json) -> str:
    """A result's dataset, and its source, which vouches for all its metrics."""
    dataset = {
        k: str(v) for k, v in (result.get("dataset") or {}).items() if k != "name" and v is not None
    }
    return repr((sorted(dataset.items()), (result.get("source") or {}).get("url")))


def _update(editor: matters.Editor, there: Part, metric: Json) -> None:
    if there["value"].data == metric["value"]:
        return
    if there["args"].plain() != metric.get("args") or there["verified"].flag:
        raise there.error(
            "holds this score in another unit, or as verified by the Hub. Remove it first."
        )
    editor.replace(there["value"].pointer, metric["value"])


def _with_section(host: Path, body: str, section: str, newline: str) -> str:
    start, end = body.find(_START), body.find(_END)
    if start == end == -1:
        return body + newline * (1 if body.endswith("\n") or not body else 2) + section + newline
    if not 0 <= start < end:
        raise InputError(f'{host}: "{_START}" and "{_END}" must both be there, in that order.')
    return body[:start] + section + body[end + len(_END) :]
