"""Times preparing a run on 20,000 images, beside hashing them.

    python benchmarks/media_speed.py [COUNT [KILOBYTES]]

Preparing checks the files, writes the records, and lays the media out for stages. The images are
random bytes, since nothing decodes them, and by default as large as ImageNet's. All are scored and
held out, which takes the most work. A first run copies each file once, so cp is timed too.
Imports are not timed.
"""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measuring import machine

import croissant_tasks as ct

ABOUT = {"name": "Pets", "description": "Pets.", "license": "MIT"}


def timed(act, *arguments):
    """The seconds on the clock, and on all cores together."""
    os.sync()
    began, spent = time.perf_counter(), sum(os.times()[:4])
    act(*arguments)
    return time.perf_counter() - began, sum(os.times()[:4]) - spent


def hash_all():
    for path in Path("pets").rglob("*.jpg"):
        with path.open("rb") as file:
            hashlib.file_digest(file, "sha256")


def freeze():
    ct.new_card("dataset", "data.json", dataset="pets", id="https://lab.example/pets")
    ct.new_card("problem", "task.jsonld", dataset="data.json", id="https://lab.example/t", **ABOUT)
    Path("predict.py").write_text("pass\n")
    ct.new_card("solution", "solution.jsonld", task="task.jsonld", **ABOUT)
    ct.new_card("contract", "claim.jsonld", task="task.jsonld", solution="solution.jsonld")
    ct.freeze("claim.jsonld")


def main(count=20_000, kilobytes=110):
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["XDG_CACHE_HOME"] = f"{scratch}/.cache"
        body = os.urandom(kilobytes * 1000)
        for number in range(count):
            path = Path("pets", f"kind{number % 10}")
            path.mkdir(parents=True, exist_ok=True)
            (path / f"{number}.jpg").write_bytes(str(number).encode() + body)
        times = {"From the folder to a frozen contract": timed(freeze)}
        before = timed(hash_all)
        times["Copying them with cp"] = timed(subprocess.check_call, ["cp", "-r", "pets", ".copy"])
        times["Prepare, first run"] = timed(ct.start_run, "claim.jsonld", ".runs/first")
        times["Prepare, later run"] = timed(ct.start_run, "claim.jsonld", ".runs/later")
        shutil.rmtree(".cache")
        times["Prepare, empty cache"] = timed(ct.start_run, "claim.jsonld", ".runs/cold")
        after = timed(hash_all)
    # The faster of the two is the harder one to keep up with.
    wall, cpu = map(min, before, after)
    print(machine())
    print(f"Hashing {count:,} files of {kilobytes} kB: {wall:.2f} s, CPU {cpu:.2f} s")
    for name, (own_wall, own_cpu) in times.items():
        ratios = f"{own_wall / wall:.2f} times hashing, in CPU time {own_cpu / cpu:.2f}"
        print(f"{name}: {own_wall:.2f} s, {ratios}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
