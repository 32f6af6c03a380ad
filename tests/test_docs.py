import json
import re
import runpy
import subprocess
import zipfile

import pytest
import yaml
from commands import commands
from outside import ROOT, in_ci
from projects import installed

import croissant_tasks as ct

DOCS = ROOT / "docs"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (DOCS / page).read_text(), re.S | re.M)


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(path.name, marks=() if path.name == "tutorial.md" else in_ci)
        for path in sorted(DOCS.glob("*.md"))
        if blocks(path.name, "sh")
    ],
)
def test_a_pages_commands_work(page, tmp_path):
    script = "\n".join(blocks(page, "sh"))
    done = subprocess.run(
        ["bash", "-ec", script],
        cwd=tmp_path,
        env=installed(),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_python_example_works_and_every_name_is_documented(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(blocks("python.md", "python")[0], {})
    assert "reproduced 0.994" in capsys.readouterr().out
    assert [n for n in ct.__all__ if f"`{n}`" not in (DOCS / "python.md").read_text()] == []


def test_every_command_and_option_that_a_page_names_exists():
    known = {
        name: {o for p in c.params for o in p.opts + p.secondary_opts}
        for name, c in commands().items()
    }
    for page in [ROOT / "README.md", *DOCS.glob("*.md")]:
        for line in re.findall(r"`(ct(?:-shacl)? [a-z][^`]*)`", page.read_text()):
            words = line.split()
            name = max((n for n in known if n.split() == words[: len(n.split())]), key=len)
            assert not hasattr(commands()[name], "commands") or name == line, f"{page.name}: {line}"
            assert {w.strip("[]") for w in words if w.lstrip("[").startswith("--")} <= known[
                name
            ], line


@in_ci
def test_the_hubs_example_works(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    subprocess.run(["bash", "-ec", blocks("hubs.md", "sh")[0]], env=installed(), check=True)
    (tmp_path / "house.ttl").write_text(blocks("hubs.md", "turtle")[0])
    names = {}
    for block in blocks("hubs.md", "python"):
        exec(block, names)
    assert "Wine cultivar, leave-one-out 178" in capsys.readouterr().out
    assert list((tmp_path / "public").glob("tasks/wine*"))
    card = {"@id": "urn:x", "@type": "TaskProblem", "output": {"@type": "OutputSpec"}}
    ct.Card.from_dict(card).save("bare.jsonld")
    assert names["on_upload"]("bare.jsonld") == ['Our hub needs "keywords" on every task.']


def test_the_workflow_takes_a_good_submission_and_refuses_a_tampered_one(project, tmp_path):
    (job,) = yaml.safe_load((DOCS / "examples/submissions.yml").read_text())["jobs"].values()
    steps = [step["run"] for step in job["steps"] if step.get("run", "").startswith("ct ")]
    ct.Catalog(tmp_path / "trusted/catalog").add(project.frozen())
    project.run()
    ct.submit(project.out, tmp_path / "proposed/submissions/good.zip")

    def passes():
        done = subprocess.run(["bash", "-ec", "\n".join(steps)], cwd=tmp_path, env=installed())
        return done.returncode == 0

    assert passes()
    with zipfile.ZipFile(tmp_path / "proposed/submissions/bad.zip", "w") as archive:
        for path in project.out.rglob("*.*"):
            content = path.read_text().replace("d,big", "d,small")
            archive.writestr(path.relative_to(project.out).as_posix(), content)
    assert not passes()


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
