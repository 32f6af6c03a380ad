"""Draws a plan, as Mermaid or as SVG."""

from __future__ import annotations

import textwrap
from html import escape

import networkx as nx

from ..cards.finder import CardLike, CatalogPath, Finder
from ..check.checker import open_checked
from ..errors import CroissantTasksError
from .outline import outline

_WIDTH, _HEIGHT, _GAP = 220, 36, 44


def draw_plan(card: CardLike, format: str = "mermaid", *, catalog: CatalogPath = None) -> str:
    """The steps of a contract or problem, and the files that pass between them."""
    if format not in ("mermaid", "svg"):
        raise CroissantTasksError(f'A plan is drawn as mermaid or svg, not "{format}".')
    finder = Finder(catalog)
    graph = outline(open_checked(card, finder), None, finder).plan.graph()
    return _mermaid(graph) if format == "mermaid" else _svg(graph)


def _mermaid(graph: nx.DiGraph[str]) -> str:
    def text(label: str) -> str:
        return (
            '"' + "".join(c if c.isalnum() or c in " ._,/-" else f"#{ord(c)};" for c in label) + '"'
        )

    ids = {node: f"n{number}" for number, node in enumerate(graph)}
    lines = [
        f"  {ids[node]}[{text(label)}]"
        for node, label in nx.get_node_attributes(graph, "label").items()
    ]
    for (start, end), files in nx.get_edge_attributes(graph, "files").items():
        lines.append(f"  {ids[start]} -->{f'|{text(_listed(files))}|' if files else ''} {ids[end]}")
    return "\n".join(["flowchart TD", *lines])


def _listed(files: list[str]) -> str:
    return ", ".join(files)


def _svg(graph: nx.DiGraph[str]) -> str:
    """The steps stand in one column, as they run; an edge that skips some bends round them."""

    def text(x: float, y: float, label: str, style: str) -> str:
        shown = textwrap.shorten("".join(c for c in label if c.isprintable() or c.isspace()), 999)
        shown = shown if len(shown) <= 28 else shown[:27] + "…"
        return f'<text x="{x:g}" y="{y:g}" {style}>{escape(shown)}</text>'

    row = {node: number for number, node in enumerate(graph)}
    left, step = 40 + 18 * len(row), _HEIGHT + _GAP
    middle, right, parts = left + _WIDTH / 2, left + _WIDTH, []
    for (start, end), files in nx.get_edge_attributes(graph, "files").items():
        top, bottom, skipped = (
            10 + row[start] * step,
            10 + row[end] * step,
            row[end] - row[start] - 1,
        )
        if not skipped:
            path, at = f"M{middle:g} {top + _HEIGHT} V{bottom}", (middle + 6, bottom - _GAP / 2 + 4)
        else:
            # Data comes down the left side, and files from stages down the right.
            side, reach = (
                (left, -24 - 18 * skipped) if row[start] == 0 else (right, 24 + 18 * skipped)
            )
            y1, y2 = top + _HEIGHT / 2, bottom + _HEIGHT / 2
            path = f"M{side} {y1:g} C{side + reach} {y1:g} {side + reach} {y2:g} {side} {y2:g}"
            at = (side + reach * 0.75 + (4 if reach > 0 else -32), (y1 + y2) / 2)
        parts.append(f'<path d="{path}" fill="none" stroke="#667" marker-end="url(#tip)"/>')
        parts += [text(*at, _listed(files), 'font-size="11" fill="#445"')] if files else []
    for node, label in nx.get_node_attributes(graph, "label").items():
        y = 10 + row[node] * step
        parts.append(
            f'<rect x="{left}" y="{y}" width="{_WIDTH}" height="{_HEIGHT}" rx="6" fill="#eef2ff" '
            'stroke="#667"/>'
        )
        parts.append(text(middle, y + 23, label, 'font-size="14" text-anchor="middle"'))
    size = f'width="{right + left + 150}" height="{len(row) * step - _GAP + 20}"'
    tip = (
        '<marker id="tip" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="8" markerHeight="8" '
        'orient="auto">'
    )
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" '
        'style="background:#fff">'
    )
    return "\n".join(
        [head, f'{tip}<path d="M0 0 8 4 0 8z" fill="#667"/></marker>', *parts, "</svg>"]
    )
