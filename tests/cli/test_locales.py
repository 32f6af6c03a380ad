"""Commands read names and write output as UTF-8, whatever the locale."""

import json
import os
import shutil
import subprocess

import pytest
from outside import in_ci
from projects import CT, Project, code, evaluation, installed, write

import croissant_tasks as ct

NAME = "Größe 大小"
NO_HELP = {"PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


@pytest.fixture(params=["ascii", "latin-1", "ascii streams"])
def run(request, tmp_path):
    variables = {"LC_ALL": "C", **NO_HELP}
    if request.param == "ascii streams":
        variables = {"PYTHONIOENCODING": "ascii"}
    elif request.param == "latin-1":
        build = ["localedef", "-i", "en_US", "-f", "ISO-8859-1", tmp_path / "latin"]
        if not shutil.which("localedef") or subprocess.run(build, capture_output=True).returncode:
            pytest.skip("A Latin-1 locale cannot be built here.")
        variables |= {"LOCPATH": str(tmp_path), "LC_ALL": "latin"}

    def run(*arguments):
        command = [*CT, *map(os.fspath, arguments)]
        done = subprocess.run(command, env=installed() | variables, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode()

    return run


def test_a_name_is_printed_whole(run, tmp_path):
    card = evaluation()
    card["@graph"][2]["sc:dateCreated"] = NAME
    path = write(tmp_path / f"{NAME}.jsonld", card)
    assert json.loads(run("check", path, "--format", "json"))["findings"][0]["path"] == str(path)
    assert NAME in run("check", path, "--format", "turtle")
    table = run("catalog", "query", f'SELECT ("{NAME}" AS ?n) {{}}', "--format", "csv")
    assert table.splitlines() == ["n", NAME]


@in_ci
@pytest.mark.parametrize("run", ["ascii"], indirect=True)
def test_names_survive_from_a_card_to_a_run_and_a_catalog(run, tmp_path):
    project, out, catalog = Project(tmp_path / NAME), tmp_path / "essai é", tmp_path / "résultats"
    shutil.move(project.folder / "code/predict.py", project.folder / f"code/{NAME}.py")
    card = project.contract(implementation=code("code", "python", f"{NAME}.py"))
    write(card, json.loads(card.read_bytes()) | {"name": NAME})

    run("freeze", card)
    run("reproduce", card, "--out", out, "--catalog", catalog)
    query = f'SELECT DISTINCT ?n {{ ?s sc:name ?n FILTER (?n = "{NAME}") }}'
    table = run("catalog", "query", query, "--catalog", catalog, "--format", "csv")
    assert table.splitlines() == ["n", NAME]
    assert ct.verify(out, contract=card).verdict == "reproduced"
