import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pytest
from outside import SHARED, in_ci, needs_shared, shared_table
from projects import CT, LAB, cli, code, edit, evaluation, forge, ranking, reported, write

import croissant_tasks as ct
from croissant_tasks.scoring import external


def systems(catalog):
    return sorted(score.system for score in catalog.scores(LAB + "spam"))


def saved(folder, names):
    for name in names:
        reported(name, 0.5).save(folder / f"{name}.jsonld")
    return folder


def test_adding_is_checked_idempotent_and_all_or_nothing(catalog, project, tmp_path):
    good, bad = write(tmp_path / "a.jsonld", evaluation()), write(tmp_path / "b.jsonld", "{}")
    with pytest.raises(ct.CheckFailed):
        catalog.add([good, bad])
    assert catalog.add(good).added == (LAB + "spam",)
    assert catalog.add(write(good, json.dumps(evaluation()))).unchanged == (LAB + "spam",)
    edit(good, lambda card: card["@graph"][0].update({"sc:name": "Ham"}))
    with pytest.raises(ct.InputError, match='other content \\(name: "Spam" → "Ham"'):
        catalog.add([project.problem, good])
    assert catalog.query(f"ASK {{ <{LAB}sizes> ?p ?o }}").boolean is False


def test_a_card_that_repeats_a_problem_still_brings_its_own_solution(catalog):
    other = json.loads(json.dumps(evaluation()).replace("ayes", "oost").replace("/scores", "/more"))
    catalog.add([ct.Card.from_dict(evaluation()), ct.Card.from_dict(other)])
    assert systems(catalog) == ["Bayes", "Bayes", "Boost", "Boost"]
    assert len(catalog.query(f"SELECT ?n {{ <{LAB}spam> sc:name ?n }}").rows) == 1
    catalog.remove(next(catalog.folder.glob("cards/*")).as_posix())
    assert len(catalog.query(f"SELECT ?n {{ <{LAB}spam> sc:name ?n }}").rows) == 1


@pytest.mark.parametrize(
    ("policy", "values"), [("skip", [0.91]), ("replace", [0.5]), ("keep", [0.5, 0.91])]
)
def test_an_id_conflict_is_resolved_as_asked_and_never_merged(catalog, policy, values):
    changed = evaluation()
    changed["@graph"][2]["cr:evaluationResults"][0]["cr:value"] = 0.5
    catalog.add(ct.Card.from_dict(evaluation()))
    (conflict,) = catalog.add(ct.Card.from_dict(changed), on_conflict=policy).conflicts
    assert "0.91 → 0.5" in conflict
    assert sorted(s.value for s in catalog.scores() if s.metric == "Accuracy") == values
    results = catalog.query(f"SELECT ?r {{ <{LAB}scores> cr:evaluationResults ?r }}").rows
    assert len(results) == 2
    assert any(c.kind == "id" for c in catalog.conflicts()) == (policy == "keep")


def test_a_frozen_or_bundled_card_is_never_replaced(catalog, project):
    catalog.add(project.frozen())
    with pytest.raises(ct.InputError, match="Amend"):
        catalog.add(project.frozen(seed=4), on_conflict="replace")
    task = ct.Card.from_dict(ct.load_card("wine-cultivar").to_dict() | {"name": "Mine"})
    with pytest.raises(ct.InputError, match="bundled"):
        catalog.add(task, on_conflict="replace")


def test_a_contract_can_be_reproduced_from_the_catalog_alone(catalog, project):
    catalog.add(project.frozen())
    shutil.rmtree(project.folder)
    assert ct.reproduce("claim", project.out, catalog=catalog.folder).verdict == "reproduced"
    with pytest.raises(ct.CroissantTasksError, match="runs depend on it"):
        catalog.remove("claim")
    catalog.remove(["claim", ct.load_run(project.out).id, "Sizes"])
    assert [path.name for path in catalog.folder.glob("[cr]*/*")] == []


def test_edits_by_hand_are_picked_up_and_a_broken_card_is_named(catalog, caplog):
    catalog.add([reported("a", 0.5), reported("b", 0.6)])
    first, second = sorted(catalog.folder.glob("cards/*"))
    first.write_text(first.read_text().replace("0.5", "0.7"))
    saved(catalog.folder / "pulled", ["c"])
    second.write_text("{")
    (board,) = catalog.leaderboard(LAB + "spam", reported=True)
    assert ranking(board) == [(1, "a", 0.7), (2, "c", 0.5)]
    assert second.name in caplog.text
    assert cli("catalog", "verify", catalog.folder).exit_code == 1
    second.unlink()
    assert catalog.verify().passed


