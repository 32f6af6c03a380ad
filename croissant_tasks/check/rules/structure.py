"""Ids, references and objects that a JSON-LD reader would drop or misread."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from ...base.json_text import one_line
from ...base.messages import quote
from ...cards import vocabulary
from ...jsonld.context import Context
from ...jsonld.graph import is_iri
from ...jsonld.namespaces import CR, CT, SC, local_name
from ...jsonld.parser import Site
from ...jsonld.source import Place, Pointer, Source, each_value
from ..findings import Finding, Severity, finding
from .context import USUAL_PREFIXES
from .repairs import Repairs
from .terms import SCHEMES, classes_of

_CR_LINKS = "input output implementation execution evaluation subTask evaluatedSolution schema"
_CT_LINKS = "task solution evaluator dataset reproduces amends"
# The properties whose values refer to other nodes.
LINKS = frozenset(
    [SC + "isBasedOn"]
    + [CR + name for name in _CR_LINKS.split()]
    + [CT + name for name in _CT_LINKS.split()]
)

# Objects under these properties need an "@type": the default, then others with keys that imply them.
_TYPE_HINTS: dict[str | None, list[tuple[str, set[str]]]] = {
    None: [
        (CR + "TaskProblem", set()),
        (CR + "EvaluationTask", {"evaluatedSolution", "evaluationResults"}),
        (CT + "Contract", {"task", "referenceScore"}),
        (CT + "Evaluator", {"metric", "truthField"}),
        (CR + "TaskSolution", {"isBasedOn"}),
    ],
    CR + "subTask": [(CR + "Task", set()), (CR + "TaskSolution", {"isBasedOn"})],
    CR + "output": [(SC + "Dataset", set()), (CR + "OutputSpec", {"schema"})],
    CR + "implementation": [
        (SC + "SoftwareApplication", set()),
        (SC + "SoftwareSourceCode", {"codeRepository", "command"}),
    ],
    CR + "execution": [(CR + "ExecutionConfig", set())],
    CR + "evaluation": [
        (CR + "EvaluationTask", set()),
        (CR + "EvaluationSpec", {"expectedMetric"}),
    ],
    CR + "evaluatedSolution": [(CR + "TaskSolution", set())],
    CR + "evaluationResults": [(CR + "EvaluationResult", set())],
    CR + "schema": [(CR + "RecordSet", set())],
    CR + "field": [(CR + "Field", set())],
}

# Most ids are of this kind, in which nothing can be wrong.
_PLAIN_PART = r"[\w./:~@+=,-]*(%[0-9A-F]{2}[\w./:~@+=,-]*)*"
_PLAIN_ID = re.compile(
    rf"(https?://[\w.-]+(?=[/#])|urn:(?!/)){_PLAIN_PART}(#{_PLAIN_PART})?", re.ASCII
)
_FORBIDDEN = re.compile(r'[\s<>"{}|\\^`\[\]]|%(?![0-9A-Fa-f]{2})')


def duplicate_keys(source: Source) -> Iterator[Finding]:
    pending: list[tuple[int, Pointer]] = [(source.span(Place())[0], ())]
    while pending:
        opening, pointer = pending.pop()
        first: dict[str | int, int] = {}
        for step, member in source.entries(opening):
            if first.setdefault(step, member.start) != member.start:
                message = (
                    f"{quote(step)} is already given on line {source.position(first[step])[0]}, "
                    "and JSON readers keep only one of the two. Remove one, or list both values."
                )
                place = Place((*pointer, step), on_key=True)
                yield finding(source, place, "error", "duplicate-key", message)
            if source.text[member.value_start] in "{[":
                pending.append((member.value_start, (*pointer, step)))


def check_structure(base: str, sites: list[Site], repairs: Repairs) -> None:
    typed = {site.id for site in sites if site.types}
    described: dict[str, Site] = {}
    for site in sites:
        written = site.data.get("@id")
        if written is not None:
            _check_id(written, (*site.pointer, "@id"), site.context, base, repairs)
            if len(site.data) > 1 and described.setdefault(site.id, site) is not site:
                _check_same_node(described[site.id], site, repairs)
        if site.id not in typed and site.predicate in _TYPE_HINTS:
            _supply_type(site, repairs)
        for key in _link_keys(site.context, tuple(site.data)):
            if type(value := site.data[key]) is dict:
                continue  # The usual case, and it has a site of its own.
            for pointer, item in each_value(value, (*site.pointer, key)):
                if isinstance(item, str):
                    _check_link(item, pointer, site, key, base, repairs)


@lru_cache(maxsize=4096)
def _link_keys(context: Context, keys: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(k for k in keys if context.term(k).iri in LINKS or context.term(k).type == "@id")


def _check_link(
    text: str, pointer: Pointer, site: Site, key: str, base: str, repairs: Repairs
) -> None:
    term = site.context.term(key)
    if term.type == "@id":
        _check_id(text, pointer, site.context, base, repairs)
        return
    looks_like_id = bool(re.fullmatch(r"\S*[:#/]\S+", text))
    # Upstream allows a plain URL under isBasedOn, so there it is only a warning.
    tolerated = term.iri == SC + "isBasedOn"
    if looks_like_id or tolerated:
        right = {"@id": text if looks_like_id else "<its id>"}
        message = f"{quote(key)} is plain text here, which links to nothing. Write {quote(right)}."
        edit = repairs.replace(pointer, right, safe=True) if looks_like_id else None
        severity: Severity = "warning" if tolerated else "error"
        repairs.report(Place(pointer), severity, "reference-as-text", message, edit)


def _check_id(
    written: str, pointer: Pointer, context: Context, base: str, repairs: Repairs
) -> None:
    if _PLAIN_ID.fullmatch(written) or written.startswith("_:"):
        return
    iri = context.expand_id(written, base)
    place, shown = Place(pointer), quote(written)
    scheme, colon, rest = written.partition(":")
    if not written.strip():
        repairs.report(place, "error", "bad-iri", "This id is empty. Fill it in, or remove it.")
        repairs.replace(pointer, f"#empty-{len(repairs.findings)}", safe=False)
    elif _FORBIDDEN.search(written.strip()) and not (is_iri(iri) and " " not in written):
        escaped = _FORBIDDEN.sub(lambda m: "".join(f"%{b:02X}" for b in m[0].encode()), written)
        bad = next(_FORBIDDEN.finditer(written))[0]
        name = "a space" if bad.isspace() else f"the character {quote(bad)}"
        message = (
            f"{shown} contains {name}, so JSON-LD readers drop the whole object. "
            f"Remove it, or write {quote(escaped)}."
        )
        repairs.report(place, "error", "bad-iri", message)
        repairs.replace(pointer, escaped, safe=False)
    elif written != written.strip():
        edit = repairs.replace(pointer, written.strip(), safe=True)
        message = f"{shown} starts or ends with a space, so JSON-LD readers drop it. Remove it."
        repairs.report(place, "error", "bad-iri", message, edit)
    elif not is_iri(iri):
        message = f"{shown} is not a valid URI, so JSON-LD readers drop it."
        repairs.report(place, "error", "bad-iri", message)
        repairs.replace(pointer, f"#invalid-{len(repairs.findings)}", safe=False)
    elif re.match(r"(?!https?://[^/])(h+t+p+s*|https?):?/|www\.", written, re.IGNORECASE):
        message = f'{shown} looks like a URL, but does not start with "https://".'
        repairs.report(place, "warning", "bad-iri", message)
    elif colon and iri == written and not rest.startswith("//") and scheme.lower() not in SCHEMES:
        advice = f'Add "{scheme}": "{USUAL_PREFIXES.get(scheme, "<its URI>")}" there.'
        message = f'The prefix "{scheme}:" of {shown} is not declared in "@context". {advice}'
        repairs.report(place, "warning", "undeclared-prefix", message)


def _supply_type(site: Site, repairs: Repairs) -> None:
    iris = [site.context.term(key).iri or key for key in site.data]
    names = {local_name(iri) for iri in iris if not iri.startswith("@")}
    if "@graph" in iris or (not names and "@id" in iris):
        return
    if site.predicate is None and not vocabulary.properties().intersection(iris):
        return
    hints = _TYPE_HINTS[site.predicate]
    guess = next((iri for iri, signs in hints if signs & names), hints[0][0])
    key = site.context.key_for(guess)
    if not names:
        message = f"This object is empty. Remove it, or fill in the {local_name(guess)}."
        repairs.report(Place(site.pointer), "error", "missing-type", message)
        repairs.replace(site.pointer, None, safe=False)
        return
    edit = repairs.add(site.pointer, "@type", key, safe=len(hints) == 1 and "@type" not in iris)
    advice = "Add" if edit else "It seems to need"
    message = f'This object has no "@type", so tools skip it. {advice} "@type": "{key}".'
    repairs.report(Place(site.pointer), "error", "missing-type", message, edit)


def _check_same_node(first: Site, second: Site, repairs: Repairs) -> None:
    """A node may be described in several places, as long as they do not disagree."""
    clashes = [
        key
        for key, value in second.data.items()
        if key in first.data and key[0] != "@" and _differ(value, first.data[key])
    ]
    clash = next((key for key in clashes if local_name(key) != "description"), None)
    if not clash and first.types and second.types:
        one, other = classes_of(first.types), classes_of(second.types)
        clash = None if one <= other or other <= one else "@type"
    if clash or clashes:
        source = repairs.source
        line = source.position(source.span(Place((*first.pointer, "@id")))[0])[0]
        message = (
            f"The id {quote(second.data['@id'])} is already used on line {line}, with another "
            f"{quote(clash or clashes[0])}. The two would be merged into one: give each its own id."
        )
        pointer = (*second.pointer, "@id")
        # If only the descriptions differ, this may well be one thing.
        repairs.report(Place(pointer), "error" if clash else "warning", "duplicate-id", message)
        if clash:
            repairs.replace(pointer, f"{second.data['@id']}-{len(repairs.findings)}", safe=False)


def _differ(one: Any, other: Any) -> bool:
    if isinstance(one, dict) and isinstance(other, dict) and "@id" in one:
        return bool(one["@id"] != other.get("@id"))
    if isinstance(one, list) and isinstance(other, list):
        return sorted(map(one_line, one)) != sorted(map(one_line, other))
    return bool(one != other)
