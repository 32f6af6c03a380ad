import json
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from projects import ROOT

import croissant_tasks as ct

DOCS = ROOT / "docs"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (DOCS / page).read_text(), re.S | re.M)


@pytest.mark.parametrize(
    "page", [path.name for path in sorted(DOCS.glob("*.md")) if blocks(path.name, "sh")]
)
def test_a_pages_commands_work(page, tmp_path):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    script = "\n".join(blocks(page, "sh"))
    done = subprocess.run(
        ["bash", "-ec", script],
        cwd=tmp_path,
        env={**os.environ, "PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_python_example_works_and_every_name_is_documented(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(blocks("python.md", "python")[0], {})
    assert "reproduced 0.994" in capsys.readouterr().out
    assert all(f"`{name}`" in (DOCS / "python.md").read_text() for name in ct.__all__)


def test_the_first_card_shown_is_complete():
    card = ct.Card.from_dict(json.loads(blocks("cards.md", "json")[0]))
    assert ct.check_cards(card, profile="complete").findings == ()


def test_generated_pages_are_current():
    for name, page in runpy.run_path(str(DOCS / "generate.py"))["PAGES"].items():
        assert (DOCS / name).read_text() == page(), 'Run "make docs".'


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *DOCS.glob("*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
