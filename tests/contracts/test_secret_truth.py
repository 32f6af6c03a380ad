"""Opening a competition, checking predictions without labels, and keeping its data out of sight."""

import json
import shutil

import pytest
from competitions import CONTEST, TEST, VAULT, Entrant, Owner
from projects import LAB, cli, code, dataset, edit, write

import croissant_tasks as ct


@pytest.fixture(scope="module")
def opened(tmp_path_factory, own_cache):
    top = tmp_path_factory.mktemp("opened")
    owner = Owner(top / "owner").opens()
    return owner, Entrant(top / "Ada", owner)


def test_the_same_labels_give_another_hash_each_time(opened, tmp_path):
    """So the published hash cannot confirm a guess of the labels."""
    again = Owner(tmp_path).opens()
    one, other = (json.loads(each.contract.read_text()) for each in (opened[0], again))
    assert {key for key in one if one[key] != other[key]} == {"truthSalt", "contentHash"}


def test_freezing_again_publishes_the_same(opened, tmp_path):
    owner = opened[0]
    for out in (None, tmp_path / "elsewhere"):
        again = ct.freeze(owner.contract, out, hide_truth=True, catalog=owner.catalog)
        assert again.hidden.hash == owner.frozen.hidden.hash
    with pytest.raises(ct.CroissantTasksError, match="is not empty"):
        ct.freeze(owner.contract, owner.folder, hide_truth=True)


def test_a_frozen_contract_becomes_a_competition_only_by_amendment(tmp_path):
    owner = Owner(tmp_path)
    edit(owner.contract, lambda data: data.update(accepts="outputs"))
    plain = ct.freeze(owner.contract).contract.hash
    with pytest.raises(ct.CardError, match="add --amend"):
        owner.opens()
    done = ct.freeze(owner.contract, amend="Hide the truth", hide_truth=True)
    assert done.contract.id == f"{CONTEST}-v2"
    assert plain not in done.hidden.source.text


def everything_trains(data):
    del data["trainingData"]["split"]
    data["dataScope"]["heldOut"] = False


@pytest.mark.parametrize(
    ("options", "change", "message"),
    [
        ({"label": lambda n: "ab"[n % 2]}, None, 'can be read from "part"'),
        ({"label": lambda n: ["cat", "dog"][n % 2]}, None, 'can be read from "part"'),
        ({}, everything_trains, "which leaks their truth|with their labels"),
        ({"onNull": "skip"}, None, "entrants would choose their records"),
        ({}, lambda d: (d.pop("trainingData"), d["dataScope"].update(folds=2)), "Each fold trains"),
    ],
)
def test_nothing_is_written_if_the_truth_cannot_stay_secret(tmp_path, options, change, message):
    owner = Owner(tmp_path, **options)
    edit(owner.task, change or str)
    draft = owner.contract.read_text()
    with pytest.raises(ct.InputError, match=message):
        owner.opens()
    assert (owner.contract.read_text(), owner.public.exists()) == (draft, False)


def test_the_owner_is_told_of_an_order_that_gives_labels_away(opened, tmp_path):
    notes = Owner(tmp_path, label=lambda number: "yn"[number < 15]).opens().frozen.notes
    assert "THEIR ORDER GIVES THE LABELS AWAY" in " ".join(notes)
    assert len(opened[0].frozen.notes) == len(notes) - 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows[:-2], "2 of the records have no prediction"),
        (lambda rows: [*rows, rows[1]], "line 42: the id .* is already on line 2"),
        (lambda rows: ["id,guess", *rows[1:]], '"prediction"'),
        (lambda rows: [rows[0], "1,a"], 'the id "1" is not in the inputs'),
    ],
)
def test_an_entrant_checks_the_form_without_labels(opened, change, message):
    entrant = opened[1]
    file = entrant.predicts()
    write(file, "\n".join(change(file.read_text().splitlines())))
    with pytest.raises(ct.InputError, match=message):
        entrant.sends(file=file)


def test_an_entrant_is_warned_of_answers_that_cannot_be_right(tmp_path, caplog):
    owner = Owner(tmp_path / "owner", label=lambda number: ["oak", "ash"][number % 3 == 0]).opens()
    answers = ["oak", "Oak", "", *["ash"] * 37]
    rows = (f"{key},{answer}\n" for key, answer in zip(TEST, answers, strict=True))
    file = write(tmp_path / "p.csv", "id,prediction\n" + "".join(rows))
    Entrant(tmp_path / "Ada", owner).sends(file=file)
    assert caplog.messages == [
        f"{file} has no answer for 1 of the records.",
        f'{file}: line 3: "Oak" is no class of the training data (ash, oak). Such answers: 1.',
    ]


