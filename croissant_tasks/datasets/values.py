"""Converts one value to a plain JSON value of some type. A value that does not fit raises.

Frozen contracts pin the results, so their forms must not change.
"""

from __future__ import annotations

import base64
import io
import math
import re
from decimal import Decimal
from importlib import import_module
from typing import Any

from ..base import units
from ..tables import json_lines
from . import media_store
from .media_types import IMAGE

NO_VALUE = {"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None"}
_BOOLEANS = dict.fromkeys("true t yes y 1 1.0".split(), True)
_BOOLEANS |= dict.fromkeys("false f no n 0 0.0".split(), False)
# The package and our extra for each module that decodes media.
_LIBRARIES = {
    "PIL.Image": ("pillow", "images"),
    "librosa": ("librosa", "audio"),
    "pydicom": ("pydicom", "dicom"),
}


def library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        package, extra = _LIBRARIES[name]
        advice = f'pip install "croissant-tasks[{extra}]"'
        raise ValueError(f"decoding it needs {package}: {advice}") from None


def plain(value: Any) -> Any:
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return "data:application/octet-stream;base64," + base64.b64encode(value).decode()
    if isinstance(value, dict):
        return {key.rpartition("/")[2]: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if hasattr(value, "isoformat"):
        return value.isoformat()
    if hasattr(value, "getpixel"):
        # Pixels rather than an encoded file, whose bytes would differ between library versions.
        pixels = base64.b64encode(value.tobytes()).decode()
        return {"mode": value.mode, "size": list(value.size), "pixels": pixels}
    raise TypeError(f"a value of type {type(value).__name__} cannot be handed to a stage")


def boolean(value: Any) -> bool:
    return _BOOLEANS[str(value).lower()]


def integer(value: Any) -> int:
    if isinstance(value, str):
        if value.isascii() and value.isdigit():
            return int(value)
        value = units.decimal({"true": "1", "false": "0"}.get(value.lower(), value))
    if value != int(value):
        raise ValueError(value)
    return int(value)


def as_text(value: Any) -> str:
    if isinstance(value, str | int | float | Decimal):
        return str(value)
    if isinstance(value, dict | tuple):
        raise ValueError(value)
    return str(plain(value))


def box(value: Any) -> list[float]:
    numbers = re.split(r"[,\s]+", value.strip("[]() ")) if isinstance(value, str) else value
    if len(numbers) != 4:
        raise ValueError(value)
    return list(plain([float(number) for number in numbers]))


def image(value: Any) -> Any:
    if isinstance(value, bytes):
        value = library("PIL.Image").open(io.BytesIO(value))
        if value.format == "TIFF" and value.n_frames > 1:
            raise ValueError(value)
    elif isinstance(value, str) or (isinstance(value, dict) and "pixels" not in value):
        raise ValueError(value)
    return plain(value)


def media_file(kind: str, value: Any) -> Any:
    """Takes bytes, or Hugging Face's struct of `bytes` and `path`. A sound's address stays text."""
    if isinstance(value, str) and (kind != IMAGE or media_store.REFERENCE.fullmatch(value)):
        return value
    content = value["bytes"] if isinstance(value, dict) and "bytes" in value else value
    if isinstance(content, bytes):
        return media_store.keep(content)
    if kind != IMAGE and content is value:
        return plain(value)
    raise ValueError(value)


def is_null(value: Any) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def parsed_json(text: str) -> Any:
    try:
        return json_lines.parse(text.removeprefix("\ufeff"))
    except ValueError:
        raise ValueError(
            'which is not JSON. Write it as JSON, or split it by a "separator".'
        ) from None
