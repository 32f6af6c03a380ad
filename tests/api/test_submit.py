"""An author publishes a hidden contract, someone else submits a run, and the author reveals it."""

import shutil
import subprocess
import zipfile

import pytest
from huggingface_hub import ModelCard
from projects import CT, LAB, PREDICT, edit, ranking, write

import croissant_tasks as ct


@pytest.fixture
def public(project):
    project.contract(solution=project.solution("own", PREDICT).name, implementation=None)
    return ct.freeze(
        project.path, project.folder / "public.jsonld", hide_reference=True
    ).hidden.path


def test_a_private_key_beside_the_code_is_never_packed(project, tmp_path):
    ct.generate_key(key := project.folder / "code/anything.txt")
    with zipfile.ZipFile(ct.submit(project.run(), key=key, contract=project.path).path) as archive:
        assert "code/predict.py" in archive.namelist()
        assert not any(b"PRIVATE KEY" in archive.read(name) for name in archive.namelist())


def test_a_run_that_holds_the_key_is_not_signed_with_it(project, tmp_path):
    ct.generate_key(key := tmp_path / "lab.key")
    program = PREDICT + f"open('notes.txt', 'w').write({key.read_text()!r})"
    run = project.run(program, stages=[{"name": "s", "delivers": ["predictions.csv", "notes.txt"]}])
    with pytest.raises(ct.InputError, match="private key itself"):
        ct.submit(run, key=key, contract=project.path)


def test_a_skeleton_under_a_contract_is_not_the_authors_solution(project, public, tmp_path):
    for name, card in (("author", project.problem), ("other", public)):
        ct.emit(card, tmp_path / name)
    ids = {ct.load_card(path).id for path in tmp_path.glob("*/method/solution.jsonld")}
    assert len(ids) == 2


def test_a_taken_id_is_named_as_the_cause(project, public):
    ct.run(public, project.out, solution=project.solution("own", PREDICT + "# Another's."))
    assert '"@id" of its own' in project.verdict().axes["evidence"].reason


def test_packing_a_hidden_reference_warns_once(project, public, tmp_path):
    ct.run(project.path, project.out)
    ct.run(public, tmp_path / "theirs", solution=project.solution("theirs", PREDICT))
    for run, warnings in ((project.out, 1), (tmp_path / "theirs", 0)):
        done = subprocess.run([*CT, "submit", run], capture_output=True, text=True, check=True)
        assert done.stderr.count("was hidden") == warnings


def test_a_run_that_travels_alone_keeps_its_datasets_id(project, tmp_path):
    edit(project.dataset, lambda data: data.update({"@id": LAB + "things"}))
    project.run()
    shutil.rmtree(project.folder)
    ct.embed(project.out, readme := tmp_path / "README.md")
    assert ModelCard(readme.read_text()).data.eval_results[0].dataset_type == LAB + "things"


def test_the_hidden_version_stands_as_the_full_one_does(project, public, catalog):
    catalog.add([project.path, public])
    catalog.add(ct.run(public, project.out, solution=project.solution("theirs", PREDICT)).folder)
    assert [catalog.standing(name).status for name in ("claim", "claim-hidden")] == ["replayed"] * 2


@pytest.mark.parametrize("name", ["data.json", "README.md", "page.html"])
def test_a_revealed_contract_replaces_its_embedded_hidden_version(project, public, name):
    host = project.dataset if name == "data.json" else write(project.folder / name, "<body>\n")
    assert LAB + "claim-hidden" in ct.embed(project.path, host).cards
    ct.freeze(project.path, reveal=True)
    ct.embed(project.path, host)
    assert "claim-hidden" not in host.read_text() and not ct.embed(project.path, host).changed


def test_a_measured_claim_ties_with_a_run_that_meets_it(project, catalog):
    reference = {"values": [0.666666666667] * 3, "tolerance": "interval", "source": "Runs"}
    reference["unit"] = "fraction"
    project.frozen(referenceScore=reference, dataScope=project.scope | {"rows": "1:"})
    ct.reproduce(project.path, project.out, catalog=catalog)
    (board,) = catalog.leaderboard(LAB + "sizes", reported=True)
    assert [rank for rank, *_ in ranking(board)] == [1, 1]
