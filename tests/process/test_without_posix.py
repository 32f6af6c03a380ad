"""All but running works without what Windows lacks. This imitates Windows, and is not Windows."""

import os
import subprocess
import sys

from outside import in_ci
from projects import write

import croissant_tasks as ct

# As sitecustomize, this reaches child processes too.
WITHOUT = """
import os, select, signal, sys
for name in "fcntl resource pwd grp termios".split():
    sys.modules[name] = None
for module, names in {
    os: "getuid geteuid getgid killpg fork setsid sync sched_getaffinity O_NOFOLLOW O_NONBLOCK",
    signal: "SIGALRM SIGHUP SIGKILL setitimer",
    select: "poll",
}.items():
    for name in names.split():
        delattr(module, name)
import subprocess
subprocess.Popen.kill = subprocess.Popen.terminate  # As on Windows.
"""
USE = """
import importlib, pkgutil, sys
import croissant_tasks as ct
from click.testing import CliRunner
from croissant_tasks.cli.main import ct as command

assert sys.modules["fcntl"] is None
for found in pkgutil.walk_packages(ct.__path__, "croissant_tasks."):
    if not found.name.endswith(("__main__", ".watchdog", ".program_host")):
        importlib.import_module(found.name)

def say(words, code=0):
    done = CliRunner().invoke(command, words, catch_exceptions=False)
    assert done.exit_code == code, (words, done.output)
    return done.output

say("check project/claim.jsonld")
files = "--predictions answers.csv --references truth.csv"
assert "0.5" in say(f"score {files} --metric accuracy --id id --truth size")
assert "reproduced" in say("verify run")
assert "0.75" in say("catalog leaderboard sizes --catalog catalog --format json")
say("import scores.csv --from csv --catalog catalog")
query = 'SELECT ?n { ?s <https://schema.org/name> ?n FILTER(str(?n) = "Lab-7B") }'
assert "Lab-7B" in say(["catalog", "query", query, "--catalog", "catalog"])
for words in ("run", "reproduce", "run --on snakemake", "step prepare"):
    assert "needs Linux" in say(f"{words} project/claim.jsonld --out again", 2)
"""


@in_ci
def test_reading_works_and_running_says_that_it_needs_linux(project, catalog, tmp_path):
    ct.reproduce(project.frozen(), project.out, catalog=catalog)
    write(tmp_path / "truth.csv", "id,size\na,big\nb,small\n")
    write(tmp_path / "answers.csv", "id,prediction\na,big\nb,big\n")
    write(tmp_path / "scores.csv", "model,task,metric,value\nLab-7B,quiz,accuracy,0.5\n")
    site = write(tmp_path / "site/sitecustomize.py", WITHOUT).parent
    path = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))
    done = subprocess.run(
        [sys.executable, "-c", USE],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert not (tmp_path / "again").exists()
