"""Checks cards: finds the files, checks each one alone, then checks them against each other."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain
from pathlib import Path

from ..base.paths import host_of
from ..cards.card import Card
from ..cards.discovery import card_files, may_embed_cards
from ..cards.resolver import CardLike, CatalogPath, Resolver, is_card_path, main_path, several
from ..errors import CroissantTasksError
from ..jsonld.embedded import is_page
from ..jsonld.namespaces import CT
from ..jsonld.source import BOM, Positions, embedded_paths, read_text
from .card_check import Checked, Options, check_file, check_text, gap_name
from .config import Settings
from .findings import PROFILES, CheckFailed, Finding, Profile, Report, Severity, count_files
from .fixes.recovery import read_repaired
from .parallel import check_each
from .rules.cross_card import CrossCardRules
from .rules.id_conflicts import IdConflicts
from .shacl.engine import Engine

_CHANGED = "{} changed while it was being checked."
_RANK = {"error": 0, "warning": 1, "info": 2}
# Codes that may all describe the same bad value. Only one of them is reported for a place.
_OVERLAPPING = frozenset(
    "wrong-type bad-value bad-path spec-in-solution placeholder value-not-number empty-value "
    "dangling-reference missing-file too-many-values misplaced-term".split()
)


def check_cards(
    cards: CardLike | Iterable[CardLike],
    *,
    profile: Profile = "core",
    shapes: Iterable[Path | str] = (),
    engine: Engine = "auto",
    strict: bool = False,
    fix: bool = False,
    ignore: Iterable[str] = (),
    use_settings: bool = False,
    catalog: CatalogPath = None,
    jobs: int | None = None,
) -> Report:
    """Checks files, folders, names in the catalog or `Card` objects. Runs and fetches nothing.

    A bad card gives a finding, never an exception. `shapes` adds SHACL files to the profile,
    `ignore` drops findings by code, and `fix` applies the safe fixes to the files first. With
    `use_settings`, the codes that the nearest pyproject.toml ignores are dropped too.
    """
    if profile not in PROFILES or engine not in ("auto", "pyshacl"):
        raise CroissantTasksError(f"There is no profile {profile!r} with engine {engine!r}.")
    options = Options(profile, engine, tuple(map(Path, several(shapes))), keep=True)
    if options.shapes:
        _review_house_rules(options)
    given = several(cards)
    paths, in_memory = files_and_cards(given, catalog)
    always, settings = frozenset(several(ignore)), Settings()

    def ignored(path: Path | str) -> frozenset[str]:
        if not use_settings:
            return always
        return always | settings.ignored_in(Path(path).absolute().parent)

    fixed = 0
    if fix:
        from .fixes.apply import fix_file

        fixed = sum(fix_file(path, ignored(path)) for path in paths)

    results = zip(paths, check_each(paths, options, jobs), strict=True)
    report = check_together({}, in_memory, options, catalog, results)
    codes = {path: ignored(path) for path in {finding.path for finding in report.findings}}
    kept = tuple(finding for finding in report.findings if finding.code not in codes[finding.path])
    return report._replace(findings=kept, strict=strict, fixed=fixed)


def _review_house_rules(options: Options) -> None:
    """Rules that cannot be applied are refused before any card is read or fixed."""
    import logging

    from .shacl.house import house_rules

    for warning in house_rules(options.shapes, options.engine)[1]:
        logging.getLogger(__name__).warning(warning)


def check_together(
    checked: dict[Path, Checked],
    in_memory: dict[Path, Card],
    options: Options,
    catalog: CatalogPath,
    coming: Iterable[tuple[Path, Checked]] = (),
) -> Report:
    """Adds `coming`, the cards in memory and linked datasets to `checked`, and judges all as a set."""
    profile = options.profile
    severity: Severity = "warning" if profile == "core" else "error"

    def text_of(path: Path) -> str:
        if path in in_memory:
            return in_memory[path].source.text
        return read_text(path).removeprefix(BOM)

    @lru_cache(maxsize=1)
    def positions(path: Path) -> Positions:
        found = Positions(text_of(path), path)
        if found.checksum != summaries[path].checksum:
            raise CroissantTasksError(_CHANGED.format(path))
        return found

    @lru_cache(maxsize=64)
    def reread(path: Path) -> Card:
        card = read_repaired(text_of(path), path)[0]
        if card is None:
            raise CroissantTasksError(_CHANGED.format(path))
        return card

    found: list[Finding] = []
    conflicts = IdConflicts(reread, severity)
    results = chain(list(checked.items()), coming)
    for path, result in _with_the_rest(results, in_memory, options, checked):
        checked[path] = result._replace(card=None)
        found += result.findings
        if result.summary:
            found += conflicts.with_earlier(path, result.summary.owned, result.card)

    summaries = {path: result.summary for path, result in checked.items() if result.summary}
    lacks = {str(path): each.lacks for path, each in checked.items() if each.lacks is not None}
    resolver = Resolver(catalog, frozenset(checked))
    found += conflicts.with_catalog(resolver)
    for finding in CrossCardRules(summaries, reread, positions, resolver, severity).findings():
        if is_gap := finding.code.startswith("lacks-"):
            lacks[finding.path] = tuple(sorted({*lacks[finding.path], gap_name(finding.code)}))
        if profile != "core" or not is_gap:
            found.append(finding)
    return Report(profile, count_files(checked), tuple(_one_per_place(found)), lacks)


def _with_the_rest(
    results: Iterable[tuple[Path, Checked]],
    in_memory: dict[Path, Card],
    options: Options,
    so_far: dict[Path, Checked],
) -> Iterator[tuple[Path, Checked]]:
    """A card in memory takes the place of the file that it came from."""
    own = {p: check_text(card.source.text, card.path, options) for p, card in in_memory.items()}
    for path, result in results:
        yield path, own.pop(path, result)
    yield from own.items()
    for path in _linked_datasets(so_far):
        yield path, check_file(path, options._replace(shapes=()))


def require(cards: Iterable[CardLike], catalog: CatalogPath = None) -> None:
    """Raises `CheckFailed` unless the cards pass the core profile."""
    given, options = several(cards), Options(gaps=False, warnings=False, keep=True)
    paths, in_memory = files_and_cards(given, catalog)
    results = zip(paths, check_each(paths, options), strict=True)
    if check_together({}, in_memory, options, catalog, results).conforms:
        return
    # The report that the caller sees has the warnings too.
    if not (report := check_cards(given, catalog=catalog)).conforms:
        raise CheckFailed(report)


def open_checked(card: CardLike, resolver: Resolver) -> Card:
    """A card that passes the core profile. Given a dataset, returns the card embedded in it."""
    is_file = not isinstance(card, Card) and is_card_path(card)
    target = card if is_file else resolver.open(card)
    require([target], catalog=resolver.catalog)
    return resolver.open_task(target)


def files_and_cards(
    given: list[CardLike], catalog: CatalogPath
) -> tuple[list[Path], dict[Path, Card]]:
    """The files that paths, folders and names stand for, and the cards that were given in memory."""
    found: dict[str, Path] = {}
    in_memory = {}
    for index, item in enumerate(given):
        if isinstance(item, Card):
            in_memory[item.path or Path(f"<card {index}>" if index else "<card>")] = item
            continue
        path = Path(item)
        if os.path.isdir(path):
            paths = list(card_files(path))
            if not paths:
                raise CroissantTasksError(f"{path}: has no .jsonld or Croissant .json file.")
        else:
            is_there = os.path.exists(path) or host_of(path)
            paths = [path if is_there else Resolver(catalog).open(item).path or path]
        for file in paths:
            inner = embedded_paths(file) if is_page(file) or may_embed_cards(file) else []
            # A dataset is checked itself, beside its cards. A page is only a container.
            cards = (inner or [main_path(file)]) if is_page(file) else [file, *inner]
            for each in cards:
                found.setdefault(os.path.abspath(each), each)
    return list(found.values()), in_memory


def _linked_datasets(checked: dict[Path, Checked]) -> list[Path]:
    """Dataset files that the cards name and that were not given themselves."""
    linked = {
        os.path.realpath(reference.file): Path(os.path.normpath(reference.file))
        for result in checked.values()
        if result.summary
        for reference in result.summary.references
        if reference.file
        and os.path.isfile(reference.file)
        and (reference.predicate == CT + "dataset" or reference.predicate.endswith("/input"))
    }
    given = {os.path.realpath(path) for path in checked} if linked else set()
    return [path for real, path in linked.items() if real not in given]


def _one_per_place(found: list[Finding]) -> Iterator[Finding]:
    """Sorts the findings and drops repeats. Where rules overlap, the most severe one is kept."""
    found.sort(key=lambda f: (*f[:3], _RANK[f.severity], f.code, f.message, str(f.violation)))
    seen: set[tuple[object, ...]] = set()
    for finding in found:
        topic = finding.message
        if finding.code in _OVERLAPPING:
            topic = ""
        elif finding.code == "metric-spelling":  # Two rules report this, in different words.
            topic = finding.code
        if (key := (*finding[:3], topic)) not in seen:
            seen.add(key)
            yield finding
