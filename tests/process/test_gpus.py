"""Leasing and recording GPUs, against a stand-in for nvidia-smi."""

import os
import subprocess
import time
from contextlib import ExitStack

import pytest
from hypothesis import given
from hypothesis import strategies as st
from outside import in_ci, needs
from projects import CT, PREDICT, write

import croissant_tasks as ct
from croissant_tasks.process import gpu_memory, nvidia, sandbox
from croissant_tasks.process.gpus import allowed_devices, leased
from croissant_tasks.runs.verification.gpu_names import is_gpu_model

A100 = "NVIDIA A100-SXM4-40GB"
ALIKE = f"GPU 0: {A100} (UUID: GPU-aa11)\nGPU 1: {A100} (UUID: GPU-bb22)\n"
UNLIKE = f"GPU 0: Tesla T4 (UUID: GPU-aa11)\nGPU 1: {A100} (UUID: GPU-bb22)\n"
DIVIDED = (
    ALIKE + "  MIG 3g.20gb     Device  0: (UUID: MIG-cc33)\n"
    "  MIG 1g.5gb      Device  1: (UUID: MIG-dd44)\n"
)
SHOW = "import os\nprint('device', os.environ['CUDA_VISIBLE_DEVICES'], flush=True)\n"
SMI = """#!/bin/sh
cd "$(dirname "$0")"
case "$*" in
  -L) cat list ;;
  "--query-gpu=driver_version --format=csv,noheader,nounits") echo 550.127.08 ;;
  "--query-gpu=uuid,memory.used --format=csv,noheader,nounits") cat memory ;;
  "--query-compute-apps=gpu_uuid,pid,used_memory --format=csv,noheader,nounits") cat apps ;;
  *) exit 2 ;;
esac
"""


