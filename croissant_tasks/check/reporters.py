"""A report as text, JSON, SARIF 2.1.0 or a W3C SHACL validation report."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .. import __version__
from ..base.messages import plural, printable
from ..errors import CroissantTasksError
from ..jsonld.namespaces import CT, SH
from .findings import Finding, Report, count_files, failing_paths

FORMATS = ("text", "json", "sarif", "turtle")

_COLOURS = {"error": "1;31", "warning": "1;33", "info": "1;36"}
_LISTED_CARDS = 20


def render_report(report: Report, format: str = "text", *, colour: bool = False) -> str:
    """A report as text, json, sarif or turtle."""
    if format == "text":
        return "\n".join(_text(report, colour))
    if format == "turtle":
        return _turtle(report)
    if format not in FORMATS:
        raise CroissantTasksError(f'There is no report format "{format}".')
    return json.dumps(_sarif(report) if format == "sarif" else report.to_dict(), indent=2)


def _text(report: Report, colour: bool) -> Iterator[str]:
    def paint(text: str, code: str) -> str:
        return f"\x1b[{code}m{text}\x1b[0m" if colour else text

    for finding in report.findings:
        tint = _COLOURS[finding.severity]
        place = paint(printable(f"{finding.path}:{finding.line}:{finding.column}:"), "1")
        label = paint(f"{finding.severity} {finding.code}:", tint)
        yield f"{place} {label} {printable(finding.message)}"
        if len(finding.excerpt.strip()) > 1:
            start, end = finding.marked
            gutter = f"{finding.line:>5}"
            yield f"{paint(gutter + ' |', '2')} {printable(finding.excerpt)}"
            underline = " " * start + paint("^" * max(end - start, 1), tint)
            yield f"{paint(' ' * len(gutter) + ' |', '2')} {underline}"
    if report.findings:
        yield ""
    yield from map(printable, _completeness(report))
    counts = Counter(finding.severity for finding in report.findings)
    found = ", ".join(plural(counts[severity], severity) for severity in ("error", "warning"))
    outcome = paint("passed", "1;32") if report.conforms else paint("failed", _COLOURS["error"])
    failing = count_files(failing_paths(report))
    some = f"{failing:,} of " if 0 < failing < report.files else ""
    yield f"{some}{plural(report.files, 'file')} {outcome} the {report.profile} profile: {found}."
    if report.fixed:
        yield f"Made {plural(report.fixed, 'fix', 'fixes')}."
    if fixable := sum(finding.edit is not None for finding in report.findings):
        yield f"--fix can repair {fixable} of these."


def _completeness(report: Report) -> Iterator[str]:
    lacking = {path: gaps for path, gaps in report.lacks.items() if gaps}
    if report.profile != "core" or not report.lacks:
        return
    if len(lacking) > _LISTED_CARDS:
        usual = Counter(gap for gaps in lacking.values() for gap in gaps).most_common()
        yield "To be complete, cards lack: " + ", ".join(f"{gap} ({n:,})" for gap, n in usual) + "."
    else:
        for path, gaps in lacking.items():
            yield f"{path}: to be complete, it lacks: {', '.join(gaps)}."
    failed = {finding.path for finding in report.errors}
    complete = len(report.lacks.keys() - lacking.keys() - failed)
    hint = " --profile complete shows where." if lacking else ""
    yield f"Complete: {complete:,} of {plural(len(report.lacks), 'card')}.{hint}"


def _uri(path: str) -> str:
    from urllib.parse import quote

    file = Path(path)
    return file.as_uri() if file.is_absolute() else quote(file.as_posix(), errors="replace")


def _sarif(report: Report) -> dict[str, Any]:
    from .codes import explanations

    known = explanations()
    codes = sorted({finding.code for finding in report.findings})

    def rule(code: str) -> dict[str, Any]:
        if code not in known:
            return {"id": code}
        summary, advice = known[code]
        return {"id": code, "shortDescription": {"text": summary}, "help": {"text": advice}}

    def result(finding: Finding) -> dict[str, Any]:
        width = max(finding.marked[1] - finding.marked[0], 1)
        region = {
            "startLine": finding.line,
            "startColumn": finding.column,
            "endColumn": finding.column + width,
        }
        location = {"artifactLocation": {"uri": _uri(finding.path)}, "region": region}
        return {
            "ruleId": finding.code,
            "ruleIndex": codes.index(finding.code),
            "level": "note" if finding.severity == "info" else finding.severity,
            # To SARIF, a single brace starts a placeholder.
            "message": {"text": finding.message.replace("{", "{{").replace("}", "}}")},
            "locations": [{"physicalLocation": location}],
        }

    results = list(map(result, report.findings))
    driver = {"name": "ct-shacl", "version": __version__, "rules": list(map(rule, codes))}
    return {
        "$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
        "version": "2.1.0",
        "runs": [
            {"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": results}
        ],
    }


def _turtle(report: Report) -> str:
    """By SHACL's own rule, sh:conforms is true only where there is no result of any severity."""
    from rdflib import RDF, BNode, Graph, Literal, Namespace, URIRef

    sh, ct, graph, top = Namespace(SH), Namespace(CT), Graph(), BNode("report")
    graph.bind("sh", sh)
    graph.bind("ct", ct)
    graph.add((top, RDF.type, sh.ValidationReport))
    graph.add((top, sh.conforms, Literal(not report.findings)))
    graph.add((top, ct.passes, Literal(report.conforms)))
    severities = {"error": sh.Violation, "warning": sh.Warning, "info": sh.Info}
    for number, finding in enumerate(report.findings):
        result, file = BNode(f"result{number:06}"), URIRef(_uri(str(Path(finding.path).absolute())))
        component, focus, path = finding.violation or (None, None, None)
        rule = ct[f"rule/{finding.code}"]
        if component:
            rule = URIRef(component) if ":" in component else sh[f"{component}ConstraintComponent"]
        graph.add((top, sh.result, result))
        for predicate, value in (
            (RDF.type, sh.ValidationResult),
            (sh.resultSeverity, severities[finding.severity]),
            (sh.resultMessage, Literal(printable(finding.message))),
            (sh.focusNode, URIRef(focus) if focus else file),
            (sh.resultPath, URIRef(path) if path else None),
            (sh.sourceConstraintComponent, rule),
            (ct.code, Literal(finding.code)),
            (ct.file, file),
            (ct.line, Literal(finding.line)),
            (ct.column, Literal(finding.column)),
        ):
            if value is not None:
                graph.add((result, predicate, value))
    return graph.serialize(format="turtle").rstrip()
