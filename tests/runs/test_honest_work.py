"""Ordinary ways of keeping, moving and running work, none of which may spoil it."""

import gzip
import json
import os
import shutil
import subprocess
import sys
import unicodedata
import zipfile
from pathlib import Path

import pytest
from outside import in_ci, needs, needs_program
from projects import LAB, PREDICT, ROWS, code, dataset, edit, forge, statuses, write

import croissant_tasks as ct
from croissant_tasks.cards.edit import sealed
from croissant_tasks.contracts import pins
from croissant_tasks.process import sandbox
from croissant_tasks.runs.execution import prepare, stage

JUDGE = "print('{\"value\": 0.75}')"
PREDICTIONS = "id,prediction\n007,small\n7,big\nNA,big\nd,big\n"
TYPES = {"id": "Text", "x": "Integer", "size": "Text", "split": "Text"}


def git(folder, *words):
    settings = ["-c", "user.name=t", "-c", "user.email=t@example.org", "-c", "core.autocrlf=true"]
    subprocess.run(
        ["git", *settings, *map(str, words)], cwd=folder, check=True, capture_output=True
    )


def commit(folder):
    for words in (["init"], ["add", "."], ["commit", "-m", "m"]):
        git(folder, *words)


def test_a_run_survives_git_with_autocrlf_and_ignored_logs(project, tmp_path):
    ct.run(project.frozen(), tmp_path / "repo/run")
    commit(write(tmp_path / "repo/.gitignore", "*.log\nlogs/\n").parent)
    git(tmp_path, "clone", "repo", "clone")
    assert ct.verify(tmp_path / "clone/run", contract=project.path).verdict == "reproduced"


def test_converted_line_ends_are_named_as_the_cause(project):
    truth = project.run().folder / "truth.jsonl"
    truth.write_bytes(truth.read_bytes().replace(b"\n", b"\r\n"))
    assert "truth.jsonl has changed in its line ends" in project.verdict().axes["evidence"].reason


class Unflagged(zipfile.ZipInfo):
    """An entry as Info-ZIP writes it: UTF-8 bytes, without the flag that says so."""

    def _encodeFilenameFlags(self):
        return self.filename.encode(), self.flag_bits


def decomposed(name):
    return zipfile.ZipInfo(unicodedata.normalize("NFD", name))


@pytest.mark.parametrize(
    ("entry", "separator"), [(Unflagged, "/"), (decomposed, "/"), (zipfile.ZipInfo, "\\")]
)
def test_a_run_verifies_as_other_tools_zip_it(project, tmp_path, entry, separator):
    write(project.folder / "code/données.txt", "x")
    run = project.run()
    with zipfile.ZipFile(tmp_path / "run.zip", "w") as archive:
        for path in run.folder.rglob("*"):
            name = separator.join(path.relative_to(tmp_path).parts)
            content = path.read_bytes() if path.is_file() else b""
            archive.writestr(entry(name if path.is_file() else name + separator), content)
    assert ct.verify(tmp_path / "run.zip", contract=project.path).verdict == "reproduced"


def test_a_drafts_run_stays_valid_once_its_dataset_is_in_the_catalog(project, catalog):
    edit(project.dataset, lambda data: data.update({"@id": LAB + "data"}))
    ct.run(project.path, project.out)
    catalog.add(project.dataset)
    assert statuses(project.verdict(catalog=catalog)) == ("reproduced", {})
    project.contract(seed=1)
    assert project.verdict(catalog=catalog).verdict == "invalid"
    project.contract()
    project.program(PREDICT + "# changed")
    assert project.verdict(catalog=catalog).verdict == "invalid"


def test_freezing_does_not_take_another_dataset_with_the_same_id(project, catalog, tmp_path):
    other = dataset(tmp_path / "other", ROWS.replace("d,6,small", "d,6,big"), TYPES)
    for path in (other, project.dataset):
        edit(path, lambda data: data.update({"@id": "https://example.org/data"}))
    catalog.add(other)
    frozen = ct.freeze(project.path, catalog=catalog).contract
    assert frozen.to_dict()["dataScope"]["dataset"] == "data.json"
    assert ct.run(project.path, project.out, catalog=catalog).score.value == 0.75