def test_an_id_conflict_that_git_brings_is_reported_and_ends_with_the_file(catalog):
    card = reported("a", 0.5)
    catalog.add(card)
    pulled = write(catalog.folder / "pulled.jsonld", card.source.text.replace("0.5", "0.9"))
    assert [c.kind for c in catalog.conflicts()] == ["id", "score"]
    next(catalog.folder.glob("cards/*")).unlink()
    assert catalog.conflicts() == ()
    assert catalog.scores(LAB + "spam")[0].solution == ct.load_card(pulled).id


@in_ci
@pytest.mark.parametrize(
    "harm", ["*", "*.sqlite", "store/*.sst", "store/CURRENT", "state.json", None]
)
def test_a_deleted_or_damaged_index_is_rebuilt(catalog, harm):
    catalog.add(reported("a", 0.5))
    asked = f"SELECT ?system {{ ?score ix:task <{LAB}spam> ; ix:system ?system }}"
    assert len(catalog.query(asked).rows) == 1
    index = catalog.folder / ".index"
    for path in index.rglob(harm) if harm else ():
        if path.is_file():
            path.write_bytes(b"x" * path.stat().st_size)
    if not harm:
        shutil.rmtree(index)
    assert systems(catalog) == ["a"] and len(catalog.query(asked).rows) == 1
    assert ct.load_card(reported("a", 0.5).id, catalog=catalog.folder).name == "a"


def test_the_rdf_is_built_only_for_sparql_and_then_only_what_changed(tmp_path):
    steps = []
    catalog = ct.Catalog(tmp_path / "catalog", progress=lambda *step: steps.append(step))
    asked = f"SELECT ?system {{ ?score ix:task <{LAB}spam> ; ix:system ?system }} ORDER BY ?system"
    catalog.add([reported("a", 0.5), reported("b", 0.6)])
    assert systems(catalog) == ["a", "b"] and not (catalog.folder / ".index/store").exists()
    assert len(catalog.query(asked).rows) == 2
    catalog.remove(reported("a", 0.5).id)
    catalog.add(reported("c", 0.7))
    steps.clear()
    assert [row["system"] for row in catalog.query(asked).rows] == ["b", "c"]
    assert {total for name, _, total in steps if name == "Building the RDF"} == {1}
    assert next(task.scores for task in catalog.list() if task.id == LAB + "spam") == 2


def test_a_tampered_run_is_refused_and_one_changed_later_drops_out(catalog, project, caplog):
    project.run()
    catalog.add([project.path, project.out])
    assert len(catalog.leaderboard()) == 1
    for folder in (project.out, next(catalog.folder.glob("runs/*"))):
        write(
            folder / "outputs/predictions.csv", "id,prediction\n007,small\n7,big\nNA,big\nd,small\n"
        )
        forge(folder)
    with pytest.raises(ct.InputError, match="invalid"):
        catalog.add(project.out)
    assert catalog.leaderboard() == ()
    assert "invalid" in caplog.text


def test_a_cards_own_word_never_makes_a_verdict(catalog, project):
    forged = project.card("forged", "Verdict", verdict="reproduced")
    with pytest.raises(ct.InputError, match="verified"):
        catalog.add(forged)
    with pytest.raises(ct.InputError, match="verified"):
        catalog.add(project.card("carrier", "Task", input=forged.name))
    write(catalog.folder / "forged.jsonld", forged.read_text())
    said = {"https://w3id.org/croissant-tasks/index/status": "verified"}
    write(catalog.folder / "said.jsonld", reported("a", 1, **said).source.text)
    assert not catalog.query(
        'ASK { { ?v a ct:Verdict } UNION { ?s ix:status "verified" } }'
    ).boolean


