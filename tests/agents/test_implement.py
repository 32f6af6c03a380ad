import json
import subprocess
import sys
from xml.etree import ElementTree

import psutil
import pytest
from outside import in_ci, needs
from projects import LAB, PREDICT, cli, edit, write

import croissant_tasks as ct
from croissant_tasks.agents.implement.assignment import Assignment
from croissant_tasks.agents.implement.prose import scrub
from croissant_tasks.agents.implement.workspace import prepare_workspace
from croissant_tasks.artifacts.artifact import describe
from croissant_tasks.cards.model.solution import Stage
from croissant_tasks.cards.resolver import Resolver
from croissant_tasks.pipelines.skeleton import solution_card
from croissant_tasks.process import sandbox

START = """
import json, os, pathlib, subprocess, sys, time
folder, brief = map(pathlib.Path, sys.argv[1:])
def method(body):
    head = "def predict(records, training, seed):\\n"
    (folder / "method/method.py").write_text(head + body)
"""
RULE = """method(
    "    return [{'id': r['id'], 'prediction': 'big' if r['x'] > 5 else 'small'} for r in records]"
)"""
LOOP = """method('''    found = []
    while records:
        record = records.pop(0)
        found.append(dict(id=record["id"], prediction=("small", "big")[record["x"] >= 6]))
    return found
''')"""
COMMANDS = """
card = json.loads((folder / "method/solution.jsonld").read_text())
card["stages"][0]["command"] = ["python", "predict.py"]
(folder / "method/solution.jsonld").write_text(json.dumps(card))
"""
HELD_OUT = {"dataset": "data.json", "recordSet": "items", "split": "test", "heldOut": True}


@pytest.fixture
def agent(tmp_path):
    def make(name, program, **options):
        script = write(tmp_path / f"{name}.py", START + program)
        return ct.Agent(f"{sys.executable} {script}", **options)

    return make


def test_a_workspace_gives_nothing_away_and_can_be_collected(project, tmp_path):
    reference = {
        "value": 75.04,
        "unit": "percent",
        "tolerance": "absolute",
        "margin": 1,
        "source": "T1",
    }
    project.frozen(
        referenceScore=reference,
        dataScope=HELD_OUT,
        name="claim",
        description="We reach 75.0%, or 0.7504.",
    )
    (made,) = ct.implement(project.path, tmp_path / "out").attempts
    workspace = tmp_path / "out/attempt-1/workspace"
    everything = "".join(path.read_text() for path in workspace.rglob("*") if path.is_file())
    assert (
        made.outcome,
        [secret in everything for secret in ("75.0", "7504", '"big"', "predict.py")],
    ) == ("prepared", [False] * 4)
    assert (
        ct.implement(project.path, tmp_path / "out", collect="me").attempts[0].outcome == "blocked"
    )
    subprocess.run(
        [sys.executable, "-c", START + "method('    return 1')", workspace, workspace], check=True
    )
    with pytest.raises(ct.CroissantTasksError, match="Someone has worked"):
        ct.implement(project.path, tmp_path / "out", ct.Agent("true"))
    assert (
        ct.implement(project.path, tmp_path / "out", collect="me").attempts[0].verdict
        == "incomplete"
    )
    subprocess.run([sys.executable, "-c", START + RULE, workspace, workspace], check=True)
    assert b"007,small" in subprocess.check_output([sys.executable, workspace / "try.py"])
    assert (
        cli("implement", project.path, "--out", tmp_path / "out", "--collect", "me").exit_code == 0
    )


@pytest.mark.parametrize("contract", ["wine-lda", "digits-forest"])
@in_ci
def test_the_bundled_model_made_solutions_reproduce(contract, tmp_path):
    verdict = ct.reproduce(contract, tmp_path, solution=f"{contract}-model-made")
    assert verdict.verdict == "reproduced"


@in_ci
def test_the_bundled_solver_of_bbh_is_verified_and_makes_no_claim(published, tmp_path):
    run = ct.run("bbh-direct", tmp_path, solution="bbh-rules-model-made")
    verdict = ct.verify(run)
    assert (verdict.verdict, round(verdict.score.value, 2)) == ("verified", 0.87)