@pytest.mark.parametrize("listed", [1000, 0], ids=["files listed", "as 0.1.0 froze it"])
def test_a_contract_at_a_repositorys_root_runs_from_copies_without_history(
    project, catalog, tmp_path, monkeypatch, listed
):
    monkeypatch.setattr(pins, "_MAX_LISTED", listed)
    project.program(PREDICT, ".")
    write(project.folder / ".gitattributes", "* -text\n")
    project.contract(implementation=code("."))
    commit(project.folder)
    assert ct.freeze(project.path).contract.contracts[0].implementation.revision
    commit(project.folder)
    git(tmp_path, "clone", "--depth", "1", project.folder.as_uri(), "shallow")
    write(tmp_path / "shallow/notes.txt", "not committed")
    git(project.folder, "archive", "HEAD", "-o", tmp_path / "code.zip")
    shutil.unpack_archive(tmp_path / "code.zip", tmp_path / "archive")
    write(project.folder / "notes.txt", "not committed")
    catalog.add(project.path)
    shutil.rmtree(project.folder)
    for copy in ("shallow", "archive"):
        assert ct.reproduce(tmp_path / copy / "claim.jsonld", tmp_path / copy / "run").passed
    assert ct.reproduce("claim", project.out, catalog=catalog).verdict == "reproduced"
    write(tmp_path / "archive/predict.py", PREDICT + "# changed")
    with pytest.raises(ct.InputError):
        ct.run(tmp_path / "archive/claim.jsonld", tmp_path / "changed")


def test_work_on_a_repository_can_go_on_after_freezing(project):
    commit(project.folder / "code")
    project.frozen()
    project.program("raise SystemExit(1)")
    assert ct.reproduce(project.path, project.out).verdict == "reproduced"


def test_a_linked_folder_is_frozen_or_named(project, caplog):
    write(project.folder / "code/v2/rule.py", "LIMIT = 5")
    (project.folder / "code/lib").symlink_to("v2")
    (project.folder / "code/v2/up").symlink_to("..")
    (project.folder / "code/data").symlink_to(project.folder)
    assert project.run("import lib.rule\n" + PREDICT).score.value == 0.75
    assert '"data" is a link that leads out of the code' in caplog.text


def test_outputs_made_elsewhere_are_scored_by_a_command(project, tmp_path):
    project.program(JUDGE, "judge")
    frozen = project.frozen(evaluator=project.evaluator | {"implementation": code("judge")})
    run = ct.adopt(frozen, write(tmp_path / "p.csv", PREDICTIONS), project.out)
    assert (run.score.value, project.verdict().axes["replay"].status) == (0.75, "pass")


