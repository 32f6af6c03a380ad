"""Draws a plan or a lineage, as Mermaid or as SVG."""

from __future__ import annotations

from html import escape

import networkx as nx

_WIDTH, _HEIGHT, _GAP = 220, 36, 44


def mermaid(graph: nx.DiGraph[str]) -> str:
    def text(label: str) -> str:
        return (
            '"' + "".join(c if c.isalnum() or c in " ._,/-" else f"#{ord(c)};" for c in label) + '"'
        )

    ids = {node: f"n{number}" for number, node in enumerate(graph)}
    lines = [
        f"  {ids[node]}[{text(label)}]"
        for node, label in nx.get_node_attributes(graph, "label").items()
    ]
    for (start, end), facts in graph.edges.items():
        files = facts.get("files", [])
        lines.append(f"  {ids[start]} -->{f'|{text(_listed(files))}|' if files else ''} {ids[end]}")
    return "\n".join(["flowchart TD", *lines])


def _listed(files: list[str]) -> str:
    return ", ".join(files)


def _text(x: float, y: float, label: str, style: str, width: int = 28) -> str:
    shown = " ".join("".join(c for c in label if c.isprintable() or c.isspace()).split())
    shown = shown if len(shown) <= width else shown[: width - 1] + "…"
    return f'<text x="{x:g}" y="{y:g}" {style}>{escape(shown)}</text>'


def _box(x: float, y: float, height: int) -> str:
    return (
        f'<rect x="{x:g}" y="{y:g}" width="{_WIDTH}" height="{height}" rx="6" fill="#eef2ff" '
        'stroke="#667"/>'
    )


def _arrow(path: str) -> str:
    return f'<path d="{path}" fill="none" stroke="#667" marker-end="url(#tip)"/>'


def _picture(width: float, height: float, parts: list[str]) -> str:
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:g}" height="{height:g}" '
        f'viewBox="0 0 {width:g} {height:g}" font-family="sans-serif">'
    )
    tip = (
        '<marker id="tip" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="8" markerHeight="8" '
        'orient="auto"><path d="M0 0 8 4 0 8z" fill="#667"/></marker>'
    )
    return "\n".join(
        [head, '<rect width="100%" height="100%" fill="#fff"/>', tip, *parts, "</svg>"]
    )


def column_svg(graph: nx.DiGraph[str]) -> str:
    """Draws the steps in one column, in order. An edge that skips steps curves around them."""
    row = {node: number for number, node in enumerate(graph)}
    left, step = 40 + 18 * len(row), _HEIGHT + _GAP
    middle, right, parts = left + _WIDTH / 2, left + _WIDTH, []
    for (start, end), facts in graph.edges.items():
        files = facts.get("files", [])
        top, bottom = 10 + row[start] * step, 10 + row[end] * step
        skipped = row[end] - row[start] - 1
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
        parts.append(_arrow(path))
        parts += [_text(*at, _listed(files), 'font-size="11" fill="#445"')] if files else []
    for node, label in nx.get_node_attributes(graph, "label").items():
        y = 10 + row[node] * step
        parts += [
            _box(left, y, _HEIGHT),
            _text(middle, y + 23, label, 'font-size="14" text-anchor="middle"'),
        ]
    return _picture(right + left + 150, len(row) * step - _GAP + 20, parts)


def layered_svg(graph: nx.DiGraph[str]) -> str:
    """Draws each node to the right of those it depends on. Edges implied by a longer path are omitted."""
    cycles = nx.condensation(graph)
    group, direct = cycles.graph["mapping"], nx.transitive_reduction(cycles)
    places: dict[str, tuple[float, float]] = {}
    for column, layer in enumerate(nx.topological_generations(cycles)):
        members = (node for part in layer for node in cycles.nodes[part]["members"])
        heights = {
            n: max((places[p][1] for p in graph.predecessors(n) if p in places), default=0)
            for n in members
        }
        nodes = sorted(sorted(heights), key=heights.__getitem__)
        places |= {n: (10 + column * (_WIDTH + _GAP), 10 + row * 56) for row, n in enumerate(nodes)}
    parts = []
    for start, end in graph.edges:
        if direct.has_edge(group[start], group[end]):
            (x1, y1), (x2, y2) = places[start], places[end]
            parts.append(
                _arrow(
                    f"M{x1 + _WIDTH} {y1 + 22} C{x1 + _WIDTH + 24} {y1 + 22} {x2 - 28} {y2 + 22} "
                    f"{x2} {y2 + 22}"
                )
            )
    for node, (x, y) in places.items():
        facts = graph.nodes[node]
        parts += [
            _box(x, y, 44),
            _text(x + 10, y + 16, facts["kind"], 'font-size="11" fill="#445"'),
        ]
        parts.append(_text(x + 10, y + 34, facts["label"], 'font-size="12.5"', 31))
    width, height = (max(place[axis] for place in places.values()) for axis in (0, 1))
    return _picture(width + _WIDTH + 10, height + 54, parts)