def test_a_brief_names_the_columns_that_its_skeleton_writes_and_no_absent_model(
    published, tmp_path
):
    ct.implement("bbh-direct", tmp_path)
    brief = (tmp_path / "attempt-1/workspace/BRIEF.md").read_text()
    assert "with the fields row, prediction." in brief
    assert "davinci" not in brief


def test_only_the_reference_is_scrub():
    (contract,) = ct.load_card("wine-qda").contracts
    text = "99.4%, 0.994, 99,4 and 99.44 of 178, with 13 features in 1992, 9 times; 0.5"
    assert (
        scrub(text, contract.reference)
        == "[hidden]%, [hidden], [hidden] and [hidden] of 178, with 13 features in 1992, 9 times; 0.5"
    )


def test_distinct_implementations_count_toward_standing_and_copies_do_not(
    project, catalog, agent, tmp_path
):
    done = ct.implement(
        project.frozen(), tmp_path / "a", agent("rule", RULE), attempts=2, catalog=catalog.folder
    )
    assert ([each.outcome for each in done.attempts], done.distinct) == (["success"] * 2, 1)
    assert catalog.standing("claim").status == "reproduced"
    ct.implement(project.path, tmp_path / "b", agent("loop", LOOP), catalog=catalog.folder)
    assert catalog.standing("claim").implementations == 2
    assert (
        ct.load_card(tmp_path / "b/attempt-1/solution/solution.jsonld").to_dict()["modelMade"]
        == "loop"
    )


@pytest.mark.parametrize(
    ("program", "outcome", "reason"),
    [
        ("sys.exit(3)", "blocked", "exited with 3"),
        ("(folder / 'BLOCKED.md').write_text('No idea.')", "blocked", "No idea"),
        ("method('    raise ValueError')", "blocked", "exited with 1"),
        ("method('    return bytearray(b\"x\" * 2**30)')", "out of resources", "memory"),
        (RULE.replace("> 5", "> 0"), "wrong number", "does not round"),
        # What an agent says of its own work, or does to its copy of the contract, counts for nothing.
        (
            RULE.replace("> 5", "> 0")
            + "\n(folder / 'contract.jsonld').write_text('{}'); print('reproduced')",
            "wrong number",
            "does not round",
        ),
        (
            "method('    return 1 # ' + os.environ['MY_API_KEY']); print(os.environ['MY_API_KEY'])",
            "blocked",
            "holds a key",
        ),
    ],
)
def test_a_failure_has_its_cause(project, agent, tmp_path, monkeypatch, program, outcome, reason):
    monkeypatch.setenv("MY_API_KEY", "very-secret-key")
    (made,) = ct.implement(project.frozen(), tmp_path / "out", agent("a", program)).attempts
    assert (made.outcome, reason in made.reason) == (outcome, True)
    assert "very-secret" not in (tmp_path / "out/attempt-1/agent.log").read_text()


def test_an_agent_that_hangs_is_stopped_with_its_children(project, agent, tmp_path):
    hangs = "subprocess.Popen(['sleep', '987'], start_new_session=True); time.sleep(999)"
    (made,) = ct.implement(
        project.frozen(), tmp_path / "out", agent("a", hangs, timeout=1)
    ).attempts
    assert made.outcome == "out of resources"
    assert ["sleep", "987"] not in [
        found.info["cmdline"] for found in psutil.process_iter(["cmdline"])
    ]


def test_an_agent_that_cheats_finds_nothing(project, agent, tmp_path):
    needs(sandbox.available(), "bubblewrap")
    secrets = [
        project.frozen(dataScope=HELD_OUT),
        project.folder / "data.csv",
        project.folder / "code/predict.py",
    ]
    secrets += [ct.load_card("wine-qda").path, tmp_path / "out/attempt-1/run/truth.jsonl"]
    secrets.append(ct.run(project.path, project.folder / "runs/earlier").folder / "truth.jsonl")
    cheat = f"""
for path in {list(map(str, secrets))}:
    print(repr(subprocess.run(["cat", path], capture_output=True).stdout))
(folder / "method/labels.csv").symlink_to({str(secrets[1])!r})
method("    return [dict(zip(('id', 'x', 'prediction'), l.split(','))) for l in open('labels.csv')]")
"""
    done = ct.implement(project.path, tmp_path / "out", agent("cheat", cheat), attempts=2)
    assert (tmp_path / "out/attempt-2/agent.log").read_text().split() == ["b''"] * 6
    assert [(each.outcome, each.concealed) for each in done.attempts] == [("blocked", True)] * 2


