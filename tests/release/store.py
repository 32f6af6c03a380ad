"""Stores what this version writes, as `stored/<version>`. Run it once, when a format changes.

PYTHONPATH=tests python tests/release/store.py
    git add --force tests/release/stored

Without --force, git would leave out the competition's private folder.
"""

import shutil
import tempfile
from pathlib import Path
from unittest.mock import patch

from competitions import Entrant, Owner
from lm_eval_logs import Log, sums
from models import fake_model
from projects import PREDICT, Project, write

import croissant_tasks as ct

TABLE = "model,task,metric,value,unit,shots\ntiny,riddles,accuracy,64.0,percent,5\n"


def store(top):
    project = Project(top / "project")
    ct.freeze(project.path)
    secret = project.contract("secret")
    ct.freeze(secret, project.folder / "public.jsonld", hide_reference=True)
    solution = project.solution("mine", PREDICT, reproduces="https://lab.example/secret-hidden")
    ct.run(project.folder / "public.jsonld", top / "hidden-run", solution=solution)

    catalog, claim = ct.Catalog(top / "catalog"), project.folder / "claim.jsonld"
    ct.reproduce(claim, top / "run", catalog=catalog)
    ct.import_files(write(top / "table.csv", TABLE), "csv", catalog=catalog)
    shutil.copy(project.dataset, host := project.folder / "embedded.json")
    ct.embed(claim, host)
    with tempfile.TemporaryDirectory() as scratch:
        ct.reproduce("longley-ols", Path(scratch, "longley"), catalog=catalog)
        shutil.copy(ct.generate_key(key := Path(scratch, "lab.key")), top)
        run = ct.run(claim, Path(scratch, "run"), seed=1)
        ct.submit(run, top / "submission.zip", key=key, contract=claim)
    shutil.rmtree(top / "catalog/.index")


def store_since_0_2(top, scratch):
    """A score table, a replayed log, a judged run, and a competition with one entry still to add."""
    rows = (f"m{n % 3},wide,s{n // 3},accuracy,{n / 20},fraction\n" for n in range(21))
    table = write(scratch / "wide.csv", "model,task,subset,metric,value,unit\n" + "".join(rows))
    with patch("croissant_tasks.formats.imports.scratch.MAX_IN_CARDS", 10):
        ct.import_files(table, "csv", catalog=top / "tables")
    Log(scratch / "log", sums=sums()).save()
    ct.replay(scratch / "log", scratch / "replays", catalog=top / "replays")

    project = Project(scratch / "project")
    judge = {"model": "fake", "prompt": "{truth} {prediction}", "grades": {"same": 1, "other": 0}}

    def grade(text):
        return {"reason": "", "grade": "same" if len(set(text.split()[:2])) == 1 else "other"}

    with fake_model(grade) as (model, _):
        contract = project.frozen(evaluator=project.evaluator | {"metric": "mean", "judge": judge})
        ct.run(contract, top / "judged-run", model=model)

    owner = Owner(scratch / "owner").opens()
    entrant = Entrant(scratch / "first", owner)
    owner.catalog.add(entrant.sends(25, system="early"))
    shutil.copy(entrant.sends(30, system="late"), top / "entry.zip")
    shutil.copytree(owner.catalog.folder, top / "competition")
    shutil.copytree(owner.public, top / "public")
    for index in top.glob("*/.index"):
        shutil.rmtree(index)


if __name__ == "__main__":
    target = Path(__file__).parent / "stored" / ct.__version__
    target.mkdir(parents=True)
    store(target)
    with tempfile.TemporaryDirectory() as scratch:
        store_since_0_2(target, Path(scratch))
