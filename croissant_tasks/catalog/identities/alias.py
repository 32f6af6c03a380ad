"""Plans the cards that join a name to a system or benchmark, or part it from one.

Each pair of names has a card of its own, so that two people's aliases never conflict in git.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ...base.digests import text_hash
from ...base.json_text import Json
from ...base.jsonable import Jsonable
from ...base.messages import first_few, listing, plural, quote
from ...base.paths import slug
from ...errors import CroissantTasksError
from ...jsonld.namespaces import CT
from ..index import lookups
from .benchmarks import Benchmarks, benchmark_key, short_id
from .names import Identity
from .systems import Systems, system_key

_LONGEST = 500
_KEYS = {"system": system_key, "benchmark": benchmark_key}


@dataclass(frozen=True)
class Aliased(Jsonable):
    """The name that the system or benchmark goes by, and the ids of the cards that changed."""

    kind: str
    name: str
    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    cards: tuple[Json, ...] = field(default=(), repr=False)


class _Pair(NamedTuple):
    """Another name of an identity, or the id of a task of it."""

    kind: str
    identity: Identity
    other: str
    is_task: bool = False

    def card_id(self, joins: bool) -> str:
        key, name = _KEYS[self.kind], self.identity.name
        mark = text_hash(ascii((self.kind, key(name), key(self.other), joins)))[:12]
        return f"{CT}alias/{slug(name, '-')}-{mark}"

    def card(self, joins: bool) -> Json:
        key = ("sameAs" if self.is_task else "alternateName") if joins else "differentFrom"
        # In a benchmark's card, plain text under differentFrom is a task's id.
        is_wrapped = self.kind == "benchmark" and not (self.is_task or joins)
        return {
            "@id": self.card_id(joins),
            "@type": f"{self.kind.capitalize()}Identity",
            "name": self.identity.name,
            key: {"@value": self.other} if is_wrapped else self.other,
        }

    def stated_by(self, joins: bool) -> set[str]:
        """The ids of the cards that join the two, or that part them."""
        key = _KEYS[self.kind]
        return {
            card.id
            for card in self.identity.cards
            for name in ((*card.aliases, *card.same_as) if joins else card.different_from)
            if key(name) == key(self.other)
        }


def plan_alias(
    source: lookups.Source, name: str, others: Sequence[str], kind: str | None, joins: bool
) -> Aliased:
    names = [each.strip() for each in (name, *others)]
    _check(names, kind)
    systems, benchmarks = Systems(source), Benchmarks(source)
    kind = kind or _kind_of(names, systems, benchmarks)
    if kind == "system":
        pairs = _joined_systems(systems, names) if joins else _parted_systems(systems, names)
        unknown = [each for each in names[1:] if not systems.is_known(each)]
    else:
        pairs = list((_joined_tasks if joins else _parted_tasks)(benchmarks, names))
        unknown = [each for each in names[1:] if not benchmarks.is_known(each)]
    cards, removed = {}, set()
    for pair in pairs:
        against = pair.stated_by(not joins)
        own = against & {pair.card_id(not joins)}
        if joins and against - own:
            raise CroissantTasksError(
                f'{min(against - own)} states that "{short_id(pair.other)}" is not '
                f'"{pair.identity.name}".'
            )
        removed |= own
        # To part two names, it is enough to remove the only card that joins them.
        if not pair.stated_by(joins) and (joins or not own or against - own):
            cards[pair.card_id(joins)] = pair.card(joins)
    notes = [f'No score has the {kind} "{each}" yet.' for each in unknown if joins]
    ids = tuple(cards), tuple(sorted(removed))
    return Aliased(kind, pairs[0].identity.name, *ids, tuple(notes), tuple(cards.values()))


def _check(names: list[str], kind: str | None) -> None:
    if kind not in (None, *_KEYS):
        raise CroissantTasksError(f'The kind is system or benchmark, not "{kind}".')
    if len(set(names)) < 2:
        raise CroissantTasksError("Give at least two different names.")
    for name in names:
        if not 0 < len(name) <= _LONGEST or not name.isprintable():
            raise CroissantTasksError(
                f"{quote(name)} is not a name, which is one line of 1 to {_LONGEST} characters."
            )
        if " @ " in name:
            raise CroissantTasksError(
                f'"{name}" is a variant. Give the name before " @ ": an alias holds for all variants.'
            )


def _kind_of(names: list[str], systems: Systems, benchmarks: Benchmarks) -> str:
    as_systems, as_tasks = (sum(map(each.is_known, names)) for each in (systems, benchmarks))
    if as_systems and as_tasks and (as_systems == len(names)) == (as_tasks == len(names)):
        raise CroissantTasksError(
            f"{listing(names)} name both systems and tasks. Pass --kind system or --kind benchmark."
        )
    return "benchmark" if as_tasks > as_systems else "system"


def _only(owners: Sequence[Identity | None], name: str) -> Identity:
    """The identity that some of the names have already, or else a new one."""
    found = list({owner.name: owner for owner in owners if owner}.values())
    if len(found) > 1:
        raise CroissantTasksError(
            f"{listing(owner.name for owner in found)} each have an identity, so their names cannot "
            'be joined. First take a name from one with "ct catalog alias --remove".'
        )
    return found[0] if found else Identity(name)


def _joined_systems(systems: Systems, names: list[str]) -> list[_Pair]:
    identity = _only(list(map(systems.names.asked, names)), names[0])
    return [_Pair("system", identity, name) for name in names if name != identity.name]


def _parted_systems(systems: Systems, names: list[str]) -> list[_Pair]:
    own = systems.resolve(names[0])
    pairs = [_Pair("system", systems.identity(own), name) for name in names[1:]]
    for pair in pairs:
        is_stated = pair.stated_by(True) or pair.stated_by(False)
        if system_key(pair.other) == system_key(own):
            raise _main_name(own)
        if not is_stated and pair.other not in systems.similar(own):
            raise _not_joined(pair.other, own)
    return pairs


def _joined_tasks(benchmarks: Benchmarks, names: list[str]) -> Iterator[_Pair]:
    owners = list(map(benchmarks.names.asked, names))
    tasks = {
        name: benchmarks.named(name)
        for name, owner in zip(names, owners, strict=True)
        if not owner or benchmarks.is_id(name)
    }
    for name, found in tasks.items():
        if len(found) > 1:
            choices = first_few(list(map(short_id, found)), 8)
            raise CroissantTasksError(
                f'"{name}" names {plural(len(found), "task")}. Pick from: {choices}.'
            )
    ids = [task for found in tasks.values() for task in found]
    identity = _only([*owners, *map(benchmarks.of, ids)], short_id(names[0]))
    yield from (_Pair("benchmark", identity, task, is_task=True) for task in ids)
    for name in names:
        if name != identity.name and not benchmarks.is_id(name):
            yield _Pair("benchmark", identity, name)


def _parted_tasks(benchmarks: Benchmarks, names: list[str]) -> Iterator[_Pair]:
    if not (identity := benchmarks.names.asked(names[0])):
        raise CroissantTasksError(
            f'No benchmark is named "{names[0]}". See "ct catalog list --kind benchmark".'
        )
    shown = {*benchmarks.tasks(identity.name), *identity.tasks, *identity.different_from}
    for name in names[1:]:
        if benchmark_key(name) == benchmark_key(identity.name):
            raise _main_name(identity.name)
        pairs = [
            _Pair("benchmark", identity, t, True) for t in benchmarks.named(name) if t in shown
        ]
        alias = _Pair("benchmark", identity, name)
        if not benchmarks.is_id(name) and (alias.stated_by(True) or alias.stated_by(False)):
            pairs.append(alias)
        if not pairs:
            raise _not_joined(name, identity.name)
        yield from pairs


def _main_name(name: str) -> CroissantTasksError:
    return CroissantTasksError(
        f'"{name}" is the main name. Give it first, and then those to remove.'
    )


def _not_joined(other: str, name: str) -> CroissantTasksError:
    return CroissantTasksError(f'"{other}" is not a name of "{name}".')
