"""Edits a README's front matter, and leaves every other line, comment and digit as it was.

No edit is trusted: the edited text must read as the old data with just those changes. Reading YAML
is slow, so in that trial each list that we add is cut to its first item.
"""

from __future__ import annotations

import textwrap
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import yaml

from ..base.json_text import Number
from ..errors import InputError
from ..formats.huggingface.front_matter import to_yaml
from ..formats.json_yaml import Part, read_yaml
from ..jsonld.source import Pointer


class _Edit(NamedTuple):
    """Puts `write(value)` between two offsets. The value extends or replaces the one at `pointer`."""

    start: int
    end: int
    write: Callable[[Any], str]
    pointer: Pointer
    value: Any
    extends: bool


class _Composer(yaml.SafeLoader):
    """Gives an alias its own place in the text. PyYAML would give that of its anchor."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        if not self.check_event(yaml.AliasEvent):
            return super().compose_node(parent, index)
        alias = self.get_event()  # type: ignore[no-untyped-call]
        return yaml.ScalarNode("alias", alias.anchor, alias.start_mark, alias.end_mark)


class YamlEditor:
    """`top` is what `text` reads as. Pointers refer to that, and edits at one place keep their order."""

    def __init__(self, text: str, top: Part) -> None:
        self._text, self._top = text, top
        self._edits: list[_Edit] = []

    def replace(self, part: Part, value: Any) -> None:
        node = self._node_of(part)
        start, end = node.start_mark.index, node.end_mark.index
        write = _in_line(" " if start == end else "", as_items=False)
        if _is_block(node):
            end, indented = self._end_of(node), _in_block(node)
            write = lambda new: indented(new).lstrip(" ")  # noqa: E731
        self._edits.append(_Edit(start, end, write, part.pointer, value, False))

    def extend(self, part: Part, items: list[Any]) -> None:
        """Adds to a list. A single value becomes a list, and a missing top-level key is added."""
        if isinstance(part.data, dict):
            raise part.error("must be a list.")
        key, *inner = part.pointer
        if not inner and key not in self._top.mapping():
            # One past the end, since another edit may extend the last list of the text.
            at, write = len(self._text) + 1, lambda new: to_yaml({key: new})
        elif not isinstance(part.data, list):
            self.replace(part, items if part.data is None else [part.data, *items])
            return
        elif not isinstance(node := self._node_of(part), yaml.SequenceNode):
            raise self._refusal()
        elif _is_block(node):
            at, write = self._end_of(node), _in_block(node)
        else:
            at = node.value[-1].end_mark.index if node.value else node.end_mark.index - 1
            write = _in_line(", " if node.value else "", as_items=True)
        self._edits.append(_Edit(at, at, write, part.pointer, items, True))

    def edited(self) -> tuple[str, Part]:
        """The new text, and what it reads as."""
        if not self._edits:
            return self._text, self._top
        trial = [edit._replace(value=_sample(edit.value)) for edit in self._edits]
        try:
            is_safe = read_yaml(self._top.path, self._text_with(trial)).data == self._data(trial)
        except InputError:
            is_safe = False
        if not is_safe:
            raise self._refusal()
        return self._text_with(self._edits), replace(self._top, data=self._data(self._edits))

    def _refusal(self) -> InputError:
        return InputError(
            f"{self._top.path}: the front matter has a layout that cannot be edited safely. Write "
            "one key on each line, and no anchors (&name) on what must change."
        )

    @cached_property
    def _root(self) -> yaml.Node | None:
        root: yaml.Node | None = yaml.compose(self._text, _Composer)
        return root

    def _node_of(self, part: Part) -> yaml.Node:
        node = self._root
        for step in part.pointer:
            if isinstance(node, yaml.MappingNode):
                node = next((v for key, v in reversed(node.value) if key.value == step), None)
            else:
                node = node.value[step] if isinstance(node, yaml.SequenceNode) else None
        if node is None:  # It comes from an alias, or from a merged mapping.
            raise self._refusal()
        return node

    def _end_of(self, node: yaml.Node) -> int:
        """The end of a block's last line. Its own mark lies past any comments that follow it."""
        while _is_block(node):
            node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
        return self._text.index("\n", node.end_mark.index - 1) + 1

    def _text_with(self, edits: list[_Edit]) -> str:
        pieces, at = [], 0
        for edit in sorted(edits, key=lambda edit: edit.start):
            pieces += [self._text[at : edit.start], edit.write(edit.value)]
            at = edit.end
        return "".join(pieces) + self._text[at:]

    def _data(self, edits: list[_Edit]) -> Any:
        data: Any = deepcopy(self._top.mapping())
        for edit in edits:
            *steps, last = edit.pointer
            holder = data
            for step in steps:
                holder = holder[step]
            value = self._as_read(edit.value)
            holder[last] = [*holder.get(last, ()), *value] if edit.extends else value
        return data

    def _as_read(self, value: Any) -> Any:
        """YAML has its own spelling for numbers with an exponent. All else reads back as it is."""
        if isinstance(value, dict):
            return {key: self._as_read(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return list(map(self._as_read, value))
        if isinstance(value, float):
            digits = value.text if isinstance(value, Number) else repr(value)
            if "e" in digits.lower():
                return read_yaml(self._top.path, to_yaml(value)).data
        return value


def _is_block(node: yaml.Node) -> bool:
    return isinstance(node, yaml.CollectionNode) and not node.flow_style


def _in_block(node: yaml.Node) -> Callable[[Any], str]:
    return lambda value: textwrap.indent(to_yaml(value), " " * node.start_mark.column)


def _in_line(before: str, as_items: bool) -> Callable[[Any], str]:
    return lambda value: before + to_yaml(value if as_items else [value], flow=True).strip()[1:-1]


def _sample(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _sample(inner) for key, inner in value.items()}
    return list(map(_sample, value[:1])) if isinstance(value, list) else value