def test_a_command_evaluator_runs_only_when_asked(catalog, project, tmp_path, monkeypatch):
    project.program("print('{\"value\": 0.75}')", "judge")
    project.run(evaluator=project.evaluator | {"implementation": code("judge")})
    # The sandbox keeps the evaluator from leaving a mark, so we count the times that it starts.
    started = Mock(wraps=external.supervise)
    monkeypatch.setattr(external, "supervise", started)
    with pytest.raises(ct.InputError, match="--run-evaluators"):
        catalog.add([project.path, project.out])
    assert not started.called
    catalog.add([project.path, project.out], run_evaluators=True)
    assert started.called
    started.reset_mock()
    shutil.rmtree(catalog.folder / ".index")
    assert len(catalog.leaderboard()) == 1
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "other-user"))
    clone = ct.Catalog(shutil.copytree(catalog.folder, tmp_path / "clone"))
    assert (clone.leaderboard(), started.called) == ((), False)
    assert clone.verify(run_evaluators=True).passed
    assert len(clone.leaderboard()) == 1


DIES = """
import os, sys, croissant_tasks as ct
left = int(sys.argv[3])
def watch(event, arguments):
    global left
    writes = event in ("os.rename", "os.remove", "os.rmdir")
    writes |= event == "open" and "w" in str(arguments[1])
    if writes and sys.argv[1] in str(arguments[0]) and (left := left - 1) < 0:
        os.kill(os.getpid(), 9)
sys.addaudithook(watch)
ct.Catalog(sys.argv[1]).add(sys.argv[2], on_conflict="replace")
"""


@in_ci
def test_a_writer_killed_at_any_step_leaves_all_or_nothing(tmp_path):
    batch = saved(tmp_path / "batch", "xy")
    write(
        batch / "old.jsonld",
        reported("old", 0.5).source.text.replace('"name": "old"', '"name": "new"'),
    )
    seen = []
    for step in range(100):
        catalog = ct.Catalog(tmp_path / f"catalog-{step}")
        catalog.add(reported("old", 0.5))
        done = subprocess.run([sys.executable, "-c", DIES, catalog.folder, batch, str(step)])
        seen.append(systems(catalog))
        assert seen[-1] in (["old"], ["new", "x", "y"])
        if done.returncode != -signal.SIGKILL:
            break
    assert (done.returncode, seen[0]) == (0, ["old"])
    assert seen.count(["new", "x", "y"]) > 3


def test_a_writer_killed_while_indexing_blocks_nobody(catalog, tmp_path):
    catalog.add(reported("old", 0.5))
    saved(catalog.folder / "pulled", (f"s{n}" for n in range(400)))
    with subprocess.Popen(
        [*CT, "catalog", "list", "--catalog", catalog.folder], stdout=subprocess.DEVNULL
    ) as reader:
        while reader.poll() is None and not list(catalog.folder.glob(".index/*-journal")):
            time.sleep(0.005)
        reader.kill()
    assert len(systems(catalog)) == 401


def test_a_full_disk_loses_nothing(catalog, tmp_path):
    catalog.add(reported("old", 0.5))
    batch = saved(tmp_path / "batch", "a")
    reported("big", 0.5, description="x" * 2_000_000).save(batch / "big.jsonld")
    done = subprocess.run(
        [*CT, "catalog", "add", batch, "--catalog", catalog.folder],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "Traceback" in done.stderr, systems(catalog)) == (2, False, ["old"])


def test_writers_and_readers_work_at_once_and_see_only_whole_changes(catalog, tmp_path):
    catalog.add([reported(f"first{n}", 0.5) for n in range(3)])

    def add(writer):
        for turn in range(2):
            batch = saved(
                tmp_path / f"{writer}-{turn}", (f"w{writer}-{turn}-{n}" for n in range(3))
            )
            subprocess.run([*CT, "catalog", "add", batch, "--catalog", catalog.folder], check=True)

    def count(_):
        counts = []
        while not all(writer.done() for writer in writers):
            counts.append(len(catalog.query(f"SELECT ?s {{ ?s ix:task <{LAB}spam> }}").rows))
        return counts

    with ThreadPoolExecutor(7) as pool:
        writers = [pool.submit(add, n) for n in range(4)]
        seen = list(pool.map(count, range(3)))
    assert [writer.result() for writer in writers] == [None] * 4
    assert all(counts == sorted(counts) and {n % 3 for n in counts} == {0} for counts in seen)
    assert len(systems(catalog)) == 27


def test_a_catalog_that_cannot_be_written_can_be_read(catalog, tmp_path, monkeypatch):
    folder = saved(tmp_path / "theirs", "a")
    monkeypatch.setattr(os, "access", lambda path, mode: False)
    assert systems(ct.Catalog(folder)) == ["a"]
    assert [path.name for path in folder.iterdir()] == ["a.jsonld"]


