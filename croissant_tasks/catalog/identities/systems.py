"""Says which of the names in a catalog's scores are one system.

Names are joined by a hub's id, in any letter case, or by a card. Names that only look alike are
suggested. A score names its system as "name @ variant", and the variant plays no part here.
"""

from __future__ import annotations

import re
from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from ...base.messages import first_few, plural
from ...base.suggestions import did_you_mean, folded
from ...errors import CroissantTasksError
from ..index import lookups
from .names import Identity, Names

# A model's id on a hub, alone, as an address, or after the provider that Inspect loads it with.
_HUB_ID = re.compile(
    r"(?:hf://|https://huggingface\.co/|hf/|vllm/|sglang/)?([A-Za-z0-9][\w.-]*/[\w.-]+)", re.ASCII
)

# What a score has in place of a name. Only the variant tells such systems apart.
_UNNAMED = "unnamed"


class Written(NamedTuple):
    """A system as scores name it. A claim goes by its contract's name, which is in `stored`."""

    stored: str
    name: str
    variant: str | None


def system_key(name: str) -> str:
    match = _HUB_ID.fullmatch(name.strip())
    return (match[1] if match else name.strip()).casefold()


def _last_part(name: str) -> str:
    return name.rpartition("/")[2] if _HUB_ID.fullmatch(name) else name


class Systems:
    def __init__(self, source: lookups.Source) -> None:
        self.names = Names(lookups.items_of_kind(source, "system").values(), system_key)
        self._claimants, self._spellings = _claimants(source), dict[str, str]()
        # What the scores say, by the name that their system goes by.
        self.written: dict[str, list[Written]] = defaultdict(list)
        for stored in sorted(row[0] for row in source.ask("systems")):
            own, written = self.read(stored)
            self.written[own].append(written)

    def read(self, stored: str) -> tuple[str, Written]:
        """The name that a system goes by, given what a score or run calls it, and that name's parts."""
        name, _, variant = self._claimants.get(stored, stored).partition(" @ ")
        if name == _UNNAMED:
            name, variant = stored, ""
        if identity := self.names.holder(name):
            own = identity.name
        elif match := _HUB_ID.fullmatch(name):
            own = self._spellings.setdefault(system_key(name), match[1])
        else:
            own = name
        return own, Written(stored, name, variant or None)

    def is_known(self, name: str) -> bool:
        """Whether a card or a score has this name."""
        return bool(self.names.claims(name)) or system_key(name) in map(system_key, self.written)

    def find(self, name: str) -> str | None:
        """The name that a system goes by, given any of its names. None if there is no such system."""
        if identity := self.names.asked(name):
            return identity.name
        if name in self.written:
            return name
        key = system_key(name)
        found = [own for own in self.written if system_key(own) == key]
        found = found or [
            own for own in self.written if key in map(system_key, map(_last_part, self.all(own)))
        ]
        if len(found) > 1:
            raise CroissantTasksError(
                f'"{name}" names {plural(len(found), "system")}. Pick one: {first_few(found, 8)}. '
                "If they "
                'are one, say so with "ct catalog alias".'
            )
        return found[0] if found else None

    def resolve(self, name: str) -> str:
        if found := self.find(name):
            return found
        part = folded(_last_part(name))
        holders = sorted((own for own in self.written if part and part in folded(own)), key=len)
        hint = f"It is part of these names: {first_few(holders, 8)}." if holders else ""
        hint = hint or did_you_mean(name, self.written, 'See "ct catalog list --kind system".')
        raise CroissantTasksError(f'The catalog has no system named "{name}". {hint}')

    def identity(self, own: str) -> Identity:
        return next((i for i in self.names.claims(own) if i.name == own), Identity(own))

    def all(self, own: str) -> list[str]:
        """Every name of a system, stated or found in a score."""
        written = (each.name for each in self.written.get(own, ()))
        return list(dict.fromkeys([own, *self.identity(own).aliases, *written]))

    def has_evidence(self, own: str) -> bool:
        """Whether more than an equal name says that its scores are those of one system."""
        return bool(self.identity(own).cards or _HUB_ID.fullmatch(own))

    def similar(self, own: str) -> list[str]:
        """The other systems whose name differs only in its owner, letter case or separators."""
        looks = {folded(_last_part(name)) for name in self.all(own)}
        apart = set(map(system_key, self.identity(own).different_from))
        found = {other for look in looks for other in self._by_look.get(look, ())}
        alike = (other for other in found if other != own and system_key(other) not in apart)
        return sorted(alike, key=lambda other: self.written[other][0].stored)

    @cached_property
    def _by_look(self) -> dict[str, set[str]]:
        found = defaultdict(set)
        for own, written in self.written.items():
            for each in written:
                found[folded(_last_part(each.name))].add(own)
        return found


def _claimants(source: lookups.Source) -> dict[str, str]:
    """The name of each contract's solution, by the contract's name, where that is clear."""
    contracts = lookups.items_of_kind(source, "contract").values()
    own = {c.id: iri for c in contracts for iri, role in c.uses.items() if role == "solution"}
    names = {iri: item.name for iri, item in lookups.items_by_id(source, own.values()).items()}
    found = defaultdict(set)
    for contract in contracts:
        found[contract.name].add(names.get(own.get(contract.id, ""), contract.name))
    return {name: systems.pop() for name, systems in found.items() if len(systems) == 1}
