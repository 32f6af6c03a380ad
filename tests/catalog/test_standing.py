"""A run earns only the standing that it shows, and boards say what it was given."""

import gzip
import io
import json
import random
import shutil
import subprocess
import tarfile
import zipfile

import pytest
from outside import ROOT, in_ci
from projects import LAB, OTHER_WAY, PREDICT, cli, code, ranking, write

import croissant_tasks as ct
from croissant_tasks.catalog.code_similarity import families, fingerprint

SCRIPT = PREDICT + 'print(len(rows), "rows were predicted")\n'
LAUNCHER = """
import pathlib, runpy, sys
here = pathlib.Path(__file__).resolve().parent
sys.path.insert(0, str(here / "vendor"))
for found in sorted(here.glob("*/*")):
    runpy.run_path(str(found), run_name="__main__")
"""
STORED = "id,prediction\n007,small\n7,big\nNA,big\nd,big\n"


def junk(seed, count=300):
    draw = random.Random(seed).randrange
    return [f"v = w.a{draw(10**6)}(1).b{draw(10**6)}[2] + z.c{draw(10**6)}\n" for _ in range(count)]


def notebook(text):
    cells = [{"cell_type": "code", "source": [line]} for line in text.splitlines()]
    return json.dumps({"cells": [{"cell_type": "markdown", "source": "Mine."}, *cells]}, indent=1)


def zipped(text):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("__main__.py", text)
    return buffer.getvalue()


def tarred(text):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        (member := tarfile.TarInfo("a/b.py")).size = len(text)
        archive.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue()


def forms(text):
    """Ways to hand in one program: its files, and the last words of its command."""
    lines = text.splitlines(keepends=True)
    return {
        "no extension": ({"predict": text}, ["predict"]),
        "another extension": ({"predict.txt": text}, ["predict.txt"]),
        "notebook": ({"a.ipynb": notebook(text)}, ["a.ipynb"]),
        "command line": ({"README": "Nothing."}, ["-c", text]),
        "zip": ({"app.pyz": zipped(text)}, ["app.pyz"]),
        "large": ({"a.py": "# Padding.\n" * 200_000 + text}, ["a.py"]),
        "padded": ({"a.py": "".join(junk(1)) + text}, ["a.py"]),
        "junk beside": ({"a.py": text, "b.py": "".join(junk(2, 5000))}, ["a.py"]),
        "junk between": (
            {"a.py": "".join(map("".join, zip(lines, junk(3), strict=False)))},
            ["a.py"],
        ),
        "split": (
            {"a.py": "import b\n" + "".join(lines[3:]), "b.py": "".join(lines[:3])},
            ["a.py"],
        ),
        "vendored": ({"a.py": LAUNCHER, "vendor/lib.dat": text}, ["a.py"]),
        "vendored notebook": ({"a.py": LAUNCHER, "vendor/n.json": notebook(text)}, ["a.py"]),
        "gzip": ({"a.py": LAUNCHER, "vendor/b.py.gz": gzip.compress(text.encode())}, ["a.py"]),
        "tar": ({"a.py": LAUNCHER, "vendor/b.tar.gz": tarred(text)}, ["a.py"]),
    }


def printed(folder, files, words):
    for name, content in files.items():
        write(folder / name, "").write_bytes(content.encode() if type(content) is str else content)
    return fingerprint([folder / name for name in files], ["python", *words])


@pytest.mark.parametrize("form", forms(""))
def test_the_form_of_a_program_makes_it_neither_new_nor_a_copy(form, tmp_path):
    original = printed(tmp_path / "a", {"predict.py": SCRIPT}, ["predict.py"])
    for text, expected in ((SCRIPT, 1), (OTHER_WAY, 2)):
        other = printed(tmp_path / str(expected), *forms(text)[form])
        assert other and len(families([original, other])) == expected


