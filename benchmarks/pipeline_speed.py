"""What we add to a small solution's own time.

`ct verify` and `ct reproduce` are timed beside release 0.1.0, which is taken from git's history.
With --engines, the emitted pipelines are timed instead, beside the bare program.
"""

import io
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from measuring import machine, medians

import croissant_tasks as ct

ROOT = Path(__file__).resolve().parent.parent
RELEASE_0_1 = "dc8126e"
COMMANDS = {
    "python": "python pipeline.py",
    "snakemake": "snakemake --cores all",
    "cwl": "cwltool --relax-path-checks --preserve-entire-environment --outdir runs workflow.cwl job.yml",
}


def commands_of(source, folder):
    """How one version reproduces wine-qda and verifies that run. Each has a cache of its own."""
    folder.mkdir()
    variables = f"PYTHONPATH={source}", f"XDG_CACHE_HOME={folder / 'cache'}"
    ct_ = ["env", *variables, sys.executable, "-P", "-m", "croissant_tasks"]
    run = folder / "run"
    afresh = ["sh", "-c", 'rm -rf "$0" && exec "$@"', run]
    reproduce = ["reproduce", "wine-qda", "--solution", "wine-qda-numpy", "--out", run]
    return [*afresh, *ct_, *reproduce], [*ct_, "verify", run]


def beside_release(folder):
    packed = subprocess.check_output(["git", "archive", RELEASE_0_1], cwd=ROOT)
    with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
        archive.extractall(folder / "0.1.0", filter="data")
    run = ct.run("wine-qda", folder / "run", solution="wine-qda-numpy")
    records = run.folder / "inputs/samples.jsonl"
    program = ["env", "-C", run.folder / "code", f"CT_DATA={records}", sys.executable]
    bare, reproduce_then, verify_then, reproduce, verify = medians(
        [*program, *run.system.words[1:]],
        *commands_of(folder / "0.1.0", folder / "then"),
        *commands_of(ROOT, folder / "now"),
        runs=5,
    )
    print(f"{machine()}\nthe solution alone: {bare:.2f} s")
    for job, now, then in (
        ("ct verify", verify, verify_then),
        ("ct reproduce adds", reproduce - bare, reproduce_then - bare),
    ):
        print(f"{job}: {now:.2f} s, {now / then:.2f} of 0.1.0's {then:.2f} s")


def engines(folder):
    run = ct.run("wine-qda", folder / "run").folder
    # Whenever Snakemake starts, its Slurm plugin calls scontrol, even for a local run. That waits
    # 9 s if Slurm is installed but stopped, as it is after the tests. So it gets one that just fails.
    (folder / "scontrol").symlink_to(shutil.which("false"))
    path = os.pathsep.join([str(folder), str(Path(sys.executable).parent), os.environ["PATH"]])

    def afresh(command, place):
        return ["env", "-C", place, f"PATH={path}", "sh", "-c", f"rm -rf runs steps && {command}"]

    bare, *wholes = medians(
        afresh("CT_DATA=../inputs/samples.jsonl python leave_one_out.py qda", run / "code"),
        *(afresh(c, ct.emit("wine-qda", folder / to, to=to).folder) for to, c in COMMANDS.items()),
        runs=3,
    )
    print(f"{machine()}\nbare: {bare:.1f} s")
    for target, whole in zip(COMMANDS, wholes, strict=True):
        print(f"{target}: {whole:.1f} s ({whole - bare:+.1f} s)")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        (engines if "--engines" in sys.argv else beside_release)(Path(scratch))
