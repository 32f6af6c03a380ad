"""Embeds tasks and scores in a Hugging Face README: in its front matter and a marked section."""

from __future__ import annotations

import re
import textwrap
from pathlib import Path

from ..base.json_text import Json
from ..base.templates import render
from ..cards.card import Card
from ..cards.discovery import is_run_path
from ..cards.embed import TASK_KINDS
from ..cards.identity import Links
from ..cards.model.contract import Contract
from ..cards.model.details import Selection
from ..cards.model.task import Problem
from ..cards.resolver import CardLike, Resolver
from ..check.checker import open_checked
from ..contracts.hidden_reference import hidden, replaced_ids, secret_version
from ..contracts.resolve import resolve
from ..errors import InputError
from ..formats.collect import card_in_table, gather
from ..formats.huggingface import front_matter, model_index
from ..formats.json_yaml import Part, read_yaml
from ..formats.model import stated_only
from ..results.model import ReportedScore
from ..results.reported import reported_scores
from .yaml_editor import YamlEditor

TAG = "croissant-tasks"
_TASKS = "croissant_tasks"
_START, _END = f"<!-- {TAG}: start -->", f"<!-- {TAG}: end -->"
# A README may show the markers as code: in a fenced block, or between backticks.
_CODE = re.compile(r"(?m)^ *(`{3,}+|~{3,}+)[^`\n]*\n(?:.*\n)*? *\1|`[^`\n]+`")


def add_cards(
    host: Path, text: str, given: list[CardLike], resolver: Resolver, only: str | None
) -> tuple[str, list[str], list[str]]:
    """Returns the new text, the cards' ids, and notes. `only` picks one system's scores.

    Problems and contracts are listed as tasks. Other cards give scores for the model-index.
    """
    newline = "\r\n" if "\r\n" in text else "\n"
    parts = front_matter.split(text)
    if not parts.opening and re.match(r"\s*---\s*\n\w[\w-]*:", text):
        raise InputError(f'{host}:1: the front matter has no closing "---".')
    if re.match(r"\s*---\r(?!\n)", text):
        raise InputError(f"{host}:1: its lines end in CR alone. Save it with LF or CRLF.")
    matter = parts.matter.replace("\r\n", "\n")
    matter = textwrap.dedent(matter) if matter.startswith(" ") else matter
    # huggingface_hub writes "{}" for a card without metadata.
    matter = "" if matter.strip() == "{}" else matter
    top = read_yaml(host, parts._replace(matter=matter).numbered)
    # A malformed index is reported as it is, never repaired or dropped.
    scores = _scores(top)
    cards = [_opened(item, resolver) for item in given]
    secrets = [isinstance(card, Card) and secret_version(card, resolver) for card in cards]
    cards = [hidden(s, None) if s else card for card, s in zip(cards, secrets, strict=True)]
    tasks = [card for card in cards if isinstance(card, Card) and card.kind in TASK_KINDS]
    editor, notes = YamlEditor(matter, top), list[str]()
    if tasks:
        _add_tasks(editor, top[_TASKS], tasks, resolver)
    if others := [card for card in cards if card not in tasks]:
        gathered = gather(others, resolver.catalog, only, checked=True)
        _add_results(editor, top, *model_index.results(gathered, notes))
    if TAG not in (tag.data for tag in top["tags"].as_list()):
        editor.extend(top["tags"], [TAG])
    matter, edited = editor.edited()
    scores = scores if edited is top else _scores(edited)
    listed = edited[_TASKS].plain() or []
    section = render("section.md", __package__, tasks=listed, scores=scores).decode()
    section = f"{_START}\n{section}{_END}".replace("\n", newline)
    opening, closing = parts.opening or f"---{newline}", parts.closing.rstrip() or "---"
    front = opening + matter.replace("\n", newline) + closing + newline
    ids = [(card.id or "") if isinstance(card, Card) else str(card) for card in cards]
    return front + _with_section(host, parts.body, section, newline), ids, notes


def _opened(item: CardLike, resolver: Resolver) -> CardLike:
    if is_run_path(item):
        return item
    return card_in_table(item, resolver.catalog) or open_checked(item, resolver)


def _scores(top: Part) -> list[ReportedScore]:
    found = model_index.read_models(top["model-index"])
    return [score for score in found if isinstance(score, ReportedScore)]


