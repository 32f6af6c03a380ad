"""Counts in messages agree with their nouns."""

import ast
import re
from pathlib import Path

import pytest

from croissant_tasks.base.messages import agree, plural

PACKAGE = Path(__file__).parents[2] / "croissant_tasks"
SOURCES = {
    str(file.relative_to(PACKAGE)): file.read_text()
    for file in sorted(PACKAGE.rglob("*"))
    if file.suffix in (".py", ".jinja")
}
# Whatever is counted anywhere is known to be countable, so the list grows with the package.
NOUNS = {
    noun.split()[-1]
    for text in SOURCES.values()
    for noun in re.findall(r"""plural\((?:[^'"\n]*, )?['"]([\w -]+)['"]\)""", text)
}
COUNTED = rf" (?:more |other )?(?:{'|'.join(sorted(NOUNS))})s\b"
ANY_PLURAL = r" (?:more |other )?(?!(?:is|has|was|as)\b)[A-Za-z]+s\b"
NOT_COUNTS = {"tool", "which", "found.suffix.lower()", "claim.system"}


def bare_counts(code):
    """Each value in an f-string that stands before a plural, and may be 1."""
    for text in (node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.JoinedStr)):
        for value, after in zip(text.values, text.values[1:], strict=False):
            if isinstance(value, ast.FormattedValue) and isinstance(after, ast.Constant):
                name = ast.unparse(value.value)
                is_number = name.startswith(("len(", "sum(")) or ":,}" in ast.unparse(value)
                is_limit = re.match(r"[\w.]*[A-Z_]{4}", name)
                plurals = ANY_PLURAL if is_number else COUNTED
                if re.match(plurals, after.value) and not (is_limit or name in NOT_COUNTS):
                    yield f"{name}{after.value[:20]}"


@pytest.mark.parametrize(
    ("number", "words", "said"),
    [
        (0, ["score"], "0 scores"),
        (1, ["score"], "1 score"),
        (1200, ["more score"], "1,200 more scores"),
        (1, ["entry is", "entries are"], "1 entry is"),
        (2, ["entry is", "entries are"], "2 entries are"),
    ],
)
def test_only_one_is_singular(number, words, said):
    assert plural(number, *words) == said
    assert agree(number, "is", "are") == ("is" if said.startswith("1 ") else "are")


@pytest.mark.parametrize("code", ['f"{n} rows"', 'f"{len(x)} zebras"', 'f"{n:,} more zebras"'])
def test_a_bare_count_is_noticed(code):
    assert list(bare_counts(code))


def test_no_message_puts_a_bare_count_before_a_plural():
    found = [
        f"{name}: {count}"
        for name, code in SOURCES.items()
        if name.endswith(".py")
        for count in bare_counts(code)
    ]
    assert found == [], "Use plural() of base/messages.py."


def test_no_template_or_log_line_puts_a_bare_count_before_a_plural():
    pattern = rf'(?:length|count|sum) ?\}}\}}{ANY_PLURAL}|%d{ANY_PLURAL}|"s" if |\Ws\W \* \('
    found = [f"{name}: {m}" for name, text in SOURCES.items() for m in re.findall(pattern, text)]
    assert found == [], "Use plural() of base/messages.py, which is a filter too."
