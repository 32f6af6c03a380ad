"""Reads a card and repairs its mistakes in memory, with a finding for each repair."""

from __future__ import annotations

from pathlib import Path

from ...cards.card import Card
from ...errors import CardError
from ...jsonld.namespaces import SC
from ...jsonld.parser import Parser, Site
from ...jsonld.source import Place, Source
from ..findings import Finding, finding, from_error
from ..rules.context import check_contexts
from ..rules.repairs import Repairs
from ..rules.structure import check_structure, duplicate_keys
from ..rules.terms import check_terms

# A repair can uncover another mistake, such as a misspelt key inside a misspelt key.
_MAX_ROUNDS = 12
_JSON_LD_KEYS = {"@type", "@graph", "@context", "@id", "type", "context"}


def read_repaired(text: str, path: Path | None) -> tuple[Card | None, list[Finding]]:
    """The card is None where the text cannot be read at all."""
    found: list[Finding] = []
    repairs = None
    try:
        source = Source(text, path or "<card>")
        parser = Parser(source)
        if source.has_duplicates:
            found.extend(duplicate_keys(source))
        if not any(_looks_like_card(site) for site in parser.sites):
            return None, [*found, empty_card(source)]
        repairs = Repairs(source)
        reported: set[str] = set()
        for _ in range(_MAX_ROUNDS):
            if not _repair_once(parser, repairs, reported):
                break
            parser = Parser(source)
        card = Card(parser, path)
    except CardError as error:
        card = None
        found.append(from_error(error, text))
    return card, [*(repairs.findings.values() if repairs else ()), *found]


def _looks_like_card(site: Site) -> bool:
    return any(key.lower() in _JSON_LD_KEYS or ":" in key for key in site.data)


def _repair_once(parser: Parser, repairs: Repairs, reported: set[str]) -> bool:
    """Repairs the first kind of mistake that the card has. Returns whether anything changed."""
    check_contexts(parser, repairs)
    if repairs.apply():
        return True
    sites = _outside_datasets(parser.sites)
    check_terms(sites, repairs, reported)
    if repairs.apply():
        return True
    check_structure(parser.base, sites, repairs)
    return repairs.apply()


def _outside_datasets(sites: list[Site]) -> list[Site]:
    """A Croissant dataset's own structure is left to mlcroissant."""
    datasets = [
        site.pointer
        for site in sites
        if SC + "Dataset" in site.types and ("conformsTo" in site.data or "recordSet" in site.data)
    ]
    if not datasets:
        return sites
    return [
        site
        for site in sites
        if not any(
            site.pointer[: len(start)] == start and "subjectOf" not in site.pointer[len(start) :]
            for start in datasets
        )
    ]


def empty_card(source: Source) -> Finding:
    message = (
        'The file is empty of cards: nothing in it has an "@type" such as TaskProblem, '
        'TaskSolution or Contract. "ct new" starts one.'
    )
    return finding(source, Place(), "error", "empty-card", message)