@needs_shared
def test_upstreams_cards_load_and_their_id_conflicts_are_reported(catalog):
    paths = [
        SHARED / "cards" / row["path"]
        for row in shared_table("cards/index.tsv")
        if row["expected"] == "valid"
    ]
    with pytest.raises(ct.InputError, match=r"absencebench.*other content"):
        catalog.add(paths)
    added = catalog.add(paths, on_conflict="keep")
    assert len(added.added) + len(added.unchanged) == len(paths) > 50
    written = sorted(result.text for path in paths for result in ct.load_card(path).results)
    assert set(written) <= {score.text for score in catalog.scores()}
    conflicting = " ".join(c.subject for c in catalog.conflicts() if c.kind == "id")
    assert all(name in conflicting for name in ("absencebench", "2505.21828"))
    cards = [ct.load_card(path) for path in paths if "mmlu_solution" in path.name]
    for board in catalog.leaderboard("mmlu_problem", reported=True):
        stated = [
            (float(r.value), card.name)
            for card in cards
            for r in card.results
            if r.task == board.task
        ]
        assert [(e.value, e.system) for e in board.entries] == sorted(stated, reverse=True)
        assert len(stated) == 4
    assert len(catalog.leaderboard("mmlu_problem", reported=True)) == 5


def test_removing_takes_only_what_was_named(catalog):
    catalog.add(reported("kept", 0.5))
    for name, path in (("a", "cards/run.jsonld"), ("b", "cards/batch-20260101/b.jsonld")):
        reported(name, 0.5).save(catalog.folder / path)
        catalog.remove(reported(name, 0.5).id)
    assert systems(catalog) == ["kept"]


def test_replacing_never_loses_the_rest_of_a_file(catalog):
    catalog.add(ct.Card.from_dict(evaluation()))
    alone = evaluation() | {"@graph": [evaluation()["@graph"][0] | {"sc:name": "Ham"}]}
    with pytest.raises(ct.InputError, match="would also lose"):
        catalog.add(ct.Card.from_dict(alone), on_conflict="replace")
    assert systems(catalog) == ["Bayes", "Bayes"]


def test_the_same_card_with_other_code_is_a_conflict(catalog, project):
    solution = project.solution("mine", "print(1)")
    catalog.add(solution)
    assert catalog.add(solution).added == ()
    project.program("print(2)", "mine")
    with pytest.raises(ct.InputError, match=r"another mine/predict\.py"):
        catalog.add(solution)
    catalog.add(solution, on_conflict="replace")
    assert [path.read_text() for path in catalog.folder.rglob("*.py")] == ["print(2)"]


def test_a_card_comes_back_once_the_file_that_it_names_is_repaired(project):
    catalog, whole = ct.Catalog(project.folder), project.problem.read_text()
    project.contract(task="sizes.jsonld")
    for text, count in ((whole, 1), ("{", 0), (whole, 1)):
        write(project.problem, text)
        assert len(catalog.scores(LAB + "sizes")) == count


def test_of_two_runs_with_one_id_the_same_one_counts_however_they_came(catalog, project):
    catalog.add([project.path, project.run().folder])
    twin = shutil.copytree(project.out, catalog.folder / "runs/0")
    forge(twin, lambda record: record.update(seed=7))
    assert [score.seed for score in catalog.scores(LAB + "sizes") if score.verified] == [7]
    shutil.rmtree(twin)
    assert [score.seed for score in catalog.scores(LAB + "sizes") if score.verified] == [0]


def test_a_reference_stays_hidden_through_copies_amendments_and_drafts(catalog, project, tmp_path):
    catalog.add(project.frozen())
    shutil.copy(project.path, catalog.folder / "copy.jsonld")
    ct.freeze(project.path, hide_reference=True)
    catalog.add(project.path)
    catalog.add(ct.freeze(project.path, project.folder / "v2.jsonld", amend="Why").contract)
    project.contract("draft", salt="0" * 64)
    shutil.copy(project.path, catalog.folder)
    assert (catalog.scores(LAB + "sizes"), len(catalog.verify().faults)) == ((), 1)


def test_the_site_copes_with_a_contract_whose_id_was_renamed(catalog, project, tmp_path):
    catalog.add(project.contract())
    catalog.add(project.contract(seed=3), on_conflict="keep")
    ct.write_site(tmp_path / "site", catalog=catalog.folder)
    assert len(list(tmp_path.glob("site/contracts/claim*"))) == 2