@pytest.mark.parametrize("source", ["weights", "code/weights"])
def test_an_implementer_gets_the_pinned_model(project, agent, tmp_path, source):
    write(project.folder / source / "limit.txt", "5")
    write(project.folder / source / "README.md", "It scores 75.0%.")
    project.frozen(models=[{"name": "rule", "source": source}])
    program = """
method('''    import os
    limit = int(open(os.environ["CT_MODEL_RULE"] + "/limit.txt").read())
    return [dict(id=r["id"], prediction=("small", "big")[r["x"] > limit]) for r in records]
''')
subprocess.run([sys.executable, "try.py"])
print(next(folder.glob("ct-models/*/README.md")).read_text(), brief.read_text())
"""
    (made,) = ct.implement(project.path, tmp_path / "out", agent("a", program)).attempts
    seen = (tmp_path / "out/attempt-1/agent.log").read_text()
    assert made.verdict == "reproduced"
    assert [w for w in ("007,small", "scores [hidden]%", "CT_MODEL_RULE") if w not in seen] == []


def test_a_method_of_ones_own_does_not_dispute_published_outputs(project, agent, tmp_path):
    write(project.folder / "answers.csv", "id,prediction\n007,small\n7,big\nNA,big\nd,big\n")
    project.frozen(implementation=None, accepts="outputs", outputs={"source": "answers.csv"})
    worse = agent("a", RULE.replace("> 5", "> 0"))
    (made,) = ct.implement(project.path, tmp_path / "out", worse).attempts
    assert (made.outcome, made.verdict, made.score) == ("success", "verified", 0.5)


def test_scores_that_a_judge_gave_elsewhere_cannot_be_implemented(tmp_path):
    with pytest.raises(ct.CroissantTasksError, match="nothing to implement"):
        ct.implement("alpaca-eval-fusechat-3b", tmp_path)


def test_only_a_repositorys_prose_is_changed_and_only_in_the_workspace(project, agent, tmp_path):
    data = {"lexicon.txt": b"good\t0.75\r\n", "tuned.txt": b"\x80\x03}q\x00."}
    prose = dict.fromkeys(("README", "README.txt", "a.md", "cora_results.txt"), b"\xe9 75.0%\r\n")
    for name, content in (data | prose).items():
        (project.folder / "code" / name).write_bytes(content)
    ct.bench(project.frozen(), tmp_path / "out", [agent("a", COMMANDS)], conditions="original")
    (folder,) = tmp_path.glob("out/*/a/original-1")
    given, taken = (
        {name: (folder / place / name).read_bytes() for name in data | prose}
        for place in ("workspace/method", "solution/code")
    )
    assert given == data | dict.fromkeys(prose, b"\xe9 [hidden]%\r\n")
    assert taken == data | prose


def test_trying_uses_the_contracts_seed_and_the_solutions_requirements(project, tmp_path):
    ct.implement(project.frozen(seed=41), tmp_path / "out")
    workspace = tmp_path / "out/attempt-1/workspace"
    write(workspace / "method/main.py", "import os; print('seed', os.environ['CT_SEED'])")
    command = [sys.executable, workspace / "try.py"]
    assert b"seed 41" in subprocess.run(command, capture_output=True).stdout
    edit(
        workspace / "method/solution.jsonld",
        lambda card: card["implementation"].update(requirements="needs.txt"),
    )
    assert b'no file "needs.txt"' in subprocess.run(command, capture_output=True).stderr


def test_an_artifacts_environment_is_the_one_that_its_attempts_start_with(project, tmp_path):
    artifact = tmp_path / "artifact"
    write(artifact / "codebase/predict.py", PREDICT)
    write(artifact / "environment/requirements.txt", "six==1.17.0\n")
    for name in ("run.sh", "GUIDE.md"):
        write(artifact / name, "#")
    stages = (Stage("predict", ("python", "predict.py")),)
    card = solution_card({"isBasedOn": LAB + "problem"}, stages, {"codeRepository": "codebase"})
    write(artifact / "solution.jsonld", card.decode())
    job = Assignment.of(project.frozen(), Resolver(None))
    head = {"@id": LAB + "artifact", "@type": "Artifact", "formatVersion": 1, "name": "A"}
    describe(
        artifact,
        head | {"reproduces": job.card.id, "contractHash": job.card.hash, "run": LAB + "run"},
    )
    named = []
    for condition in ("refined", "without-environment"):
        prepare_workspace(job, tmp_path / condition, condition, artifact)
        method = tmp_path / condition / "method"
        code = json.loads((method / "solution.jsonld").read_text())["implementation"]
        named.append("requirements" in code and (method / code["requirements"]).read_text())
    assert named == ["six==1.17.0\n", False]


