"""Explains a JSON syntax error by the mistake that caused it, with a fix where one is safe."""

from __future__ import annotations

import json
import re
from typing import NamedTuple

_STRING = r'"(?:[^"\\]|\\.)*"'
_IN_A_CARD = ', or move it to "description"'
_BARE_WORDS = {"True": "true", "False": "false", "None": "null"}


class Cause(NamedTuple):
    offset: int
    message: str
    # A safe fix: the start and end offsets, and the text to put between them.
    edit: tuple[int, int, str] | None = None


def diagnose(text: str, error: ValueError) -> Cause:
    if isinstance(error, json.JSONDecodeError):
        return _syntax_error(text, error.pos, error.msg)
    return _unusable_number(text)


def explain_text(text: str, error: json.JSONDecodeError) -> tuple[int, str]:
    """The offset and cause of a syntax error in JSON that is not a card."""
    at, cause = diagnose(text, error)[:2] if text.strip() else (0, "The file is empty.")
    return at, cause.replace(_IN_A_CARD, "")


def _unusable_number(text: str) -> Cause:
    for match in re.finditer(rf"{_STRING}|(NaN|-?Infinity)|(-?\d[\d.eE+-]*)", text):
        if match[1]:
            message = f"{match[1]} is not a JSON value. Give a number, or leave this entry out."
            return Cause(match.start(), message)
        if match[2] and (len(match[2]) > 400 or abs(float(match[2].rstrip(".eE+-"))) > 1.7e308):
            return Cause(match.start(), "This number is too large or too long to be read.")
    return Cause(0, "A number in this file cannot be read.")


def _syntax_error(text: str, at: int, reason: str) -> Cause:
    """`reason` is the json module's own message, which is all that says what it expected."""
    if not text.strip():
        return Cause(0, 'The file is empty. Start a card with "ct new".')
    if "\0" in text[:4]:
        return Cause(0, "The file is not UTF-8 text. Save it with the encoding UTF-8.")
    if reason.startswith(("Invalid control", "Unterminated")):
        if text[at] == "\t":
            return Cause(at, "A tab inside quotes must be written \\t.", (at, at + 1, "\\t"))
        return Cause(at, "The closing quote is missing. (Write a line break in text as \\n.)")
    if reason.startswith("Invalid \\"):
        return Cause(at, "A backslash inside quotes must be doubled. In a path, write / instead.")
    if at >= len(text):
        return Cause(len(text.rstrip()), "The file ends too early: a closing } or ] is missing.")
    return _stray_text(text, at) or _punctuation(text, at, reason)


def _stray_text(text: str, at: int) -> Cause | None:
    """Syntax that comes from Python, JavaScript, Markdown, git or a word processor."""
    if text.startswith(("//", "/*", "#"), at):
        return Cause(at, f"JSON has no comments. Remove this comment{_IN_A_CARD}.")
    if text.startswith("```", at):
        return Cause(at, "This is a Markdown code fence. Keep only the JSON between the fences.")
    if text.startswith(("<<<<<<<", "=======", ">>>>>>>"), at):
        return Cause(at, "This is a merge conflict marker. Finish the merge first.")
    if text[at] in "'\u2018\u201c\u201d":
        quoted = re.compile(r"'([^'\"\\\n]*)'|\u201c([^\"\u201d\\\n]*)\u201d").match(text, at)
        edit = (at, quoted.end(), f'"{quoted[0][1:-1]}"') if quoted else None
        return Cause(at, 'JSON text needs straight double quotes: "like this".', edit)
    if not text[at].isprintable() or text[at].isspace():
        message = f"There is an invisible character (U+{ord(text[at]):04X}) here. Remove it."
        return Cause(at, message, (at, at + 1, " " if text[at].isspace() else ""))
    for word, right in _BARE_WORDS.items():
        if re.compile(rf"{word}\b(?!\s*:)").match(text, at):
            return Cause(at, f"JSON spells {word} as {right}.", (at, at + len(word), right))
    return None


def _punctuation(text: str, at: int, reason: str) -> Cause:
    here = text[at]
    before = len(text[:at].rstrip())
    previous = text[before - 1 : before]
    if "trailing comma" in reason or (here in "}]" and previous == ","):
        comma = at if here == "," else before - 1
        message = "JSON allows no comma after the last entry. Remove this comma."
        return Cause(comma, message, (comma, comma + 1, ""))
    if here == "," and previous == ",":
        return Cause(at, "There are two commas in a row. Remove one.", (at, at + 1, ""))
    if reason.startswith("Extra data"):
        advice = "Remove it, look for an extra } above, or put several objects in one list."
        return Cause(at, f"There is text after the end of the JSON. {advice}")
    if reason.startswith("Expecting ','"):
        return _missing_comma(text, at, before)
    if reason.startswith("Expecting ':'"):
        return Cause(at, "A colon is missing after this key.")
    if reason.startswith("Expecting property"):
        if here.isdigit() and text[at - 2 : at - 1].isdigit():
            return Cause(at - 1, "This looks like a decimal comma. Write the number with a point.")
        if here in "{[":
            return Cause(at, "A key is missing before this value, or a closing } above it.")
        return Cause(at, "A key must be in double quotes.")
    if here in ",}]":
        return Cause(at, "A value is missing here.")
    if here in ".+":
        return Cause(at, "A JSON number starts with a digit or a minus sign, as in 0.5.")
    if not before:
        return Cause(at, "This is not JSON, which starts with { or [.")
    return Cause(at, "This is not a JSON value. Text must be in double quotes.")


def _missing_comma(text: str, at: int, before: int) -> Cause:
    here = text[at]
    if here in "}]":
        return Cause(at, f"This {here} does not match the bracket that is open. One is missing.")
    if here == ":":
        return Cause(at, "This key is inside a list. A closing ] or an opening { is missing.")
    if before == at and text[at - 1].isdigit():
        return Cause(at, "This is not a JSON number. Write digits alone, or put it in quotes.")
    if here not in '"{[' and "\n" not in text[before:at] and text[before - 1] == '"':
        return Cause(before - 1, 'A quote inside text must be written \\", or one is missing.')
    edit = (before, before, ",") if "\n" in text[before:at] and here in '"{[' else None
    return Cause(before, "A comma is missing after this value.", edit)
