import json
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from outside import needs_program
from projects import CONTEXT, LAB, PREDICT, code, edit, statuses, write

import croissant_tasks as ct

WINE = ct.load_card("wine-qda")


def shuffled(data, chance):
    if isinstance(data, dict):
        return {key: shuffled(data[key], chance) for key in chance.sample(list(data), len(data))}
    return [shuffled(item, chance) for item in data] if isinstance(data, list) else data


@given(st.randoms())
def test_key_order_does_not_change_the_hash(chance):
    assert ct.Card.from_dict(shuffled(WINE.to_dict(), chance)).hash == WINE.to_dict()["contentHash"]


def test_every_change_of_a_value_changes_the_hash():
    data = ct.load_card("digits-forest").to_dict()
    pending, hashes = [data], [ct.Card.from_dict(data).hash]
    while pending:
        holder = pending.pop()
        for step in list(holder) if isinstance(holder, dict) else range(len(holder)):
            value = holder[step]
            if isinstance(value, dict | list):
                pending.append(value)
            elif step not in ("@context", "contentHash"):
                holder[step] = not value if isinstance(value, bool) else value + type(value)(1)
                hashes.append(ct.Card.from_dict(data).hash)
                holder[step] = value
    data["stages"].reverse()
    hashes.append(ct.Card.from_dict(data).hash)
    assert len(set(hashes)) == len(hashes) > 50


def test_freezing_pins_the_data_code_and_evaluator(project):
    (contract,) = ct.freeze(project.path).contract.contracts
    assert (contract.data_scope.count, list(contract.data_scope.files)) == (4, ["data.csv"])
    assert list(contract.implementation.files) == ["predict.py"]
    assert (contract.evaluator.metric, contract.evaluator.version) == ("accuracy", "2")


def test_the_hash_survives_reformatting_moving_and_freezing_again(project, tmp_path):
    twin = shutil.copytree(project.folder, tmp_path / "elsewhere") / project.path.name
    first = ct.freeze(project.path).contract.hash
    assert ct.freeze(twin).contract.hash == first
    write(twin, json.dumps(json.loads(twin.read_text()), sort_keys=True))
    assert ct.check_cards(twin, profile="frozen").conforms
    assert ct.freeze(twin).contract.hash == first


def test_the_digits_of_a_reference_are_part_of_its_meaning(project):
    whole = ct.freeze(project.contract()).contract.hash
    write(project.path, project.contract().read_text().replace(": 75", ": 75.0"))
    frozen = ct.freeze(project.path).contract
    assert frozen.hash != whole
    assert frozen.to_dict()["referenceScore"]["value"] == "75.0"


def test_freezing_elsewhere_keeps_the_paths_working(project):
    out = project.folder / "frozen" / "claim.jsonld"
    ct.freeze(project.path, out)
    assert "contentHash" not in project.path.read_text()
    assert ct.reproduce(out, project.out).verdict == "reproduced"


def test_a_contract_in_prefixed_keys_can_be_frozen(project):
    text = (
        project.path.read_text()
        .replace('"budget"', '"ct:budget"')
        .replace('"license"', '"sc:license"')
    )
    assert ct.freeze(write(project.path, text)).contract.contracts[0].budget.cpus == 1


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"budget": None}, "time limit"),
        ({"dataScope": {"dataset": "data.json", "count": 5}}, "6 records"),
        ({"dataScope": {"dataset": "data.json", "split": "tset"}}, 'Did you mean "test"'),
        (
            {"evaluator": {"metric": "accuracy", "idField": "id", "truthField": "sise"}},
            'Did you mean "size"',
        ),
        (
            {"evaluator": {"metric": "accuracy", "idField": "split", "truthField": "size"}},
            "repeats",
        ),
        (
            {
                "evaluator": {
                    "metric": "f1",
                    "idField": "id",
                    "truthField": "size",
                    "parameters": {"avg": 1},
                }
            },
            '"avg"',
        ),
        ({"stages": [{"name": "train", "delivers": "model.bin"}]}, "which file is scored"),
        (
            {
                "dataScope": {"dataset": "data.json", "rows": "2:"},
                "trainingData": {"name": "t", "dataset": "data.json", "rows": "0:3"},
            },
            "leaks their truth",
        ),
        ({"evaluater": {}}, "Did you mean"),
        ({"mood": "fine"}, "mood"),
    ],
)
def test_a_contract_that_cannot_be_pinned_is_left_as_it_was(project, changes, words):
    before = project.contract(**changes).read_text()
    with pytest.raises(ct.InputError, match=words):
        ct.freeze(project.path)
    assert project.path.read_text() == before