@in_ci
def test_an_evaluator_gets_its_requirements(project):
    wheel = project.folder / "judge/marks-1-py3-none-any.whl"
    project.program("import marks", "judge")
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("marks.py", JUDGE)
        archive.writestr(
            "marks-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: marks\nVersion: 1"
        )
        archive.writestr("marks-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        archive.writestr("marks-1.dist-info/RECORD", "")
    write(project.folder / "judge/needs.txt", f"--no-index\n./{wheel.name}\n")
    judge = code("judge") | {"requirements": "needs.txt"}
    assert project.run(evaluator=project.evaluator | {"implementation": judge}).score.value == 0.75


def test_group_scores_are_saved_and_checked(project):
    project.run(evaluator=project.evaluator | {"groupField": "size"})
    assert ct.load_run(project.out).score.groups == {"big": 1, "small": 0.5}
    forge(project.out, lambda record: record["evaluationResults"]["groupScores"].update(small=1))
    assert statuses(project.verdict()) == ("invalid", {"replay": "fail"})


@in_ci
def test_an_environment_that_cannot_be_built_does_not_stop_the_other_runs(project):
    broken = project.contract("broken", implementation=code() | {"requirements": "needs.txt"})
    write(project.folder / "code/needs.txt", "--no-index\n./absent.whl\n")
    batch = ct.run_many([broken, project.contract()], project.out)
    assert [(run.folder.name, run.status) for run in batch.runs] == [("claim", "finished")]
    assert "cannot be built" in batch.refused[str(project.out / "broken")]


def test_the_sandbox_takes_an_interpreter_whose_path_has_dots(project, tmp_path):
    needs(sandbox.available(), "bubblewrap")
    needs_program("sh")
    prefix = Path(sys.prefix)
    (tmp_path / "a/b").mkdir(parents=True)
    python = f"{tmp_path}/a/b/{os.path.relpath(prefix, tmp_path / 'a/b')}/bin/python"
    ct.start_run(project.frozen(), project.out)
    words = [python, "-m", "croissant_tasks", "step", "stage", str(project.out), "1", "--isolate"]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert ct.finish_run(project.out).score.value == 0.75


def test_the_sandbox_takes_an_interpreter_that_is_linked_through_dots(project, tmp_path):
    needs(sandbox.available(), "bubblewrap")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    real, link = Path(sys.executable).resolve(), tmp_path / "env/bin/python"
    (tmp_path / "home/bin").mkdir(parents=True)
    (tmp_path / "home/bin/python").symlink_to(real)
    (tmp_path / "side").mkdir()
    link.unlink()
    link.symlink_to(f"{tmp_path}/side/../home/bin/python")
    private = write(tmp_path / "home/labels.csv", "")
    program = f"import os; assert not os.path.exists({str(private)!r})\n" + PREDICT
    run = project.run(program, {"environment": tmp_path / "env", "isolate": True})
    assert (run.reason, run.score.value) == (None, 0.75)


def similar_scopes(project):
    scored = project.scope | {"name": "x" * 50 + " test"}
    training = project.scope | {"name": "x" * 50 + " train", "split": "train"}
    return project.frozen(dataScope=scored, trainingData=training)


def test_scopes_with_nearly_the_same_name_get_a_file_each(project):
    project.program(
        "import os; assert len(list(open(os.environ['CT_TRAINING_DATA']))) == 2\n" + PREDICT
    )
    verdict = ct.reproduce(similar_scopes(project), project.out)
    assert (verdict.verdict, verdict.score.value, verdict.notes) == ("reproduced", 0.75, ())


def test_a_stored_run_in_which_two_scopes_shared_a_file_still_verifies(project, monkeypatch):
    project.program(f"open('predictions.csv', 'w').write({PREDICTIONS!r})")
    with monkeypatch.context() as patch:
        for module in (prepare, stage):
            patch.setattr(module, "input_files", lambda _: [f"inputs/{'x' * 50}.jsonl"] * 2)
        ct.run(similar_scopes(project), project.out)
    verdict = project.verdict()
    assert verdict.verdict == "reproduced" and "two of this run's data scopes" in str(verdict.notes)


@pytest.mark.parametrize(
    ("reference", "verdict"),
    [({"value": 75}, "verified"), ({"values": [74, 75, 76], "tolerance": "interval"}, "differs")],
)
def test_another_seed_cannot_dispute_a_claim_about_one_seed(project, reference, verdict):
    project.program(PREDICT.replace("> 5", "> 5 + int(os.environ['CT_SEED'])"))
    stated = {"unit": "percent", "tolerance": "rounding", "source": "T1"} | reference
    found = ct.reproduce(project.frozen(seed=0, referenceScore=stated), project.out, seed=3)
    assert (found.score.value, found.verdict) == (0.5, verdict)


def test_a_reference_is_filled_with_the_scores_whatever_its_unit(project):
    project.contract(referenceScore={"value": 75, "unit": "points", "source": "T1"})
    ct.repeat(project.path, project.out, 2, fill_reference=True)
    reference = json.loads(project.path.read_text())["referenceScore"]
    assert (reference["values"], reference["unit"]) == ([0.75, 0.75], "fraction")
    assert reference["source"].startswith("T1 gives 75 points")


@pytest.mark.parametrize(
    ("name", "content", "program"),
    [
        (
            "old.csv",
            PREDICTIONS.encode(),
            "open('predictions.csv', 'w').write(open('old.csv').read())",
        ),
        ("rows.py", f"TEXT = {PREDICTIONS!r}".encode(), PREDICT),
        ("cache.json", b'{"007": "small", "7": "big", "NA": "big", "d": "big"}', PREDICT),
        ("answers.txt", b"small\nbig\nbig\nbig\n", PREDICT),
        ("old.gz", gzip.compress(PREDICTIONS.encode(), mtime=0), PREDICT),
        ("old.tsv", PREDICTIONS.replace(",", "\t").encode(), PREDICT),
    ],
)
def test_a_verdict_says_when_the_code_already_has_the_predictions(project, name, content, program):
    (project.folder / "code" / name).write_bytes(content)
    write(project.folder / "code/another.csv", PREDICTIONS.replace("d,big", "d,small"))
    project.run(program)
    assert [note for note in project.verdict().notes if f"predictions, in code/{name}," in note]


@in_ci
@pytest.mark.parametrize(("answer", "boards"), [("'small'", 1), ("'maybe'", 2)])
def test_an_old_contracts_score_shares_a_board_unless_a_correction_changes_it(
    project, catalog, tmp_path, answer, boards
):
    # Both run one system, since a paired test between two would take most of the time.
    project.solution("rule", PREDICT.replace("'small'", answer).replace("> 5", "> 7"))
    evaluator = project.evaluator | {"metric": "f1", "parameters": {"positive": "big"}}
    terms = {"evaluator": evaluator, "implementation": None, "solution": LAB + "rule"}
    ct.freeze(new := project.contract("new", **terms))
    old = json.loads(project.frozen(**terms).read_text())
    old["evaluator"]["version"] = "1"
    sealed(old, project.path).save(project.path)
    for path in (project.path, new):
        ct.reproduce(path, tmp_path / "runs" / path.stem, catalog=catalog)
    assert len(catalog.leaderboard(LAB + "sizes")) == boards


def test_an_average_with_another_seed_is_not_shown_as_reproduced(project, catalog, tmp_path):
    project.program(PREDICT.replace("> 5", "> 5 + int(os.environ['CT_SEED'])"))
    project.frozen(seed=0)
    for seed in (0, 3):
        ct.reproduce(project.path, tmp_path / f"run-{seed}", seed=seed, catalog=catalog)
    (entry,) = catalog.leaderboard(LAB + "sizes")[0].entries
    assert (entry.value, entry.status) == (0.625, "verified")
    assert catalog.standing(LAB + "claim").status == "reproduced"


@pytest.mark.parametrize(
    ("about", "values"),
    [({"metric": "recall"}, [100, 100]), ({"subtask": "small"}, [50, 50])],
    ids=["another metric", "a subtask"],
)
def test_a_reference_is_filled_with_the_score_that_it_is_about(project, about, values):
    recall = {"metric": "recall", "parameters": {"positive": "big"}}
    evaluator = project.evaluator | {"otherMetrics": [recall], "groupField": "size"}
    stated = {"value": 70, "unit": "percent", "source": "T1"}
    project.contract(evaluator=evaluator, referenceScore=stated | about)
    ct.repeat(project.path, project.out, 2, fill_reference=True)
    assert json.loads(project.path.read_text())["referenceScore"]["values"] == values


def test_a_filled_reference_keeps_the_unit_that_it_had_from_its_evaluator(project):
    evaluator = project.evaluator | {"unit": "percent"}
    project.contract(evaluator=evaluator, referenceScore={"value": 75, "source": "T1"})
    ct.repeat(project.path, project.out, 2, fill_reference=True)
    found = json.loads(project.path.read_text())["referenceScore"]
    assert (found["value"], found["values"], found["unit"]) == (75, [75, 75], "percent")


def test_a_run_is_not_kept_for_a_solution_that_no_longer_makes_the_same_claim(project):
    solution = project.solution("mine", PREDICT, reproduces=LAB + "claim")
    ct.run(project.frozen(), project.out, solution=solution)
    needy = code("mine") | {"requirements": "predict.py"}
    for changed in ({"reproduces": []}, {"reproduces": LAB + "claim", "implementation": needy}):
        edit(solution, lambda card, changed=changed: card.update(changed))
        with pytest.raises(ct.CroissantTasksError, match="Name another folder"):
            ct.run(project.path, project.out, solution=solution, resume=True)


def test_a_file_in_git_lfs_is_pinned_by_its_content(project):
    folder = project.folder / "code"
    write(folder / ".gitattributes", "*.bin filter=lfs\n")
    write(folder / "limit.bin", "5")
    git(folder, "init")
    # Like Git LFS, this filter commits a pointer in the file's place.
    git(folder, "config", "filter.lfs.clean", "cat > /dev/null; echo version https://git-lfs")
    project.program(PREDICT.replace("> 5", "> int(open('limit.bin').read())"))
    commit(folder)
    project.run()
    assert project.verdict().verdict == "reproduced"


def test_amending_says_when_it_keeps_an_earlier_commit(project, caplog):
    commit(project.folder / "code")
    ct.freeze(project.frozen(), project.folder / "v2.jsonld", amend="The budget was too small.")
    assert not caplog.text
    project.program(PREDICT + "# corrected")
    commit(project.folder / "code")
    ct.freeze(project.path, amend="The code was wrong.")
    assert 'Remove "revision"' in caplog.text
