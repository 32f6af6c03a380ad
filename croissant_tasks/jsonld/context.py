"""What the keys of a card mean under its "@context". Nothing here fetches anything.

pyoxigraph decides what a card says. This follows the context only far enough to tell where a
statement was written, and which keys a JSON-LD reader would drop.
"""

from __future__ import annotations

import json
import re
from functools import cache, cached_property, lru_cache
from typing import Any, NamedTuple

from ..base import resources
from .namespaces import CONTEXT_URL, SC, https_schema

_SCHEMA_ORG = r"https?://schema\.org(/|/docs/jsonldcontext\.json(ld)?)?$"
_SCHEMA_ORG_CONTEXT = {"@vocab": SC, "schema": SC, "id": "@id", "type": "@type"}


class UnknownContext(Exception):
    """A context is given by a URL that has no bundled copy."""


class Term(NamedTuple):
    iri: str | None
    type: str | None = None
    container: tuple[str, ...] = ()
    scoped: Any = None


@cache
def bundled() -> dict[str, Any]:
    """The definitions of our own context. Callers must not change them."""
    definitions: dict[str, Any] = json.loads((resources.VOCAB / "context.jsonld").read_bytes())
    return dict(definitions["@context"])


def bundled_for(text: str) -> dict[str, Any]:
    """The part of our context that a JSON text can use, if it has no other context."""
    definitions = bundled()
    used = definitions.keys() & text.split('"')
    return {**_always_needed(), **{key: definitions[key] for key in used}}


@cache
def _always_needed() -> dict[str, Any]:
    """Keywords, prefixes, and the terms that other definitions name."""
    named = set(json.dumps(list(bundled().values())).split('"'))
    return {k: v for k, v in bundled().items() if k[0] == "@" or k in named or ours().is_prefix(k)}


def inlined(context: Any) -> Any:
    """A context with each URL replaced by its bundled copy."""
    if isinstance(context, list):
        return [inlined(part) for part in context]
    if isinstance(context, str):
        if context == CONTEXT_URL:
            return bundled()
        if re.match(_SCHEMA_ORG, context):
            return _SCHEMA_ORG_CONTEXT
        raise UnknownContext(context)
    if not isinstance(context, dict):
        return context
    own = {
        key: {**value, "@context": inlined(value["@context"])}
        if isinstance(value, dict) and "@context" in value
        else value
        for key, value in context.items()
        if key != "@import"
    }
    imported = context.get("@import")
    return {**inlined(imported), **own} if isinstance(imported, str) else own


class Context:
    """The term definitions that apply at one place. Equal contexts are one object, shared among cards."""

    def __init__(
        self, definitions: dict[str, Any], vocab: str | None = None, base: str | None = None
    ) -> None:
        self.definitions = definitions
        self.vocab = vocab
        self.base = base
        self._terms: dict[str, Term] = {}

    def extended(self, context: Any) -> Context:
        return _extend(self, json.dumps(context))

    def term(self, key: str) -> Term:
        """What a key means. Its `iri` is None if a reader would drop it."""
        found = self._terms.get(key)
        if found is None:
            found = self._define(key, 0)
            if len(self._terms) < 10_000:
                self._terms[key] = found
        return found

    def _define(self, key: str, depth: int) -> Term:
        if key.startswith("@"):
            return Term(key)
        if depth > 20:  # A cycle, which the parser reports.
            return Term(None)
        definition = self.definitions.get(key, key)
        if not isinstance(definition, dict):
            definition = {"@id": definition}
        target = definition.get("@id", definition.get("@reverse", key))
        if not isinstance(target, str):
            return Term(None)
        iri = self._expand(key, depth) if target == key else self._define(target, depth + 1).iri
        container = definition.get("@container") or []
        coercion = definition.get("@type")
        return Term(
            https_schema(iri) if iri else iri,
            coercion if isinstance(coercion, str) else None,
            tuple(map(str, container)) if isinstance(container, list) else (str(container),),
            definition.get("@context"),
        )

    def _expand(self, key: str, depth: int) -> str | None:
        prefix, colon, suffix = key.partition(":")
        if not colon:
            return self.vocab + key if self.vocab else None
        if suffix.startswith("//") or not self.is_prefix(prefix):
            return key
        return (self._define(prefix, depth + 1).iri or "") + suffix

    def is_prefix(self, name: str) -> bool:
        definition = self.definitions.get(name)
        if isinstance(definition, dict):
            return definition.get("@prefix") is True
        return isinstance(definition, str) and definition.endswith(tuple("/#:?[]@"))

    def expand_id(self, written: str, base: str) -> str:
        """The URI that an "@id", or a reference written as a string, stands for."""
        prefix, colon, suffix = written.partition(":")
        if colon and (suffix.startswith("//") or prefix == "_"):
            return https_schema(written)
        if colon and "/" not in prefix and "#" not in prefix:
            return self._expand(written, 0) or written
        return _resolve_relative(self.base or base, written)

    @cached_property
    def _defined_keys(self) -> dict[str | None, str]:
        return {self.term(key).iri: key for key in sorted(self.definitions, key=len, reverse=True)}

    @cached_property
    def _prefixes(self) -> list[tuple[str, str]]:
        names = filter(self.is_prefix, self.definitions)
        return [(name, namespace) for name in names if (namespace := self.term(name).iri)]

    def key_for(self, iri: str) -> str:
        """The shortest key that expands to a URI here, or else the URI itself."""
        if iri in self._defined_keys:
            return self._defined_keys[iri]
        keys = []
        if self.vocab and iri.startswith(self.vocab):
            keys.append(iri[len(self.vocab) :])
        for name, namespace in self._prefixes:
            if iri.startswith(namespace):
                keys.append(f"{name}:{iri[len(namespace) :]}")
        return min((key for key in keys if self.term(key).iri == iri), key=len, default=iri)


@lru_cache(maxsize=4096)
def keys_by_iri(context: Context, keys: tuple[str, ...]) -> dict[str | None, list[str]]:
    """An object's keys by what they mean. Most objects repeat a few sets of keys."""
    found: dict[str | None, list[str]] = {}
    for key in keys:
        found.setdefault(context.term(key).iri, []).append(key)
    return found


def _resolve_relative(base: str, relative: str) -> str:
    if relative.startswith("#"):
        return base.partition("#")[0] + relative
    from urllib.parse import urljoin

    try:
        return urljoin(base, relative)
    except ValueError:
        return relative


EMPTY = Context({})


@lru_cache(maxsize=256)
def _extend(parent: Context, context_json: str) -> Context:
    context = inlined(json.loads(context_json))
    result = parent
    for part in context if isinstance(context, list) else [context]:
        if not isinstance(part, dict):
            result = EMPTY
            continue
        terms = {key: value for key, value in part.items() if not key.startswith("@")}
        base = part.get("@base", result.base)
        result = Context(
            {**result.definitions, **terms}, result.vocab, base if isinstance(base, str) else None
        )
        if "@vocab" in part:
            vocab = part["@vocab"]
            result.vocab = result._define(vocab, 0).iri if isinstance(vocab, str) else None
    return result


@cache
def ours() -> Context:
    return EMPTY.extended(CONTEXT_URL)


@cache
def iri_of(key: str) -> str:
    """The full URI of one of our own keys or type names."""
    return ours().term(key).iri or key