def test_a_git_branch_is_pinned_to_its_commit(project):
    needs_program("git")

    def git(*words):
        identity = ["-c", "user.name=test", "-c", "user.email=test@lab.example"]
        return subprocess.check_output(
            ["git", *identity, *words], cwd=project.folder / "code", text=True
        ).strip()

    write(project.folder / "code/.gitattributes", "predict.py export-ignore\n")
    git("init", "-qb", "main"), git("add", "."), git("commit", "-qm", "Start")
    commit = git("rev-parse", "HEAD")
    assert ct.freeze(project.contract()).contract.contracts[0].implementation.revision == commit
    path = project.frozen(
        implementation=code((project.folder / "code").as_uri()) | {"revision": "main"}
    )
    assert ct.load_card(path).contracts[0].implementation.revision == commit
    project.program("raise SystemExit(1)")
    git("commit", "-qam", "Break it")
    assert ct.reproduce(path, project.out).verdict == "reproduced"


def test_an_amendment_is_a_new_contract(project):
    old = ct.freeze(project.path).contract
    copy = edit(
        shutil.copy(project.path, project.folder / "v2.jsonld"),
        lambda c: c["budget"].update(cpus=2),
    )
    project.program(PREDICT + "# changed")
    with pytest.raises(ct.CheckFailed, match="--amend"):
        ct.freeze(copy)
    new = ct.freeze(copy, amend="One core was too slow.").contract.to_dict()
    assert (new["@id"], new["amends"], new["contractHash"]) == (LAB + "claim-v2", old.id, old.hash)
    ct.run(copy, project.out)
    assert statuses(project.verdict())[1]["evidence"] == "fail"


def test_a_hidden_reference_can_only_be_compared_by_its_holder(project):
    project.contract(description="We got 75%.")
    frozen = ct.freeze(project.path, project.folder / "public" / "task.jsonld", hide_reference=True)
    public = frozen.hidden.path
    assert '"value"' not in public.read_text() and "75%" not in public.read_text()
    assert frozen.contract.hash not in public.read_text()
    assert ct.check_cards([public, project.path], profile="frozen").conforms

    peek = PREDICT + "\nassert 'size' not in rows[0]"
    ct.run(
        public,
        project.out,
        solution=project.solution("mine", peek, reproduces=LAB + "claim-hidden"),
    )
    assert statuses(project.verdict(contract=public)) == ("verified", {"reference": "unknown"})
    assert statuses(project.verdict()) == ("reproduced", {})
    edit(project.path, lambda card: card.update(salt="0" * 64))
    assert project.verdict().verdict == "invalid"


def test_a_contract_whose_solution_lies_elsewhere_can_be_amended(project):
    solution = {
        "@context": CONTEXT,
        "@id": LAB + "s",
        "@type": "TaskSolution",
        "isBasedOn": LAB + "sizes",
    }
    write(project.folder / "code/s.jsonld", solution | {"implementation": code(".")})
    path = project.frozen(implementation=None, solution="code/s.jsonld")
    assert (
        ct.freeze(path, project.folder / "v2.jsonld", amend="A test.").contract.id
        == LAB + "claim-v2"
    )
    other = project.solution("other", PREDICT + "# not the same", **{"@id": LAB + "s"})
    with pytest.raises(ct.CardError, match="other code"):
        ct.run(path, project.out, solution=other)


def test_hiding_reaches_a_catalog_and_gives_implementers_a_start(project, tmp_path):
    catalog = ct.Catalog(tmp_path / "catalog")
    catalog.add(project.frozen())
    public = ct.freeze(project.path, hide_reference=True).hidden.path
    catalog.add(project.path)
    assert catalog.scores("claim") == ()
    solution = ct.new_card(
        "solution", project.folder / "code/mine.jsonld", task=public, reproduces=True
    )
    ct.run(public, project.out, solution=solution)
    assert project.verdict().verdict == "reproduced"


def test_a_metric_that_could_never_score_the_truth_is_not_frozen(project):
    with pytest.raises(ct.CardError, match='"positive"'):
        project.frozen(evaluator=project.evaluator | {"metric": "f1"})


def test_runs_of_the_hidden_version_count_once_the_reference_is_revealed(project, catalog):
    public = ct.freeze(project.path, hide_reference=True).hidden
    catalog.add([project.path, public.path])
    solution = project.solution("mine", PREDICT, reproduces=public.id)
    catalog.add(ct.run(public, project.out, solution=solution))
    assert catalog.standing(LAB + "claim").status == "replayed"
    before = ct.load_card(project.path).hash
    assert ct.freeze(LAB + "claim", reveal=True, catalog=catalog).contract.hash == before
    assert catalog.standing(LAB + "claim").status == "reproduced"
