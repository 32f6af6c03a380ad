"""A query's $parameters: which it has, of what kind, and the terms that their values become."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pyoxigraph as ox

from ...base import units
from ...cards.identity import valid_uri
from ...cards.metrics import metric_name
from ...errors import CroissantTasksError
from ...jsonld.namespaces import XSD
from ..index.binding import TOKEN, Term, bind
from ..index.lookups import KINDS, Source, resolve

# Such as "# $least (number, default 0.9): The least score."
_DECLARATION = re.compile(r"# ?\$(\w+) ?\((\w+)(?:, ?(default|example) (.+?))?\) ?: ?(.+)")
_OBJECT = re.compile(r"(?<![\w:/|^?$-])(\w++:\w++|a)\s++([?$]\w++)")
_COMPARISON = re.compile(r"(\?\w++)\s*+[!<>=]++\s*+(\$\w++)")
# What a parameter is, if it is not declared and follows one of these properties.
_KIND_AFTER = {
    "ix:task": "task",
    "ix:contract": "contract",
    "ix:disputes": "contract",
    "ix:system": "system",
    "ix:metric": "metric",
    "ix:date": "date",
    "ix:value": "number",
    "ix:subtaskValue": "number",
    **dict.fromkeys(["ix:shots", "ct:seed", "ct:gpus", "ct:cpus"], "integer"),
    **dict.fromkeys(["ix:subset", "ix:split", "ix:revision", "ix:subtaskName", "sc:name"], "text"),
}


@dataclass(frozen=True)
class Parameter:
    """`kind` is text, number, integer, date, metric, system, or a kind of card, which may be named."""

    name: str
    kind: str
    default: str | None
    description: str
    # A value to try, which unlike a default is never used unasked.
    example: str | None = field(default=None, repr=False)


def parameters_of(text: str) -> tuple[Parameter, ...]:
    """Those that the query's comments declare."""
    lines = (" ".join(line.split()) for line in text.splitlines())
    return tuple(
        Parameter(name, kind, value if use == "default" else None, why, value)
        for match in filter(None, map(_DECLARATION.fullmatch, lines))
        for name, kind, use, value, why in [match.groups()]
    )


def properties_before(text: str) -> dict[str, str]:
    """For each parameter, a property that it is the value of, or is compared with the value of."""
    code = TOKEN.sub(lambda token: token[0] if token.lastgroup else " ; ", text)
    found = {term: name for name, term in reversed(_OBJECT.findall(code))}
    found = {term: found[v] for v, term in _COMPARISON.findall(code) if v in found} | found
    return {term[1:]: name for term, name in found.items() if term.startswith("$")}


def kinds_of(text: str) -> dict[str, str]:
    """The kind of each parameter that is declared, or whose place in the query tells."""
    found = {n: _KIND_AFTER[p] for n, p in properties_before(text).items() if p in _KIND_AFTER}
    found |= dict.fromkeys(re.findall(r"(?i)\b(?:LIMIT|OFFSET)\s++\$(\w+)", text), "integer")
    return found | {parameter.name: parameter.kind for parameter in parameters_of(text)}


def with_values(text: str, given: Mapping[str, Any], source: Source, *, web: bool = False) -> str:
    """Binds the query's parameters. On the `web` all values come as text, and there is no command."""
    declared = {parameter.name: parameter for parameter in parameters_of(text)}
    values = {name: p.default for name, p in declared.items()} | dict(given)
    for name, value in values.items():
        if value is None and name in declared:
            needed = f"a value for ${name}" if web else f"--param {name}=VALUE"
            raise CroissantTasksError(f"The query needs {needed}: {declared[name].description}")
    kinds = kinds_of(text)
    return bind(text, {n: _term(n, v, kinds.get(n), source, web) for n, v in values.items()})


def _term(name: str, value: Any, kind: str | None, source: Source, web: bool) -> Term:
    text = str(value).encode(errors="replace").decode()
    if kind in KINDS:
        iri = resolve(source, text, [kind], advice="") if web else resolve(source, text, [kind])
        return ox.NamedNode(iri)
    if kind == "integer":
        if not (whole := re.fullmatch(r"([0-9]{1,18})(\.0*)?", text.strip())):
            raise CroissantTasksError(f'The parameter {name} must be a whole number, not "{text}".')
        return int(whole[1])
    if kind == "date":
        if not re.fullmatch(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", text):
            raise CroissantTasksError(f'The parameter {name} must be YYYY-MM-DD, not "{text}".')
        return ox.Literal(text, datatype=ox.NamedNode(XSD + "date"))
    is_number = units.decimal(text) is not None
    if kind == "number" or (
        kind is None and (is_number if web else isinstance(value, int | float))
    ):
        if not is_number:
            raise CroissantTasksError(f'The parameter {name} must be a number, not "{text}".')
        return ox.Literal(float(text))
    if kind is None and re.match("https?://|urn:", text) and valid_uri(text):
        return ox.NamedNode(text)
    return ox.Literal(metric_name(text) if kind == "metric" else text)
