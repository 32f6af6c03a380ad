"""Keys and types that a JSON-LD reader would drop, or take for something else.

Terms of other vocabularies pass untouched. A near miss of one of ours is an error, since its
value would be lost; an undefined term that resembles none is a warning.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache, lru_cache
from typing import NamedTuple

from ...base.messages import listing, quote
from ...base.suggestions import closest, folded, one_edit_apart
from ...cards import vocabulary
from ...jsonld.context import Context, ours
from ...jsonld.namespaces import CR, CT, SC, local_name
from ...jsonld.parser import Site
from ...jsonld.source import Place, Pointer
from ..findings import Severity
from ..fixes.repairs import Repairs
from .context import USUAL_PREFIXES, intended_namespace

_KEYWORDS = (
    "@context @id @type @graph @value @list @set @language @index @included @reverse @nest "
    "@direction"
).split()
_OWNERS = {CR: "Croissant", CT: "Croissant Tasks", SC: "schema.org"}
_DATA_TYPES = {
    "Text": ("str", "te"),
    "Integer": ("int", "long"),
    "Float": ("fl", "dou", "num"),
    "Boolean": ("bool",),
}
_PREFIXED = re.compile(r"([A-Za-z][\w.-]*):(?!//)")
SCHEMES = frozenset("urn doi mailto file data tag did ark info hdl swh arxiv git oci pkg".split())


class Slip(NamedTuple):
    severity: Severity
    code: str
    message: str
    meant: str | None = None
    safe: bool = False
    # Slips with the same cause are reported once.
    cause: str | None = None


def check_terms(sites: list[Site], repairs: Repairs, reported: set[str]) -> None:
    for site in sites:
        for key, slip in _key_slips(site.context, site.types, site.slot, tuple(site.data)):
            pointer = (*site.pointer, key)
            edit = repairs.rename(pointer, slip.meant, slip.safe) if slip.meant else None
            _report(slip, Place(pointer, on_key=True), edit, repairs, reported)
        if site.slot == CR + "field":
            _check_data_type(site, repairs)
        written = site.data.get("@type")
        for index, name in enumerate(written if isinstance(written, list) else [written]):
            if name is not None and (wrong := _type_slip(site.context, name)):
                at: Pointer = (*site.pointer, "@type", *([index] if name is not written else []))
                edit = repairs.replace(at, wrong.meant, wrong.safe) if wrong.meant else None
                _report(wrong, Place(at), edit, repairs, reported)


def _check_data_type(site: Site, repairs: Repairs) -> None:
    for key, value in site.data.items():
        term = site.context.term(key)
        name = value.get("@id") if isinstance(value, dict) else value if term.type else None
        iri = (
            site.context.term(name).iri
            if term.iri == CR + "dataType" and isinstance(name, str)
            else None
        )
        if iri and iri.startswith((SC, CR)) and not _is_defined(iri):
            typed = local_name(iri).lower()
            meant = next((t for t, starts in _DATA_TYPES.items() if typed.startswith(starts)), None)
            hint = (
                f'Did you mean "{site.context.key_for(SC + meant)}"?'
                if meant
                else "Use Text, Integer, Float or Boolean."
            )
            message = f"{quote(name)} is not a data type, so values would go unchecked. {hint}"
            repairs.report(Place((*site.pointer, key)), "warning", "unknown-term", message)


def _report(
    slip: Slip, place: Place, edit: tuple[int, int, str] | None, repairs: Repairs, done: set[str]
) -> None:
    if slip.cause not in done:
        repairs.report(place, slip.severity, slip.code, slip.message, edit)
    if slip.cause:
        done.add(slip.cause)


def classes_of(types: tuple[str, ...], slot: str | None) -> frozenset[str]:
    """What a node is, by its "@type" or else by the one class that its property takes."""
    if not types and slot:
        ranges = [found for found in vocabulary.ranges(slot) if found != SC + "URL"]
        types = tuple(ranges) if len(ranges) == 1 else ()
    return frozenset().union(*map(vocabulary.ancestors, types))


@lru_cache(maxsize=4096)
def _key_slips(
    context: Context, types: tuple[str, ...], slot: str | None, keys: tuple[str, ...]
) -> tuple[tuple[str, Slip], ...]:
    classes = classes_of(types, slot)
    owner = local_name(types[0] if types else vocabulary.ranges(slot or "")[0]) if classes else ""
    slips = ((key, _key_slip(context, key, classes, owner)) for key in keys)
    return tuple((key, slip) for key, slip in slips if slip)


@lru_cache(maxsize=4096)
def _key_slip(context: Context, key: str, classes: frozenset[str], owner: str) -> Slip | None:
    iri = context.term(key).iri
    if iri in _KEYWORDS or key == "$schema" or (iri is None and key in context.definitions):
        return None
    keyword = "@" + folded(key).removeprefix("@")
    if key.startswith("@") or (keyword in _KEYWORDS[:4] and key not in context.definitions):
        meant = keyword if keyword in _KEYWORDS else closest(key, _KEYWORDS)
        hint = f' Write "{meant}".' if meant else ""
        message = f"{quote(key)} is not a JSON-LD keyword, so it would be ignored.{hint}"
        return Slip("error", "unknown-term", message, meant, safe=meant == keyword)
    if slip := _prefix_slip(context, key, iri):
        return slip
    if iri and iri in vocabulary.properties() and not iri.startswith(SC):
        return _misplaced(context, key, iri, classes, owner)
    if iri and not iri.startswith(tuple(_OWNERS)):
        return _unusable(key, iri)

    name = local_name(iri or key)
    fitting = _fitting(classes)
    if _is_defined(iri):
        # A real term elsewhere can still be a slip here: schema:value on a result, or "stage".
        near = [n for n in (name, name + "s") if n in fitting]
        if not near or iri in fitting.values():
            return None
        meant = fitting[near[0]]
    else:
        meant = _meant(name, fitting, vocabulary.properties(), str.islower)
    what = f"a property of {owner}" if owner else "a known property"
    return _unknown(context, key, iri, meant, what, safe=meant in fitting.values())


@lru_cache(maxsize=1024)
def _type_slip(context: Context, name: str) -> Slip | None:
    iri = context.term(name).iri
    if slip := _prefix_slip(context, name, iri):
        return slip
    if iri in vocabulary.classes() or (_is_defined(iri) and local_name(name)[:1].isupper()):
        return None
    if iri and not iri.startswith(tuple(_OWNERS)):
        return _unusable(name, iri)
    known = _names(vocabulary.classes())
    meant = _meant(local_name(iri or name), known, vocabulary.classes(), str.isupper)
    return _unknown(context, name, iri, meant, "a known type", safe=True)


def _is_defined(iri: str | None) -> bool:
    return any(
        iri and iri.startswith(namespace) and (iri[len(namespace) :] in names or "/RAI/" in iri)
        for namespace, names in vocabulary.neighbours().items()
    )


@lru_cache(maxsize=256)
def _fitting(classes: frozenset[str]) -> dict[str, str]:
    return _names({iri for kind in classes for iri in vocabulary.properties_of(kind)})


def _names(iris: set[str] | frozenset[str]) -> dict[str, str]:
    """Terms by the names that authors know them by."""
    return {name: iri for iri in sorted(iris) for name in (local_name(iri), _plain_key(iri))}


@cache
def _plain_key(iri: str) -> str:
    return local_name(ours().key_for(iri))


def _meant(
    name: str, fitting: dict[str, str], every: frozenset[str], initial: Callable[[str], bool]
) -> str | None:
    """The term intended: first among those that fit the place, then ours, then the borrowed."""
    borrowed = {
        other: namespace + other
        for namespace, names in vocabulary.neighbours().items()
        for other in names
        if initial(other[0])
    }
    tiers = (fitting, _names(every), borrowed)
    for tier in tiers:
        if same := next((n for n in sorted(tier) if folded(n) == folded(name)), None):
            return tier[same]
    if near := closest(name, fitting):
        return fitting[near]
    part = folded(name) if len(name) > 4 else "?"
    longer = [n for n in fitting if folded(n).startswith(part)] or [
        n for n in fitting if folded(n).endswith(part)
    ]
    if longer:
        return fitting[min(longer, key=len)]
    return next((tier[near] for tier in tiers[1:] if (near := closest(name, tier, 0.9))), None)


def _unknown(
    context: Context, written: str, iri: str | None, meant: str | None, what: str, safe: bool
) -> Slip:
    if meant is None:
        advice = 'Declare a prefix of your own in "@context" and use that, or remove it.'
        if iri is None:
            message = f'{quote(written)} is not defined in "@context", so it would be lost.'
            return Slip("error", "unknown-term", f"{message} {advice}")
        owner = next(title for prefix, title in _OWNERS.items() if iri.startswith(prefix))
        owner = owner if ":" in written else "Croissant Tasks or schema.org"
        message = f"{quote(written)} is not a term of {owner}, so no tool will read it. {advice}"
        return Slip("warning", "undefined-term", message)
    key = context.key_for(meant)
    typed, right = folded(local_name(written)), folded(local_name(key))
    only_a_typo = bool(iri and iri.startswith(SC)) and meant.startswith(SC)
    ours_lost = meant in vocabulary.properties() | vocabulary.classes() or what == "a known type"
    severity: Severity = "warning" if only_a_typo and not ours_lost else "error"
    message = f'{quote(written)} is not {what}, so it would be ignored. Did you mean "{key}"?'
    sure = typed == right or (safe and len(typed) > 4 and one_edit_apart(typed, right))
    return Slip(severity, "unknown-term", message, key, sure)


def _prefix_slip(context: Context, written: str, iri: str | None) -> Slip | None:
    match = _PREFIXED.match(written)
    if not match or iri != written or match[1] in SCHEMES:
        return None
    prefix, name = match[1], written[match.end() :]
    declared = [p for p in context.definitions if context.is_prefix(p)]
    near = closest(prefix, declared)
    namespace = USUAL_PREFIXES.get(prefix) or (context.term(near).iri if near else None)
    start = (
        f'The prefix "{prefix}:" is not declared in "@context", so {quote(written)} is not read.'
    )
    key = context.key_for(namespace + name) if namespace else None
    if key and "//" not in key:
        return Slip("error", "undeclared-prefix", f'{start} Write "{key}".', key, safe=True)
    advice = f'Add "{prefix}": "{namespace or "<its address>"}" there.'
    return Slip("error", "undeclared-prefix", f"{start} {advice}", key, cause=prefix)


def _unusable(written: str, iri: str) -> Slip | None:
    """A term of some other vocabulary, unless its address is broken or nearly one of ours."""
    name = local_name(iri)
    if right := intended_namespace(iri.removesuffix(name)):
        message = f'{quote(written)} is in the wrong namespace. Write "{right}{name}".'
        return Slip("error", "wrong-namespace", message, right + name, safe=True)
    if re.search(r'[\s<>"{}|\\^`]', iri) or ":" not in iri:
        message = f"{quote(written)} does not make a valid address, so it would be lost. Rename it."
        return Slip("error", "bad-iri", message)
    return None


def _misplaced(
    context: Context, key: str, iri: str, classes: frozenset[str], owner: str
) -> Slip | None:
    domains = vocabulary.domains(iri)
    if iri == CR + "value" and classes & {SC + "PropertyValue", SC + "QuantitativeValue"}:
        return _unknown(context, key, iri, SC + "value", f"a property of {owner}", safe=True)
    judged = classes & (vocabulary.classes() | {SC + "SoftwareSourceCode"})
    if not judged or classes.intersection(domains) or _is_defined(iri):
        return None
    if iri == CR + "metric" and CR + "EvaluationSpec" in classes:
        meant = CR + "expectedMetric"
        return _unknown(context, key, iri, meant, f"a property of {owner}", safe=False)
    homes = listing(map(local_name, domains), "or").replace('"', "")
    message = f"{quote(key)} belongs on {homes}. On {owner} it would be ignored: move it."
    return Slip("error" if iri.startswith(CT) else "warning", "misplaced-term", message)
