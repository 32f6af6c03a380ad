"""Turns the JSON parser's complaint into the slip that an author made, with a fix if safe."""

from __future__ import annotations

import json
import re
from typing import NamedTuple

from ..errors import CardError
from .source import Source

_STRING = r'"(?:[^"\\]|\\.)*"'
_BARE_WORDS = {"True": "true", "False": "false", "None": "null"}


class Edit(NamedTuple):
    """Text to put between two offsets."""

    start: int
    end: int
    text: str


class JsonError(CardError):
    edit: Edit | None = None


class _Slip(NamedTuple):
    offset: int
    message: str
    edit: Edit | None = None


def explain(source: Source, error: ValueError) -> JsonError:
    if isinstance(error, json.JSONDecodeError):
        slip = _slip(source.text, error.pos, error.msg)
    else:
        slip = _unusable_number(source.text)
    result = JsonError(slip.message, source.path, *source.position(slip.offset), "json-syntax")
    result.edit = slip.edit
    return result


def explain_text(text: str, error: json.JSONDecodeError) -> tuple[int, str]:
    """The offset and cause of a syntax error in JSON that is not a card."""
    return _slip(text, error.pos, error.msg)[:2] if text.strip() else (0, "The file is empty.")


def _unusable_number(text: str) -> _Slip:
    for match in re.finditer(rf"{_STRING}|(NaN|-?Infinity)|(-?\d[\d.eE+-]*)", text):
        if match[1]:
            message = f"{match[1]} is not a JSON value. Give a number, or leave this entry out."
            return _Slip(match.start(), message)
        if match[2] and (len(match[2]) > 400 or abs(float(match[2].rstrip(".eE+-"))) > 1.7e308):
            return _Slip(match.start(), "This number is too large or too long to be read.")
    return _Slip(0, "A number in this file cannot be read.")


def _slip(text: str, at: int, complaint: str) -> _Slip:
    if not text.strip():
        return _Slip(0, 'The file is empty. Start a card with "ct new".')
    if "\0" in text[:4]:
        return _Slip(0, "The file is not UTF-8 text. Save it with the encoding UTF-8.")
    if complaint.startswith(("Invalid control", "Unterminated")):
        if text[at] == "\t":
            return _Slip(at, "A tab inside quotes must be written \\t.", Edit(at, at + 1, "\\t"))
        return _Slip(at, "The closing quote is missing. (Write a line break in text as \\n.)")
    if complaint.startswith("Invalid \\"):
        return _Slip(at, "A backslash inside quotes must be doubled. In a path, write / instead.")
    if at >= len(text):
        return _Slip(len(text.rstrip()), "The file ends too early: a closing } or ] is missing.")
    return _stray_text(text, at) or _punctuation(text, at, complaint)


def _stray_text(text: str, at: int) -> _Slip | None:
    """Habits from Python, JavaScript, word processors and chat replies."""
    if text.startswith(("//", "/*", "#"), at):
        return _Slip(at, 'JSON has no comments. Remove this comment, or move it to "description".')
    if text.startswith("```", at):
        return _Slip(at, "This is a Markdown code fence. Keep only the JSON between the fences.")
    if text.startswith(("<<<<<<<", "=======", ">>>>>>>"), at):
        return _Slip(at, "This is a merge conflict marker. Finish the merge first.")
    if text[at] in "'\u2018\u201c\u201d":
        quoted = re.compile(r"'([^'\"\\\n]*)'|\u201c([^\"\u201d\\\n]*)\u201d").match(text, at)
        edit = Edit(at, quoted.end(), f'"{quoted[0][1:-1]}"') if quoted else None
        return _Slip(at, 'JSON text needs straight double quotes: "like this".', edit)
    if not text[at].isprintable() or text[at].isspace():
        message = f"An invisible character (U+{ord(text[at]):04X}) stands here. Remove it."
        return _Slip(at, message, Edit(at, at + 1, " " if text[at].isspace() else ""))
    for word, right in _BARE_WORDS.items():
        if re.compile(rf"{word}\b(?!\s*:)").match(text, at):
            return _Slip(at, f"JSON spells {word} as {right}.", Edit(at, at + len(word), right))
    return None


def _punctuation(text: str, at: int, complaint: str) -> _Slip:
    here = text[at]
    before = len(text[:at].rstrip())
    previous = text[before - 1 : before]
    if "trailing comma" in complaint or (here in "}]" and previous == ","):
        comma = at if here == "," else before - 1
        message = "JSON allows no comma after the last entry. Remove this comma."
        return _Slip(comma, message, Edit(comma, comma + 1, ""))
    if here == "," and previous == ",":
        return _Slip(at, "There are two commas in a row. Remove one.", Edit(at, at + 1, ""))
    if complaint.startswith("Extra data"):
        return _Slip(
            at,
            "More follows the end of the JSON. Remove it, look for a } too many above, "
            "or put several objects in one list.",
        )
    if complaint.startswith("Expecting ','"):
        return _missing_comma(text, at, before)
    if complaint.startswith("Expecting ':'"):
        return _Slip(at, "A colon is missing after this key.")
    if complaint.startswith("Expecting property"):
        if here.isdigit() and text[at - 2 : at - 1].isdigit():
            return _Slip(at - 1, "This looks like a decimal comma. Write the number with a point.")
        if here in "{[":
            return _Slip(at, "A key is missing before this value, or a closing } above it.")
        return _Slip(at, "A key must be in double quotes.")
    if here in ",}]":
        return _Slip(at, "A value is missing here.")
    if here in ".+":
        return _Slip(at, "A JSON number starts with a digit or a minus sign, as in 0.5.")
    if not before:
        return _Slip(at, "This is not JSON, which starts with { or [.")
    return _Slip(at, "This is not a JSON value. Text must be in double quotes.")


def _missing_comma(text: str, at: int, before: int) -> _Slip:
    here = text[at]
    if here in "}]":
        return _Slip(at, f"This {here} does not match the bracket that is open. One is missing.")
    if here == ":":
        return _Slip(at, "A key stands inside a list. A closing ] or an opening { is missing.")
    if before == at and text[at - 1].isdigit():
        return _Slip(at, "This is not a JSON number. Write digits alone, or put it in quotes.")
    if here not in '"{[' and "\n" not in text[before:at] and text[before - 1] == '"':
        return _Slip(before - 1, 'A quote inside text must be written \\", or one is missing.')
    edit = Edit(before, before, ",") if "\n" in text[before:at] and here in '"{[' else None
    return _Slip(before, "A comma is missing after this value.", edit)
