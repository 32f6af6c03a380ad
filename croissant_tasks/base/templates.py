"""Renders Jinja templates. Pass users' text through the filter that escapes it for that language."""

from __future__ import annotations

import json
import keyword
import re
import shlex
from functools import cache
from typing import Any

import jinja2

from .messages import plural
from .paths import slug


def _python(value: Any) -> str:
    return (
        json.dumps(value, ensure_ascii=False)
        if isinstance(value, str) and value.isprintable()
        else repr(value)
    )


def _is_identifier(name: str) -> bool:
    """Whether a name can be a field of a generated class without shadowing a type."""
    reserved = keyword.iskeyword(name) or name in ("str", "int", "float", "bool", "list", "Any")
    return bool(re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name)) and not reserved


def _yaml(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in text)


def _markdown(value: Any) -> str:
    return re.sub(r"([\\`*\[\]<>|#$&~]|(?<!\w)_|_(?!\w))", r"\\\1", " ".join(str(value).split()))


def _shell(value: Any) -> str:
    return shlex.quote(str(value))


@cache
def _environment(package: str) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(package),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        py=_python, yaml=_yaml, md=_markdown, sh=_shell, slug=slug, plural=plural
    )
    environment.tests["identifier"] = _is_identifier
    return environment


def render(template: str, package: str, /, **values: Any) -> bytes:
    """Renders `template`.jinja from the `templates` folder of a package."""
    return _environment(package).get_template(f"{template}.jinja").render(values).encode()