def _add_tasks(editor: YamlEditor, listed: Part, tasks: list[Card], resolver: Resolver) -> None:
    """A task takes the place of its earlier entry, or of its full or hidden version's."""
    old = list(listed)
    ids, entries = [part["id"].text for part in old], {}
    for task in tasks:
        entry = _task_entry(task, resolver)
        same = (entry["id"], *replaced_ids(task))
        at = next((at for at, iri in enumerate(ids) if iri in same), len(ids))
        ids[at : at + 1], entries[at] = [entry["id"]], entry
    for at, part in enumerate(old):
        if at in entries and entries[at] != part.plain():
            editor.replace(part, entries[at])
    if new := [entries[at] for at in range(len(old), len(ids))]:
        editor.extend(listed, new)


def _task_entry(card: Card, resolver: Resolver) -> Json:
    draft = resolve(card, resolver)
    scope, evaluator = draft.data_scope or card.read(Selection), draft.evaluator
    metric = evaluator.metric if evaluator else None
    entry = {
        "id": card.id or card.hash,
        "name": card.label,
        "kind": card.kind,
        "config": scope.record_sets[0] if len(scope.record_sets) == 1 else list(scope.record_sets),
        "split": scope.split,
        "metric": metric or ", ".join(card.read(Problem).expected_metrics),
    }
    scores = reported_scores(card, Links(resolver))
    if claim := next((s for s in scores if s.origin == card.id and s.contract), None):
        entry |= {"metric": claim.metric} if claim.secondary else {}
        entry |= {"reference": claim.text, "unit": claim.unit, "source": claim.source}
    if any(reference.commitment for reference in card.read(Contract).references):
        entry["reference"] = "hidden"
    return stated_only(entry)


def _add_results(editor: YamlEditor, top: Part, system: str, results: list[Json]) -> None:
    """Adds the results. A score with the same dataset, split, source and metric is updated."""
    models = list(top["model-index"])
    short_name = system.rpartition("/")[2]
    model = next((m for m in models if m["name"].text.rpartition("/")[2] == short_name), None)
    if models and model is None:
        raise models[0].error(
            f'is of the model "{models[0]["name"].text}", and these scores are of "{system}". If they '
            "are one model, give both the same name."
        )
    old = list(model["results"]) if model else []
    existing = {_result_key(there.plain()): there for there in reversed(old)}
    new = []
    for result in model_index.merge(results, _result_key):
        # If the format cannot tell two scores apart, the later one wins.
        metrics = {(m["type"], m.get("config", "")): m for m in result["metrics"]}
        if (there := existing.get(_result_key(result))) is None:
            new.append({**result, "metrics": list(metrics.values())})
            continue
        for other in there["metrics"]:
            if metric := metrics.pop((other["type"].text, other["config"].text), None):
                _update(editor, other, metric)
        if metrics:
            editor.extend(there["metrics"], list(metrics.values()))
    if model is None:
        editor.extend(top["model-index"], [{"name": system, "results": new}])
    elif new:
        editor.extend(model["results"], new)


def _result_key(result: Json) -> str:
    """What identifies a result: its dataset and its source."""
    dataset = result.get("dataset") or {}
    stated = sorted((k, str(v)) for k, v in dataset.items() if k != "name" and v is not None)
    return repr((stated, (result.get("source") or {}).get("url")))


def _update(editor: YamlEditor, there: Part, metric: Json) -> None:
    if there["value"].data == metric["value"]:
        return
    if there["args"].plain() != metric.get("args") or there["verified"].flag:
        raise there.error("has this score in another unit, or Hub-verified. Remove it first.")
    editor.replace(there["value"], metric["value"])


def _with_section(host: Path, body: str, section: str, newline: str) -> str:
    prose = _CODE.sub(lambda found: " " * len(found[0]), body)
    start, end = prose.find(_START), prose.find(_END)
    if start == end == -1:
        gap = newline if body.endswith("\n") or not body else newline + newline
        return body + gap + section + newline
    if not 0 <= start < end:
        raise InputError(f'{host}: "{_START}" and "{_END}" must both be there, in that order.')
    return body[:start] + section + body[end + len(_END) :]