@pytest.fixture
def smi(tmp_path, monkeypatch):
    """The folder of the stand-in, whose files are its answers."""
    folder = tmp_path / "smi"
    write(folder / "nvidia-smi", SMI).chmod(0o755)
    write(folder / "list", ALIKE)
    write(folder / "memory", "GPU-aa11, 300\nGPU-bb22, 4\n")
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("CT_GPU_LOCKS", str(folder))
    monkeypatch.setattr(gpu_memory, "_POLL", 0.02)
    for name in ("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "SLURM_JOB_ID"):
        monkeypatch.delenv(name, raising=False)
    return folder


def budget(gpus, **more):
    return {"wallTime": "PT1M", "gpus": gpus, **more}


def device_of(folder):
    return (folder / "logs/1-predict.log").read_text().split()[1]


@pytest.mark.parametrize(
    ("listed", "visible", "by_bus", "expected"),
    [
        (ALIKE, None, True, "0=GPU-aa11 1=GPU-bb22"),
        (ALIKE, "1, 0", False, "1=GPU-bb22 0=GPU-aa11"),
        (ALIKE, "GPU-bb,1", False, "GPU-bb=GPU-bb22"),
        (ALIKE, "1,-1,0", False, "1=GPU-bb22"),
        (ALIKE, "0,2,1", False, "0=GPU-aa11"),
        (ALIKE, "", False, ""),
        (ALIKE, "NoDevFiles", False, ""),
        (UNLIKE, "0", False, "0=None"),
        (UNLIKE, "0", True, "0=GPU-aa11"),
        (DIVIDED, None, True, "GPU-aa11=GPU-aa11 MIG-cc33=MIG-cc33 MIG-dd44=MIG-dd44"),
        (DIVIDED, "MIG-dd44,MIG-GPU-bb22/1/0", False, "MIG-dd44=MIG-dd44 MIG-GPU-bb22/1/0=None"),
        ("Failed to initialize NVML: Unknown Error", "2,3", False, "2=None 3=None"),
        ("No devices were found", None, True, ""),
    ],
)
def test_the_devices_that_may_be_used(smi, listed, visible, by_bus, expected):
    write(smi / "list", listed)
    found = allowed_devices(nvidia.gpus(), visible, by_bus)
    assert " ".join(f"{d.word}={d.gpu and d.gpu.uuid}" for d in found) == expected


@given(st.lists(st.sampled_from(["0", "1", "2", "GPU-a", "GPU-b", "GPU-", "x", "-1", ""])))
def test_no_device_is_given_twice_or_outside_the_users_list(words):
    gpus = [nvidia.Gpu(0, A100, "GPU-aa"), nvidia.Gpu(1, A100, "GPU-bb")]
    found = allowed_devices(gpus, ",".join(words), False)
    assert len({d.gpu for d in found}) == len(found) and {d.word for d in found} <= set(words)


def test_a_device_is_one_whatever_it_is_called(smi, monkeypatch):
    with leased(1, pytest.fail) as first:
        assert first.variables == {"CUDA_VISIBLE_DEVICES": "0", "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "GPU-aa11,GPU-bb22")
        with leased(1, pytest.fail) as second:
            assert second.variables == {"CUDA_VISIBLE_DEVICES": "GPU-bb22"}


def test_two_slurm_jobs_may_each_have_a_device_0(smi, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    with ExitStack() as held:
        for job, listed in enumerate([ALIKE, ALIKE.replace("aa11", "ee55"), "", ""]):
            write(smi / "list", listed)
            monkeypatch.setenv("SLURM_JOB_ID", str(job))
            lease = held.enter_context(leased(1, pytest.fail))
            assert lease.variables["CUDA_VISIBLE_DEVICES"] == "0"


def test_a_run_gets_the_free_device_or_waits_until_a_killed_one_lets_go(smi, project, tmp_path):
    project.program(SHOW + "import time\ntime.sleep(600)")
    ct.start_run(project.contract("slow", budget=budget(1)), tmp_path / "slow")
    command = [*CT, "step", "stage", tmp_path / "slow", "1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as slow:
        try:
            assert next(line for line in slow.stderr if "device" in line).split() == ["device", "0"]
            project.run(SHOW + PREDICT, budget=budget(1))
            assert device_of(project.out) == "1"
            waited = []

            def log(line):
                if line.startswith("Waiting for other runs to free 2 GPUs"):
                    waited.append(time.time())
                    slow.kill()

            run = ct.run(project.frozen(budget=budget(2)), tmp_path / "both", log=log)
        finally:
            slow.kill()
    assert (device_of(run.folder), run.status, len(waited)) == ("0,1", "finished", 1)
    assert run.stages[0].started_at >= time.strftime("%FT%T", time.gmtime(waited[0]))


@in_ci
@pytest.mark.parametrize("engine", ["snakemake", "cwl"])
def test_an_engines_job_leaves_a_leased_device_alone(smi, project, engine):
    project.program(SHOW + PREDICT)
    with leased(1, pytest.fail):
        assert ct.run_many(project.frozen(budget=budget(1)), project.out, on=engine).finished
    assert device_of(project.out) == "1"


@pytest.mark.parametrize(("listed", "count"), [(ALIKE, "2"), ("", "none")])
def test_more_gpus_than_there_are_is_noted_and_still_runs(smi, project, listed, count):
    write(smi / "list", listed)
    said = []
    project.run(SHOW + PREDICT, {"log": said.append}, budget=budget(3))
    verdict = project.verdict()
    assert (device_of(project.out), verdict.verdict) == ("0,1,2", "reproduced")
    assert f"The budget has 3 GPUs, but nvidia-smi lists {count}." in " ".join(said)
    assert f"The budget has 3 GPUs, but the runner found {count}." in verdict.notes


def using(smi, apps, memory):
    """A program that makes the stand-in give these answers, and goes on once they were read."""
    return f"""
import os, time
os.chdir({str(smi)!r})
for name, text in [("apps", f{apps!r}), ("memory", {memory!r})]:
    open("new", "w").write(text)
    os.rename("new", name)
open("nvidia-smi.calls", "w").close()
while os.path.getsize("nvidia-smi.calls") < 4:
    time.sleep(0.01)
os.chdir(here)
"""


@pytest.mark.parametrize(
    ("listed", "apps", "memory", "mebibytes"),
    [
        (ALIKE, "GPU-aa11, {os.getpid()}, 1024\nGPU-aa11, 1, 50\n", "GPU-aa11, 9000", 1024),
        (ALIKE, "GPU-aa11, 4194305, 2000\n", "GPU-aa11, 2348\nGPU-bb22, 9000", 2048),
        (ALIKE, "GPU-aa11, {os.getpid()}, [N/A]\n", "GPU-aa11, 812", 512),
        (DIVIDED, "GPU-bb22, {os.getpid()}, 128\nGPU-bb22, 1, 7\n", "GPU-bb22, [N/A]", 128),
        (DIVIDED, "GPU-bb22, 4194305, 128\n", "GPU-bb22, 9000", None),
    ],
    ids=["host", "container", "WSL", "MIG", "MIG in a container"],
)
def test_peak_gpu_memory(smi, project, monkeypatch, listed, apps, memory, mebibytes):
    write(smi / "list", listed)
    write(smi / "nvidia-smi", SMI.replace("case", "echo >> nvidia-smi.calls\ncase", 1))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "MIG-cc33" if listed == DIVIDED else "0")
    program = "import os\nhere = os.getcwd()" + using(smi, apps, memory) + PREDICT
    project.run(program, {"isolate": False}, budget=budget(1))
    (stage,) = ct.load_run(project.out).stages
    assert (stage.exit_code, stage.peak_gpu_memory) == (0, mebibytes and mebibytes * 2**20)
    assert ("peak GPU memory" in project.verdict().axes["budget"].reason) == bool(mebibytes)


def test_the_gpu_is_recorded_compared_and_shown(smi, project, tmp_path):
    project.run(budget=budget(1, gpuModel="A100 40 GB"))
    verdict = project.verdict()
    assert f"; GPU {A100}, GPU driver 550.127.08" in verdict.axes["budget"].reason
    assert "GPU" not in " ".join(verdict.notes)
    assert ct.check_cards(project.out / "run.jsonld").findings == ()
    write(smi / "list", UNLIKE)
    other = ct.reproduce(project.path, tmp_path / "other")
    assert other.verdict == "reproduced"
    assert 'assumes the GPU "A100 40 GB", but the run had "Tesla T4"' in " ".join(other.notes)
    differences = ct.diff(project.out, tmp_path / "other").differences
    assert ("environment: GPU", A100, "Tesla T4") in [tuple(found)[:3] for found in differences]


@pytest.mark.parametrize(
    ("wanted", "used", "fits"),
    [
        ("NVIDIA H100 80GB", "NVIDIA H100 80GB HBM3", True),
        ("Nvidia V100", "Tesla V100-SXM2-16GB", True),
        ("rtx4090", "NVIDIA GeForce RTX 4090", True),
        ("RTX 3090Ti", "NVIDIA GeForce RTX 3090 Ti", True),
        ("RTX 3090", "NVIDIA GeForce RTX 3090 Ti", False),
        ("A10", A100, False),
        ("A100 80GB", A100, False),
        ("A100", f"{A100} MIG 1g.5gb", False),
    ],
)
def test_a_budget_may_name_its_gpu_briefly(wanted, used, fits):
    assert is_gpu_model(wanted, used) == fits


@pytest.mark.parametrize("gpus", [0, 1])
def test_the_sandbox_shows_devices_and_drivers_only_with_a_gpu(tmp_path, monkeypatch, gpus):
    access = sandbox.Access(gpus=gpus)
    words = " ".join(sandbox.isolated(["true"], tmp_path, tmp_path, [], access))
    for bound in ("--dev-bind-try /dev/dxg /dev/dxg", "/usr/lib/wsl", "/run/opengl-driver"):
        assert (bound in words) == bool(gpus)
    needs(sandbox.available(), "bubblewrap")
    library = write(tmp_path / "rocm-6.2/lib", "found")
    monkeypatch.setattr(sandbox, "_GPU_DRIVERS", [*sandbox._GPU_DRIVERS, f"{tmp_path}/rocm*"])
    (work := tmp_path / "work").mkdir()
    command = sandbox.isolated(["cat", str(library)], work, work, [], access)
    assert subprocess.run(command, capture_output=True, text=True).stdout == "found" * gpus
