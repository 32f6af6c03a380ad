"""The rules of docs/architecture.md that import-linter cannot see."""

import re
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PACKAGE = ROOT / "croissant_tasks"
CONTRACTS = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]
ABOVE_THE_CHECKER = [name.split(".")[1] for name in CONTRACTS["contracts"][2]["source_modules"]]
# The attributes and methods that hand out a graph node without any import.
NODES = (
    r"\.(root|sites|sites_of|node)\b|(?<!self)\.graph\."
    r"|\.(nodes|text|texts|has)\([\"']|\.(by_id|follow|owner)\("
)


def matches(pattern, *folders):
    """Each line of source or of a template that matches, with its place."""
    files = (f for folder in folders for f in sorted((PACKAGE / folder).rglob("*")))
    return [
        f"{file.relative_to(PACKAGE)}:{number}: {line.strip()}"
        for file in files
        if file.suffix in (".py", ".jinja")
        for number, line in enumerate(file.read_text().splitlines(), 1)
        if re.search(pattern, line)
    ]


@pytest.mark.parametrize("package", ABOVE_THE_CHECKER)
def test_no_graph_node_is_used_above_the_checker(package):
    assert matches(NODES, package) == []


@pytest.mark.parametrize(
    ("pattern", "owner"),
    [
        (r"mlcroissant\._src", "datasets/mlcroissant_adapter.py"),
        (r"get_close_matches|Did you mean", "base/suggestions.py"),
        (r'"bwrap"', "process/sandbox.py"),
        (r'-hidden"|(?<!CT \+ )"(salt|revealedSalt)"', "contracts/hidden_reference.py"),
    ],
)
def test_one_module_owns_each_idea(pattern, owner):
    assert {found.partition(":")[0] for found in matches(pattern, ".")} == {owner}
