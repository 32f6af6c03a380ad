"""A Markdown file's YAML front matter, and how we write YAML."""

from __future__ import annotations

import re
from decimal import Decimal
from functools import cache
from typing import Any, NamedTuple

import yaml

from ...base.json_text import Number

_BLOCK = re.compile(r"(\s*---[ \t]*\r?\n)(.*?)(^---[ \t]*(?:\r?\n|\Z))", re.DOTALL | re.MULTILINE)


class Markdown(NamedTuple):
    """A file in four parts, which give the original text when joined."""

    opening: str
    matter: str
    closing: str
    body: str

    @property
    def numbered(self) -> str:
        """The front matter, padded so that its line numbers match those of the file."""
        return "\n" * self.opening.count("\n") + self.matter


def split(text: str) -> Markdown:
    if match := _BLOCK.match(text):
        return Markdown(match[1], match[2], match[3], text[match.end() :])
    return Markdown("", "", "", text)


class _Dumper(yaml.SafeDumper):
    """Keeps a number's digits, and writes no aliases."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        # Thousands of results repeat the same keys and words, and PyYAML would study each anew.
        self._resolve_scalar = cache(super().resolve)
        self.analyze_scalar = cache(super().analyze_scalar)  # type: ignore[method-assign]

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        resolve = self._resolve_scalar if kind is yaml.ScalarNode else super().resolve
        return resolve(kind, value, implicit)

    def ignore_aliases(self, data: Any) -> bool:
        return True


def _number(dumper: yaml.SafeDumper, number: Number) -> yaml.Node:
    # YAML 1.1 reads 1e-05 as text, because it has no decimal point.
    is_float = dumper.resolve(yaml.ScalarNode, number.text, (True, False)).endswith("float")  # type: ignore[no-untyped-call]
    text = number.text if is_float else f"{Decimal(number.text):f}"
    return dumper.represent_scalar(f"tag:yaml.org,2002:{'float' if '.' in text else 'int'}", text)


def _text(dumper: yaml.SafeDumper, text: str) -> yaml.Node:
    # PyYAML would write these line breaks bare, and read them back as others.
    has_odd_break = not text.isascii() and re.search("[\x85\u2028\u2029]", text)
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, '"' if has_odd_break else None)


_Dumper.add_representer(Number, _number)
_Dumper.add_representer(str, _text)


def to_yaml(data: Any, flow: bool = False) -> str:
    style: dict[str, Any] = {"sort_keys": False, "allow_unicode": True, "width": 2**30}
    text: str = yaml.dump(data, Dumper=_Dumper, default_flow_style=flow, **style)
    return text.removesuffix("...\n") if text.endswith("\n...\n") else text
