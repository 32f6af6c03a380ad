"""The text of queries: saved ones, their parameters, and terms that are probably misspelt."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyoxigraph as ox

from ...base import resources
from ...base.suggestions import closest
from ...cards import vocabulary
from ...errors import CroissantTasksError, InputError
from ...jsonld.context import ours
from ...jsonld.namespaces import PREFIXES

MAX_QUERY_BYTES = 2**20
INDEX_TERMS = "task system metric value unit status contract score kind name uses item".split()

Term = ox.Literal | ox.NamedNode | Sequence[ox.NamedNode]

# Comments, strings and addresses, which are skipped; then a parameter or a prefixed name.
_TOKEN = re.compile(
    r"""\#[^\n]*|"{3}(?:[^\\]|\\.)*?(?:"{3}|\Z)|'{3}(?:[^\\]|\\.)*?(?:'{3}|\Z)"""
    r"""|"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?|<[^<>"{}|^`\s]*+>"""
    r"""|\$(?P<parameter>\w+)|(?<![\w-])(?P<prefix>\w++):(?P<name>\w*)""",
    re.DOTALL,
)
_PARAMETER = re.compile(r"^# \$(\w+) \((\w+)(?:, default (.+?))?\): (.+)$", re.MULTILINE)


@dataclass(frozen=True)
class Parameter:
    """`kind` is text, number, metric, or a kind of card that may be given by name."""

    name: str
    kind: str
    default: str | None
    description: str


@dataclass(frozen=True)
class SavedQuery:
    name: str
    description: str
    parameters: tuple[Parameter, ...]
    text: str


def parameters_of(text: str) -> tuple[Parameter, ...]:
    return tuple(Parameter(n, kind, d or None, why) for n, kind, d, why in _PARAMETER.findall(text))


def saved_queries(folder: Path | None) -> dict[str, SavedQuery]:
    """The bundled ones, and any in the catalog's own `queries` folder."""
    found = {}
    for top in filter(None, (resources.CATALOG, folder)):
        for path in sorted((top / "queries").glob("*.rq")):
            text = _read(path)
            about = text.partition("\n")[0][1:].strip() if text.startswith("#") else ""
            found[path.stem] = SavedQuery(path.stem, about, parameters_of(text), text)
    return dict(sorted(found.items()))


def _read(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path}: the file is not UTF-8 text. Save it as UTF-8.") from None


def query_text(given: str, folder: Path | None) -> tuple[str, str]:
    """The text behind SPARQL, a file's path or a saved query's name, and what to call it in messages."""
    if os.path.isfile(given):
        return _read(Path(given)), given
    if "{" in given or len(given.split()) > 1:
        return given, "query"
    saved = saved_queries(folder)
    if given not in saved:
        near = closest(given, saved, 0.6)
        hint = f'Did you mean "{near}"?' if near else f"The saved ones are {', '.join(saved)}."
        raise CroissantTasksError(f'"{given}" is neither a file nor a saved query. {hint}')
    return saved[given].text, given


def bind(text: str, values: Mapping[str, Term]) -> str:
    """Puts each value, as one RDF term, in place of its $name. No value can change the query's form."""
    unused = set(values)

    def replaced(match: re.Match[str]) -> str:
        if (value := values.get(match["parameter"])) is None:
            return match[0]
        unused.discard(match["parameter"])
        return " ".join(map(str, value)) if isinstance(value, Sequence) else str(value)

    bound = _TOKEN.sub(replaced, text)
    if unused:
        raise CroissantTasksError(f"The query has no parameter ${min(unused)}.")
    return bound


def keywords(text: str) -> list[str]:
    """The bare words, in capitals."""
    return re.findall(r"(?<![\w?$:@-])[A-Z]+\b(?!:)", _TOKEN.sub(" ", text).upper())


def with_prefixes(text: str) -> str:
    """For a server. They share the first line, so that its messages keep their line numbers."""
    own = _declared(text)
    return "".join(f"PREFIX {p}: <{iri}> " for p, iri in PREFIXES.items() if p not in own) + text


def _declared(text: str) -> set[str]:
    return set(re.findall(r"(?i)\bPREFIX\s+([\w-]*):", text))


def _prefixed(iri: str) -> str:
    return next((f"{p}:{iri[len(ns) :]}" for p, ns in PREFIXES.items() if iri.startswith(ns)), iri)


def unknown_terms(text: str) -> Iterator[str]:
    """Such a term matches nothing, and the query would be silently empty."""
    known = {f"ix:{name}" for name in INDEX_TERMS}
    iris = vocabulary.classes() | vocabulary.properties()
    iris |= {space + name for space, names in vocabulary.neighbours().items() for name in names}
    known |= set(map(_prefixed, iris))
    own = _declared(text)
    for prefix, name in dict.fromkeys((m["prefix"], m["name"]) for m in _TOKEN.finditer(text)):
        if (
            prefix not in ("cr", "ct", "sc", "ix")
            or prefix in own
            or f"{prefix}:{name}" in known
            or not name
        ):
            continue
        # Most often the prefix is wrong, or the card's key was taken for the term.
        alike = {t.partition(":")[2]: t for t in sorted(known, key=lambda t: (t[:2] == prefix, t))}
        near = _prefixed(ours().term(name).iri or "") if name in ours().definitions else None
        near = near or alike.get(closest(name, alike, 0.75) or "")
        yield f"{prefix}:{name} is not a term of the vocabulary." + (
            f" Did you mean {near}?" if near else ""
        )
