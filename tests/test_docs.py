import os
import re
import runpy
import subprocess
import zipfile
from pathlib import Path

import pytest
import yaml
from commands import commands
from manual import DOCS, PAGES, anchors, commands_and_samples, follow, links, shows
from outside import ROOT, in_ci, needs
from projects import installed, write

import croissant_tasks as ct

# The fixture for each page that assumes more than an empty folder. It may give shell code to run first.
ASSUMES = {
    "README": "clone",
    "cache": "empty_cache",
    "comparing": "published_outputs",
    "fill-a-catalog": "collections",
    "harness-tasks": "harnesses",
    "media": "harnesses",
    "published": "published_outputs",
    "replay-a-log": "harnesses",
    "reproduce-a-claim": "sentences",
}


@pytest.fixture
def empty_cache():
    return 'export XDG_CACHE_HOME="$PWD/cache"'


@pytest.fixture
def published_outputs(published):
    return ""


@pytest.fixture
def clone(published):
    """The demo runs with the `ct` that is being tested, and the tests are running already."""
    demo = f"command make -sf '{ROOT}/Makefile' -o .venv-demo/ready DEMO=ct demo"
    return f'make() {{ [ "$1" = test ] || {demo}; }}'


@pytest.fixture
def harnesses(tmp_path):
    needs(python := os.environ.get("HARNESS_PYTHON"), "an environment with lm-eval and PyTorch")
    (tmp_path / "docs").symlink_to(DOCS)
    return f"VIRTUAL_ENV='{Path(python).parents[1]}'; PATH=$PATH:$VIRTUAL_ENV/bin"


@pytest.fixture
def sentences(tmp_path, harnesses):
    """Stands in for SST-2, with as many sentences, and as many that the model gets wrong."""
    rows = ["sentence\tlabel", *["great\t1", "dull\t0"] * 397, *["great\t0"] * 78]
    write(tmp_path / "dev.tsv", "\n".join(rows))
    return harnesses


@pytest.fixture
def collections(tmp_path):
    """Stands in for the two repositories, with their layout and the scores that the page shows."""
    for size, step, acc, acc_norm in [
        ("70m", 0, 0.52, 0.51),
        ("160m", 0, 0.5245, 0.5131),
        ("160m", 3000, 0.593, 0.5843),
        ("160m", 33000, 0.632209, 0.62),
        ("160m", 43000, 0.635473, 0.62),
        ("160m", 73000, 0.635473, 0.62),
        ("160m", 143000, 0.6273, 0.6164),
    ]:
        model = f"pretrained=EleutherAI/pythia-v1.1-{size},revision=step{step}"
        piqa = {"acc": acc, "acc_stderr": 0.011, "acc_norm": acc_norm}
        results = {
            "results": {
                "piqa": piqa,
                "crows": {"likelihood_difference": 3.4},
                "lambada": {"ppl": 38},
            },
            "versions": {"piqa": 0},
            "config": {"model_args": model, "num_fewshot": 0},
        }
        write(tmp_path / f"pythia/evals/pythia-v1/pythia-{size}/zero-shot/{step}.json", results)
    for model, score in [
        ("sentence-transformers__all-MiniLM-L6-v2/8b3219a92973", 0.8203247),
        ("intfloat__e5-small-v2/dca8b1a9dae0", 0.84916),
    ]:
        scores = {"test": [{"hf_subset": "default", "main_score": score, "pearson": 0.8}]}
        results = {"task_name": "STSBenchmark", "scores": scores}
        write(tmp_path / f"mteb/results/{model}/STSBenchmark.json", results)
    return ""


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.stem, marks=() if page.stem == "tutorial" else in_ci)
        for page in PAGES
        if commands_and_samples(page)[0]
    ],
)
def test_a_pages_commands_print_what_it_shows(page, tmp_path, request):
    fixture = ASSUMES.get(page.stem)
    follow(page, tmp_path, request.getfixturevalue(fixture) if fixture else "")


@pytest.mark.parametrize(
    ("sample", "shown"),
    [
        ("b 2\nc 3\n", True),
        ("a …\n…\nc 3\n", True),
        ("a 1\nc 3\n", False),
        ("c 3\n…\na 1\n", False),
        ("b\n", False),
        ("2\n", False),
        ("a … 2\n", False),
    ],
)
def test_a_sample_is_whole_lines_with_its_gaps_marked(sample, shown):
    assert shows(sample, "a 1\nb 2\nc 3\n") == shown


def test_a_sample_must_come_from_the_commands_since_the_last_one(tmp_path):
    page = write(tmp_path / "page.md", "```sh\necho 1\n```\n" + "```text\n1\n```\n" * 2)
    with pytest.raises(AssertionError, match="but its commands print"):
        follow(page, tmp_path)


def test_every_public_name_is_documented():
    assert [n for n in ct.__all__ if f"`{n}`" not in (DOCS / "python.md").read_text()] == []


def test_every_command_and_option_that_a_page_names_exists():
    known = {
        name: {o for p in c.params for o in p.opts + p.secondary_opts}
        for name, c in commands().items()
    }
    for page in PAGES:
        for line in re.findall(r"`(ct(?:-shacl)? [a-z][^`]*)`", page.read_text()):
            words = line.split()
            name = max((n for n in known if n.split() == words[: len(n.split())]), key=len)
            assert not hasattr(commands()[name], "commands") or name == line, f"{page.name}: {line}"
            assert {w.strip("[]") for w in words if w.lstrip("[").startswith("--")} <= known[
                name
            ], line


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


def test_generated_pages_are_current():
    for name, page in runpy.run_path(str(DOCS / "generate.py"))["PAGES"].items():
        assert (DOCS / name).read_text() == page(), 'Run "make docs".'


def test_links_lead_to_a_file_and_a_heading():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_links_to_every_page():
    readme, *others = PAGES
    assert set(others) <= {target for target, _ in links(readme)}