def test_a_regression_needs_numbers_and_is_scored_in_any_format(tmp_path):
    owner = Owner(tmp_path / "owner", label=lambda number: number * 7 % 10, metric="mae").opens()
    entrant = Entrant(tmp_path / "Ada", owner)
    with pytest.raises(ct.InputError, match='line 2: "prediction" is "guess", and a plain number'):
        entrant.sends()
    lines = "".join(json.dumps({"id": key, "answer": 0}) + "\n" for key in TEST)
    owner.catalog.add(entrant.sends(file=write(tmp_path / "p.jsonl", lines)))
    assert owner.entries()[0].value == 4.5


def test_wrong_calls_say_what_to_do(opened, tmp_path):
    owner, entrant = opened
    file, contract = entrant.predicts(), entrant.public / "contract.jsonld"
    alone = shutil.copy(contract, tmp_path)
    for call, message in (
        (["submit", file, "--contract", contract], "has the right form. To pack it"),
        (["submit", file, "--contract", contract, "--name", "Ada"], "A name goes with a key"),
        (["submit", file], "with the competition's --contract"),
        (["submit", file, "--contract", alone], "test.jsonl is missing"),
        (["submit", file, "--contract", owner.contract], "Only the published contract"),
        (["run", contract, "--outputs", file, "--out", tmp_path / "run"], 'with "ct submit"'),
        (["verify", entrant.sends()], "Its owner scores them"),
        (["catalog", "add", entrant.sends(), "--catalog", tmp_path / "c"], "has no competition"),
        (["freeze", owner.contract, "--hide-reference"], "leave --hide-reference out"),
    ):
        done = cli(*call)
        assert (done.exit_code > 0, message in done.stderr) == (True, True), done.output


def test_predictions_for_another_truth_are_refused(opened, tmp_path):
    other = Owner(tmp_path, label=lambda number: number).opens()
    with pytest.raises(ct.InputError, match="made for another version"):
        other.catalog.add(opened[1].sends())


def test_a_catalog_takes_no_card_that_shows_the_data(opened, tmp_path):
    owner = opened[0]
    catalog = ct.Catalog(shutil.copytree(owner.catalog.folder, tmp_path / "c"))
    plain = Owner(tmp_path / "plain")
    by_address = plain.card("other", "TaskProblem", input=VAULT, output={"@type": "OutputSpec"})
    edit(plain.contract, lambda data: data.update({"@id": f"{CONTEST}-open", "accepts": "outputs"}))
    ct.freeze(plain.contract)
    for card in (owner.dataset, owner.task, by_address, plain.contract):
        with pytest.raises(ct.InputError, match=f"names the data of the competition {CONTEST}"):
            catalog.add(card, on_conflict="replace")
    assert catalog.add([owner.public / "dataset.json", owner.public / "task.jsonld"]).added

    earlier = ct.Catalog(tmp_path / "earlier")
    with pytest.raises(ct.InputError, match="Leave it out"):
        earlier.add([owner.task, owner.contract])
    earlier.add(owner.task)
    with pytest.raises(ct.InputError, match="Remove it from the catalog first"):
        earlier.add(owner.contract)


def test_records_inside_the_dataset_stay_private(tmp_path):
    owner = Owner(tmp_path)

    def inline(data):
        (records,) = data["recordSet"]
        for field in records["field"]:
            del field["source"]
        rows = (line.split(",") for line in (tmp_path / "vaulted.csv").read_text().split()[1:])
        ids = [field["@id"] for field in records["field"]]
        records["data"] = [dict(zip(ids, (a, int(b), *c), strict=True)) for a, b, *c in rows]
        del data["distribution"], data["url"]

    edit(owner.dataset, inline)
    owner.opens()
    public = [*owner.public.rglob("*.*"), *owner.catalog.folder.glob("cards/**/*.*")]
    assert not any(label in path.read_text() for path in public for label in TEST.values())
    with pytest.raises(ct.InputError, match="names the data of the competition"):
        owner.catalog.add(owner.dataset)


def test_a_competition_is_repaired_and_removed_as_a_whole(opened, tmp_path):
    owner, entrant = opened
    catalog = ct.Catalog(shutil.copytree(owner.catalog.folder, tmp_path / "c"))
    assert json.loads((catalog.folder / "ct-catalog.json").read_text())["formatVersion"] == 3
    next(catalog.folder.glob("private/*/truth.jsonl")).write_text("{}\n")
    with pytest.raises(ct.CroissantTasksError, match="lacks the truth"):
        catalog.add(entrant.sends())
    (_, run) = catalog.add([owner.contract, entrant.sends()]).added
    catalog.remove([CONTEST, run])
    assert [path.name for path in (catalog.folder / "private").iterdir()] == [".gitignore"]


