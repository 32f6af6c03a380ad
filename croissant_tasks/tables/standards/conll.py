"""CoNLL tags: a token on each line, and an empty line after each sentence, which is a record.

The tag is in the last column. conlleval's one file has the true tag, and then the predicted one.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...base.messages import plural
from . import lines
from .parsed import Parsed, Role

TAG = re.compile(r"O|([BIESLU])(?:-(.+))?")
_BOUNDARIES = ("-DOCSTART-", "-X-")
# A token may be "#", so only these are comments.
_COMMENT = re.compile(r"# (\w+( \w+)? = |id \S{8})")
# The line on which it starts, and the last two columns of each token.
_Sentence = tuple[int, list[list[str]]]


def parse(text: str, role: Role, *, holds_both: bool = False) -> Parsed:
    sentences = list(_sentences(text))
    if not sentences:
        raise ValueError("it has no token.")
    column = -2 if role == "truth" and _has_two_tags(sentences, holds_both) else -1
    tags = [[token[column] for token in tokens] for _, tokens in sentences]
    starts = [start for start, _ in sentences]
    return Parsed(tags, lambda row: f"the sentence at line {starts[row]}")


def _sentences(text: str) -> Iterator[_Sentence]:
    tokens: list[list[str]] = []
    first = None
    for at, line in lines.numbered(text):
        cells = lines.fields(line)
        if not cells or cells[0] in _BOUNDARIES:
            if tokens:
                yield at - len(tokens), tokens
            tokens = []
        elif tokens or not _COMMENT.match(line):
            # Between tabs, a token may hold spaces.
            tabs = line.rstrip().count("\t")
            first = first or (at, len(cells), tabs)
            if len(cells) != first[1] and not 0 < tabs == first[2]:
                raise ValueError(
                    f"line {at} has {plural(len(cells), 'column')}, and line {first[0]} has "
                    f"{first[1]}."
                )
            tokens.append(cells[-2:])
    if tokens:
        yield at + 1 - len(tokens), tokens


def _has_two_tags(sentences: list[_Sentence], holds_both: bool) -> bool:
    """In CoNLL-2003's own files the column before the last has tags too, but of other types."""
    for start, tokens in sentences:
        for at, token in enumerate(tokens, start):
            if len(token) < 2 or not TAG.fullmatch(token[0]):
                if holds_both:
                    raise ValueError(
                        f"line {at} must end in the true tag and then the predicted one. "
                        "Or give the truth's own file with --references."
                    )
                return False
    types = [{token[at][2:] for _, tokens in sentences for token in tokens} for at in (0, 1)]
    return holds_both or bool((types[0] & types[1]) - {""})
