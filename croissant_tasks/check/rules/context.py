"""Mistakes in "@context": none at all, or a namespace that is nearly the right one."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any

from ...base.messages import quote
from ...base.suggestions import one_edit_apart
from ...jsonld.namespaces import CONTEXT_URL, CR, CT, PREFIXES, SC, SC_HTTP, XSD
from ...jsonld.parser import Parser
from ...jsonld.source import Place, Pointer, each_value
from .repairs import Repairs

USUAL_PREFIXES = {**PREFIXES, "croissant": CR, "schema": SC}

_TRIMMED = re.compile(r"^(https?:/*)?(www\.)?|(/v?\d+(\.\d+)*|/tasks?)?[/#]*$")
_TITLES = {CR: "Croissant's", SC: "schema.org's", CT: "Croissant Tasks'", XSD: "XML Schema's"}


@lru_cache(maxsize=1024)
def intended_namespace(written: str) -> str | None:
    """The known namespace that this one is a misspelling of, if any."""
    if written in _TITLES or written == SC_HTTP:
        return None
    bare = _TRIMMED.sub("", written.strip().lower())
    for namespace in _TITLES:
        right = _TRIMMED.sub("", namespace.lower())
        if bare == right or one_edit_apart(bare, right):
            return namespace
    return None


def check_contexts(parser: Parser, repairs: Repairs) -> None:
    for site in parser.sites:
        context = site.data.get("@context")
        if context:
            for pointer, part in each_value(context, (*site.pointer, "@context")):
                _check_namespaces(part, pointer, repairs)
        elif not site.pointer or (len(site.pointer) == 1 and isinstance(site.pointer[0], int)):
            _supply_context(site.data, site.pointer, repairs)


def _check_namespaces(context: Any, pointer: Pointer, repairs: Repairs) -> None:
    if not isinstance(context, dict):
        return
    for name, written in context.items():
        if not isinstance(written, str) or name in ("@base", "@language"):
            continue
        place = Place((*pointer, name))
        if written == SC_HTTP:
            message = (
                f'"{SC_HTTP}" is read as "{SC}" here, but other tools take them for two '
                f'vocabularies. Write "{SC}".'
            )
            edit = repairs.replace(place.pointer, SC, safe=True)
            repairs.report(place, "warning", "http-schema-org", message, edit)
        elif "/" in written and (right := intended_namespace(written)):
            message = (
                f"{quote(written)} is not {_TITLES[right]} namespace, so none of its terms would "
                f'be recognised. Write "{right}".'
            )
            edit = repairs.replace(place.pointer, right, safe=True)
            repairs.report(place, "error", "wrong-namespace", message, edit)


def _supply_context(data: dict[str, Any], pointer: Pointer, repairs: Repairs) -> None:
    similar = (key for key in data if key != "@context" and one_edit_apart(key.lower(), "@context"))
    if misspelt := next(similar, None):
        message = f'{quote(misspelt)} must be "@context", or no key in the card means anything.'
        edit = repairs.rename((*pointer, misspelt), "@context", safe=True)
        repairs.report(Place((*pointer, misspelt), True), "error", "missing-context", message, edit)
        return
    text = repairs.source.text
    used = {p: iri for p, iri in USUAL_PREFIXES.items() if f'"{p}:' in text}
    prefixed = any(re.search(rf'"{prefix}:\w+"\s*:', text) for prefix in used)
    if f'"{CR}' in text and not prefixed:
        return  # Expanded JSON-LD spells out every URI, and needs no context.
    context = used if prefixed else CONTEXT_URL
    advice = f'Add "@context": {quote(context)}.'
    message = f'The card has no "@context", so no key in it means anything. {advice}'
    edit = repairs.add(pointer, "@context", context, safe="@context" not in data)
    repairs.report(Place(pointer), "error", "missing-context", message, edit)
