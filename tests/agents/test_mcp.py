"""`ct mcp`, through the MCP library's own client."""

import asyncio
import json
import sys

from competitions import Entrant, Owner
from inspect_logs import saved, small_log
from mcp import Client, StdioServerParameters
from outside import in_ci
from projects import write

import croissant_tasks as ct
from croissant_tasks.agents.mcp_answers import bounded
from croissant_tasks.cards.discovery import is_run


def session(catalog, tmp_path, use):
    async def talk():
        server = StdioServerParameters(
            command=sys.executable,
            args=["-m", "croissant_tasks", "mcp", "--catalog", str(catalog.folder)],
            env={"XDG_CACHE_HOME": str(tmp_path), "PYTHONPATH": ":".join(sys.path)},
        )
        async with Client(server) as client:

            async def call(tool, **arguments):
                """The answer, or else the text of the error."""
                given = json.loads(json.dumps(arguments, default=str))
                result = await client.call_tool(tool, given)
                assert len(result.content[0].text) <= 60_000
                return result.content[0].text if result.is_error else result.structured_content

            await use(call)

    asyncio.run(talk())


@in_ci
def test_a_client_can_use_every_tool(project, catalog, tmp_path):
    project.run()
    rows = "".join(f"wide,task {n},accuracy,{n}\n" for n in range(250))
    table = write(tmp_path / "scores.csv", "system,task,metric,value\n" + rows)
    ct.import_files(table, "csv", catalog=catalog.folder)
    logs = []
    for right in (300, 100):
        records = [("4", "4", "4", "C")] * right + [("4", "5", "5", "I")] * (300 - right)
        (tmp_path / str(right)).mkdir()
        logs.append(saved(small_log(records), tmp_path / str(right)))

    async def use(call):
        assert not (await call("check", paths=[write(tmp_path / "bad.jsonld", "{")]))["conforms"]
        assert (await call("show", card="wine-qda"))["kind"] == "contract"
        assert "Did you mean" in await call("show", card="wine-qdb")
        assert (await call("query", sparql="ASK { ?c a ct:Contract }"))["boolean"] is True
        assert (await call("emit", card="wine-qda", out=tmp_path / "pipeline"))["gaps"] == []
        predictions = project.out / "outputs/predictions.csv"
        assert (await call("score", card=project.path, predictions=predictions))["value"] == 0.75
        assert (await call("verify", run=project.out))["verdict"] == "reproduced"

        done = [await call("replay", paths=[log], out=tmp_path / "replays") for log in logs]
        assert [each["passed"] for each in done] == [True, True]
        assert "no such file" in await call("replay", paths=[tmp_path / "no"], out=tmp_path / "o")
        before, after = (each["runs"][0]["path"] for each in done)
        found = await call("diff", before=before, after=after)
        assert (found["paired"]["wins"], found["paired"]["losses"]) == (200, 0)
        assert len(found["differences"]) <= 100 < 200 < found["cut"]["differences"]
        assert (await call("diff", before="wine-qda", after="wine-qda"))["same"] is True
        assert (await call("diff", before="wine-qda", after="wine-lda"))["differences"]

        values, offset = [], 0
        while offset is not None:
            found = await call("system", name="wide", offset=offset)
            assert (found["total"], len(found["scores"]) <= 100) == (250, True)
            values += (score["value"] for score in found["scores"])
            offset = found["next"]
        assert sorted(values) == list(range(250))
        more = write(tmp_path / "more.csv", "system,task,metric,value\nwide,task 0,f1,7\n")
        ct.import_files(more, "csv", catalog=catalog.folder)
        assert (await call("system", name="wide"))["total"] == 251
        assert (await call("system", name="wide", metric="f1"))["total"] == 1
        assert "0 or more" in await call("system", name="wide", offset=-1)

    session(catalog, tmp_path, use)


def test_diff_and_replay_quote_no_secret(project, catalog, tmp_path):
    claim = {"value": 75.4321, "unit": "percent", "tolerance": "absolute", "margin": 1}
    project.run(referenceScore=claim | {"source": "T"})
    catalog.add(project.path)
    ct.freeze(project.path, hide_reference=True, catalog=catalog)
    data = json.loads(project.dataset.read_text())
    datasets = []
    for label in ("walrus", "narwhal"):
        data["recordSet"][0]["examples"] = [{"items/size": label}]
        datasets.append(write(project.folder / f"{label}.json", data))
    owner = Owner(tmp_path / "owner").opens()
    owner.adds(Entrant(tmp_path / "entrant", owner).sends())
    (scored,) = filter(is_run, owner.catalog.folder.rglob("*"))
    assert "75.4321" in str(ct.diff(project.path, "wine-qda").to_dict())
    assert "walrus" in str(ct.diff(*datasets).to_dict())

    async def use(call):
        for card in (project.path, project.out / "contract.jsonld"):
            found = await call("diff", before=card, after="wine-qda")
            assert (found["same"], "75.4321" in str(found)) == (False, False)
        found = await call("diff", before=datasets[0], after=datasets[1])
        assert (found["same"], found["differences"]) == (False, [])
        assert "has a secret" in await call("diff", before=scored, after=scored)
        assert "has a secret" in await call(
            "replay", paths=[], out=tmp_path / "o", task=project.path
        )

    session(catalog, tmp_path, use)


def test_a_huge_answer_is_cut_and_says_where():
    run = {"log": "x" * 10_000, "groups": {f"subtask {n}": n for n in range(5000)}}
    short = bounded({"passed": True, "runs": [run] * 1000})
    assert len(json.dumps(short)) <= 60_000
    assert short["passed"] is True
    cut = short["cut"]
    assert (cut["runs"], cut["runs[0].log"], cut["runs[0].groups"]) == (1000, 10_000, 5000)