def test_two_copies_with_different_unused_files_are_one(tmp_path):
    files = [{"a.py": SCRIPT, "unused.py": "".join(junk(seed))} for seed in (1, 2)]
    assert len(families([printed(tmp_path, each, ["a.py"]) for each in files])) == 1


@pytest.mark.parametrize(
    "files",
    [{}, {"a": b"\x7fELF\0\0"}, {"a": "import lib; lib.main()"}, {"a.zip": b"PK", "a.gz": b"x"}],
)
def test_a_run_with_no_code_to_see_is_no_implementation(files, tmp_path):
    assert printed(tmp_path, files | {"README.md": OTHER_WAY}, ["a"]) == ""


def test_the_bundled_second_solutions_are_independent():
    pairs = [("wine-qda-sklearn", "wine-qda-numpy"), ("wine-lda-sklearn", "wine-lda-model-made")]
    pairs.append(("digits-forest-sklearn", "digits-forest-model-made"))
    for pair in pairs:
        prints = []
        for card in map(ct.load_card, pair):
            own = card.solutions[0].implementation
            paths = list((card.folder / own.repository).rglob("*.py"))
            prints.append(fingerprint(paths, own.command))
        assert len(families(prints)) == 2


def test_a_script_without_an_extension_is_not_independent(catalog, project, tmp_path):
    ct.reproduce(project.frozen(), project.out, catalog=catalog)
    for name, text, expected in (("same", PREDICT, 1), ("other", OTHER_WAY, 2)):
        write(project.folder / name / "predict", text)
        about = {"isBasedOn": LAB + "sizes", "reproduces": LAB + "claim"}
        card = project.card(
            name, "TaskSolution", implementation=code(name, "python", "predict"), **about
        )
        ct.reproduce(project.path, tmp_path / name, solution=card, catalog=catalog)
        assert catalog.standing("claim").implementations == expected


@pytest.mark.parametrize("stored", [STORED, STORED.replace("big", "small")])
def test_copied_predictions_neither_confirm_nor_dispute(catalog, project, tmp_path, stored):
    copier = (
        "import os, shutil\nshutil.copy(os.path.dirname(__file__) + '/old.csv', 'predictions.csv')"
    )
    solution = project.solution("copier", copier, reproduces=LAB + "claim")
    write(project.folder / "copier/old.csv", stored)
    ct.reproduce(project.frozen(), project.out, solution=solution, catalog=catalog)
    standing, (board,) = catalog.standing("claim"), catalog.leaderboard()
    assert (standing.status, board.entries[0].status, catalog.conflicts()) == (
        "replayed",
        "verified",
        (),
    )
    assert "code/old.csv" in standing.notes[0] and "take it out" in board.notes[-1]
    assert "no execution" in cli("catalog", "standing", "claim", "--catalog", catalog.folder).output
    ct.write_site(tmp_path / "site", catalog=catalog.folder, bundled=False)
    assert "no execution" in next(tmp_path.glob("site/runs/*.html")).read_text()
    ct.reproduce(project.path, tmp_path / "honest", catalog=catalog)
    assert str(catalog.standing("claim")) == "reproduced"


def test_boards_say_which_solutions_were_given_the_labels(catalog, project, tmp_path):
    public = ct.freeze(project.path, hide_reference=True).hidden.path
    catalog.add(project.path)
    catalog.add(ct.run(public, project.out, solution=project.solution("blind", PREDICT)).folder)
    assert catalog.leaderboard()[0].notes == ()
    ct.reproduce(
        project.path, tmp_path / "b", solution=project.solution("seer", PREDICT), catalog=catalog
    )
    said = "The labels were not held out: seer was given"
    for form in ("text", "json"):
        assert (
            said
            in cli("catalog", "leaderboard", "--catalog", catalog.folder, "--format", form).output
        )
    ct.write_site(tmp_path / "site", catalog=catalog.folder, bundled=False)
    for folder in ("tasks", "contracts", "panels"):
        assert said in next(tmp_path.glob(f"site/{folder}/*")).read_text()


