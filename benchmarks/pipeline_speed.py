"""What a pipeline adds to a solution's own time: emitted pipelines, beside the bare program."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measuring import machine

import croissant_tasks as ct

COMMANDS = {
    "python": "python pipeline.py",
    "snakemake": "snakemake --cores all",
    "cwl": "cwltool --relax-path-checks --preserve-entire-environment --outdir runs workflow.cwl job.yml",
}


def seconds(command, folder, **variables):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path, **variables}
    taken = []
    for _ in range(3):
        for name in ("runs", "steps"):
            shutil.rmtree(folder / name, ignore_errors=True)
        started = time.perf_counter()
        subprocess.run(
            command.split(), cwd=folder, env=environment, capture_output=True, check=True
        )
        taken.append(time.perf_counter() - started)
    return statistics.median(taken)


def main(folder):
    run = ct.run("wine-qda", folder / "run").folder
    records = str(run / "inputs/samples.jsonl")
    bare = seconds("python leave_one_out.py qda", run / "code", CT_DATA=records)
    print(f"{machine()}\nbare: {bare:.1f} s")
    for target, command in COMMANDS.items():
        whole = seconds(command, ct.emit("wine-qda", folder / target, to=target).folder)
        print(f"{target}: {whole:.1f} s ({whole - bare:+.1f} s)")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