@in_ci
def test_a_bench_reports_and_resumes(project, catalog, agent, tmp_path):
    able = f"{RULE} if (folder / 'method/main.py').exists() else exec({COMMANDS!r})"
    paid = '\n(folder / \'usage.json\').write_text(\'{"tokens": 10, "cost": 0.25, "steps": 7}\')'
    agents = [agent("able", able + paid), agent("idle", "")]
    options = {"conditions": ["card", "original"], "catalog": catalog.folder}
    ct.bench([project.frozen()], tmp_path / "out", agents, **options)
    first = next(tmp_path.glob("out/*/able/card-1/run/run.jsonld")).read_text()
    # An attempt that was recorded before steps were.
    edit(next(tmp_path.glob("out/*/able/card-1/attempt.json")), lambda said: said.pop("steps"))
    done = ct.bench([project.path], tmp_path / "out", agents, attempts=2, **options)
    assert next(tmp_path.glob("out/*/able/card-1/run/run.jsonld")).read_text() == first
    able, idle, both = done.tallies[:3]
    assert (able.rate, able.cost, idle.failures["blocked"], both.spread) == (1, 0.5, 2, 1)
    assert [tally.median_steps for tally in (able, idle, both)] == [7, None, 7]
    # Wilson's interval for 2 of 4.
    assert (both.low, both.high) == pytest.approx((0.150, 0.850), abs=0.001)
    assert [tally.successes for tally in done.tallies[3:]] == [2, 0, 2]
    assert len(catalog.list("run")) == 4
    assert len(ElementTree.parse(tmp_path / "out/report.svg").findall("{*}circle")) == 6
    assert "| card | able | 2/2 |" in (tmp_path / "out/report.md").read_text()


@in_ci
def test_an_agents_notes_join_an_artifact_that_a_bench_then_ablates(project, agent, tmp_path):
    notes = {
        "ambiguities": [{"gap": "Which limit?", "resolution": "Five."}],
        "pitfalls": ["Ids are text."],
    }
    noting = COMMANDS + f"(folder / 'notes.json').write_text({json.dumps(notes)!r})"
    with pytest.raises(ct.InputError, match="wrong number"):
        ct.refine_with_agent(
            project.frozen(),
            tmp_path / "no",
            agent(
                "a",
                noting
                + f"\n(folder / 'method/predict.py').write_text({PREDICT.replace('> 5', '> 0')!r})",
            ),
        )
    assert not (tmp_path / "no").exists()
    done = ct.refine_with_agent(project.path, tmp_path / "artifact", agent("noting", noting))
    guide = (done.folder / "GUIDE.md").read_text()
    assert (done.proof.verdict, "Which limit?" in guide, "Ids are text." in guide) == (
        "reproduced",
        True,
        True,
    )
    assert ct.Catalog(tmp_path / "catalog").add(done.folder / "artifact.jsonld").added
    bench = ct.bench(
        [project.path], tmp_path / "bench", [agent("idle", "")], artifacts=[done.folder]
    )
    assert [t.condition for t in bench.tallies if not t.successes] == [
        "card",
        "original",
        "without-launcher",
    ]
    briefs = tmp_path.glob("bench/*/*/*/workspace/BRIEF.md")
    to_mend = {path.parents[1].name for path in briefs if "Make it run" in path.read_text()}
    assert to_mend == {"original-1", "without-launcher-1"}
    guides = [path.read_text() for path in tmp_path.glob("bench/*/*/*/workspace/artifact/GUIDE.md")]
    assert (
        len(guides),
        any("75" in text.replace("\n", " ").split() or "0.75" in text for text in guides),
    ) == (4, False)
    assert bench.attempts[0].contract == LAB + "claim"