def test_a_command_evaluator_stays_private_and_runs_only_when_asked(tmp_path):
    scorer = "import json\nprint(json.dumps({'value': 0.25}))  # private-method\n"
    write(tmp_path / "owner/scorer/score.py", scorer)
    own = {"implementation": code("scorer", "python", "score.py"), "unit": "fraction"}
    owner = Owner(tmp_path / "owner", metric="wit", lowerIsBetter=False, groupField=None, **own)
    owner.opens()
    assert ct.check_cards(owner.public).conforms
    assert "scorer" not in (owner.public / "contract.jsonld").read_text()
    sent = Entrant(tmp_path / "Ada", owner).sends()
    with pytest.raises(ct.InputError, match="--run-evaluators"):
        owner.catalog.add(sent)
    owner.catalog.add(sent, run_evaluators=True)
    assert owner.entries()[0].value == 0.25


def test_media_are_published_under_their_hashes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number in range(30):
        kind, split = ["kitten", "puppy"][number % 2], "test" if number > 5 else "train"
        (path := tmp_path / f"pets/{split}/{kind}/{kind}_{number}.jpg").parent.mkdir(
            parents=True, exist_ok=True
        )
        path.write_bytes(b"\xff\xd8\xff" + bytes([number]))
    ct.new_card("dataset", "pets.json", dataset="pets", license="MIT", description="Pets")
    ct.new_card(
        "problem",
        "pets.jsonld",
        dataset="pets.json",
        truth="label",
        description="Pets",
        id=f"{LAB}pets",
        license="MIT",
    )
    ct.new_card("contract", "contest.jsonld", task="pets.jsonld", name="Pets", id=CONTEST)
    ct.freeze("contest.jsonld", hide_truth=True, catalog="results")
    scored = (tmp_path / "public/inputs/test.jsonl").read_text()
    names = " ".join(map(str, (tmp_path / "public").rglob("*")))
    assert [word for word in ("kitten", "puppy") if word in scored + names] == []

    key = ct.load_card("contest.jsonld").evaluators[0].key
    rows = [
        f"{r[key]},{['kitten', 'puppy'][(tmp_path / 'public' / r['image']).read_bytes()[-1] % 2]}"
        for r in map(json.loads, scored.splitlines())
    ]
    write(tmp_path / "p.csv", "\n".join([f"{key},prediction", *rows]))
    ct.generate_key("my.key")
    ct.Catalog("results").add(ct.submit("p.csv", contract="public", key="my.key", name="Ada").path)
    assert (len(rows), ct.Catalog("results").leaderboard()[0].entries[0].value) == (24, 1)


def pet(number):
    return ["cat", "old dog", "old hen"][number * number % 7 % 3]


@pytest.mark.parametrize(
    "part", [lambda n: f"img/{pet(n)}/{n:x}.jpg", lambda n: f"{pet(n)[-3:]}{n}"]
)
def test_a_class_inside_a_path_or_an_id_is_refused(tmp_path, part):
    with pytest.raises(ct.InputError, match='can be read from "part"'):
        Owner(tmp_path, part=part, label=pet).opens()


def test_the_owner_is_told_of_ids_and_twins_that_give_labels_away(tmp_path):
    owner = Owner(tmp_path, part=lambda n: "a", label=pet)
    rows = [f"{n * 7 % 40},{n},a,{'yn'[n * 7 % 40 < 15]},test" for n in range(40)]
    rows += ["100,0,a,n,train", "101,99,a,n,train"]
    types = {"id": "Integer", "x": "Integer", "part": "Text", "answer": "Text", "split": "Text"}
    dataset(tmp_path, "\n".join([",".join(types), *rows, ""]), types, "vaulted")
    notes = " ".join(owner.opens().frozen.notes)
    assert "class by class" in notes and "has 1 scored record under another id" in notes


def test_a_card_that_names_the_secret_data_is_not_embedded(opened, tmp_path):
    owner, page = opened[0], write(tmp_path / "page.html", "<html><head></head></html>")
    task = ct.new_card("problem", tmp_path / "p.jsonld", dataset=owner.dataset, truth="answer")
    with pytest.raises(ct.InputError, match="would name the data of the competition"):
        ct.embed(task, page, catalog=owner.catalog.folder)
    assert page.read_text() == "<html><head></head></html>"