def test_a_solution_is_listed_once_after_reproducing_from_its_catalog(catalog, project, tmp_path):
    project.solution("nearest", PREDICT)
    project.frozen(solution=LAB + "nearest", implementation=None)
    catalog.add([project.path, ct.run(project.path, project.out).folder])
    ct.reproduce("claim", tmp_path / "again", catalog=catalog)
    (board,) = catalog.leaderboard()
    assert (ranking(board), len(board.entries[0].runs)) == ([(1, "nearest", 0.75)], 2)
    ct.write_site(tmp_path / "site", catalog=catalog.folder, bundled=False)
    assert (tmp_path / "site/systems.html").read_text().count(".html#runs") == 1


def git(folder, *words):
    who = ["-c", "user.name=A", "-c", "user.email=a@lab.example"]
    subprocess.run(["git", *who, *map(str, words)], cwd=folder, check=True, capture_output=True)


def commit(folder):
    for words in (["init"], ["add", "-A"], ["commit", "-m", "Add"]):
        git(folder, *words)


def test_a_solution_from_git_is_the_one_that_the_catalog_stores(catalog, project, tmp_path):
    solution = project.solution("mine", PREDICT)
    write(project.folder / "mine/.gitignore", "*.tmp\n")
    commit(project.folder / "mine")
    catalog.add([project.frozen(), solution])
    for number, given in enumerate((solution, "mine")):
        ct.reproduce("claim", tmp_path / str(number), solution=given, catalog=catalog)
    assert [len(entry.runs) for entry in catalog.leaderboard()[0].entries] == [2]


@in_ci
@pytest.mark.parametrize("inside", ["results", "."])
def test_a_catalog_is_whole_in_a_clone_whatever_git_is_told(project, tmp_path, inside):
    repository = tmp_path / "repository"
    write(repository / ".gitignore", "*.log\n*.csv\nruns/\noutputs/\n*.json\n.env")
    write(repository / ".gitattributes", "* text=auto\n")
    write(repository / ".env", "Private.")
    project.program(PREDICT.replace("\n", "\r\n") + "print('done')")
    ct.reproduce(project.frozen(), project.out, catalog=repository / inside)
    commit(repository)
    git(tmp_path, "clone", "-c", "core.autocrlf=true", repository, "clone")
    clone = ct.Catalog(tmp_path / "clone" / inside)
    assert not (tmp_path / "clone/.env").exists() and not (clone.folder / ".index").exists()
    assert ct.reproduce("claim", tmp_path / "again", catalog=clone).verdict == "reproduced"
    assert (clone.verify().faults, len(clone.standing("claim").reproduced)) == ((), 2)


def test_a_released_catalog_is_repaired_by_its_next_change(tmp_path):
    folder = shutil.copytree(ROOT / "tests/release/stored/0.1.0/catalog", tmp_path / "a/results")
    write(tmp_path / "a/.gitignore", "*.log\n")
    commit(tmp_path / "a")
    git(tmp_path, "clone", "a", "b")
    clone, runs = ct.Catalog(tmp_path / "b/results"), sorted(folder.glob("runs/*"))
    assert [".gitignore" in fault for fault in clone.verify().faults] == [True, True]
    assert len(clone.add(runs).added) == 2 and clone.verify().passed
    assert ct.Catalog(folder).add(runs[0]).added == ()
    commit(tmp_path / "a")
    git(tmp_path, "clone", "a", "c")
    assert ct.Catalog(tmp_path / "c/results").verify().passed


def test_a_card_is_removed_by_the_id_that_it_was_renamed_to(catalog, project):
    catalog.add(project.contract())
    catalog.add(project.contract(seed=3), on_conflict="keep")
    _, renamed = sorted(found.id for found in catalog.list("contract", search=LAB))
    catalog.remove(renamed)
    assert [found.id for found in catalog.list("contract", search=LAB)] == [LAB + "claim"]
