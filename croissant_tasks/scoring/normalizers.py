"""The normalisations that an evaluator can declare for text. They apply in the order given."""

from __future__ import annotations

import re
import string
import unicodedata
from collections.abc import Callable
from typing import Any

from .columns import choice

_PUNCTUATION = str.maketrans("", "", string.punctuation)
_STEPS: dict[str, Callable[[str], str]] = {
    "unicode": lambda text: unicodedata.normalize("NFKC", text),
    "case": str.lower,
    "punctuation": lambda text: text.translate(_PUNCTUATION),
    "articles": lambda text: re.sub(r"\b(a|an|the)\b", " ", text),
    "whitespace": lambda text: " ".join(text.split()),
}
_SQUAD = ["case", "punctuation", "articles", "whitespace"]


def normaliser(steps: Any) -> Callable[[str], str]:
    names = _SQUAD if steps == "squad" else steps if isinstance(steps, list | tuple) else [steps]
    for name in names:
        choice("normalize", name, *_STEPS)

    def normalise(text: str) -> str:
        text = unicodedata.normalize("NFC", text)
        for name in names:
            text = _STEPS[name](text)
        return text

    return normalise
