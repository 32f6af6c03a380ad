import os
import re
import signal
import socket
import subprocess
import time
import uuid
import zipfile

import psutil
import pytest
from outside import in_ci, needs
from projects import CT, PREDICT, code, statuses, write

import croissant_tasks as ct
from croissant_tasks.process import sandbox

STOPPED = {
    "stages": "fail",
    "budget": "fail",
    "artifacts": "fail",
    "replay": "unknown",
    "reference": "unknown",
}


@pytest.fixture(params=[True, False], ids=["isolated", "bare"])
def options(request):
    if request.param:
        needs(sandbox.available(), "bubblewrap")
    return {"isolate": request.param}


def detached(mark, work="pass"):
    """Starts a grandchild in a session of its own, which can be found by its mark."""
    return f"""
import os, sys, time
if not os.fork():
    os.setsid()
    if not os.fork():
        os.execv(sys.executable, [sys.executable, "-c", "import time; {work}; time.sleep(120)", "{mark}"])
    os._exit(0)
"""


def alive(mark):
    return [p for p in psutil.process_iter(["cmdline"]) if mark in (p.info["cmdline"] or [])]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@in_ci
@pytest.mark.parametrize(
    ("name", "solution", "right", "verdict"),
    [
        ("wine-qda", None, 177 / 178, "reproduced"),
        ("wine-qda", "wine-qda-numpy", 177 / 178, "reproduced"),
        pytest.param("wine-lda", None, 176 / 178, "reproduced", marks=in_ci),
        ("wine-1nn", None, 170 / 178, "differs"),
        ("longley-ols", None, 0.995479004577296, "reproduced"),
        pytest.param(
            "digits-forest", None, pytest.approx(0.917, abs=0.0125), "reproduced", marks=in_ci
        ),
    ],
)
def test_the_bundled_contracts(tmp_path, name, solution, right, verdict):
    result = ct.reproduce(name, tmp_path / "run", solution=solution)
    assert (result.verdict, result.score.value) == (
        verdict,
        pytest.approx(right) if type(right) is float else right,
    )


def printed(log):
    """Less Python 3.15's notice that the sandbox hides an editable install's source."""
    return re.sub(r"\AIn \S+\.pth: .* skipping sys\.path append\n", "", log.read_text())


def test_a_run_records_what_happened(project, options):
    lines = []
    program = (
        PREDICT
        + "print(os.environ['CT_SEED'], len(os.sched_getaffinity(0)), "
        + "repr(os.environ['CUDA_VISIBLE_DEVICES']))"
    )
    run = project.run(program, options | {"seed": 7, "log": lines.append})
    (stage,) = run.stages
    assert (stage.command, stage.exit_code, run.seed) == (("python", "predict.py"), 0, 7)
    assert stage.seconds > 0 and stage.peak_memory > 1e6 and "numpy" in run.platform["packages"]
    assert printed(project.out / "logs/1-predict.log") == "7 1 ''\n"
    assert "  7 1 ''" in lines
    assert ("network" in stage.unenforced) != options["isolate"]
    assert ("not isolated" in project.verdict().axes["stages"].reason) != options["isolate"]
    assert ct.load_run(project.out).stages == run.stages


@pytest.mark.parametrize(
    ("program", "budget", "limit"),
    [
        ("import time; time.sleep(120)", {"wallTime": "PT0.5S"}, "wallTime"),
        ("import time; x = b'x' * 300_000_000; time.sleep(120)", {"memory": "100 MB"}, "memory"),
        (
            "import time\nfor n in range(9): open(str(n), 'wb').write(bytes(400_000))\ntime.sleep(120)",
            {"storage": "1 MB"},
            "storage",
        ),
        ("open('big', 'wb').write(bytes(50_000_000))", {"storage": "1 MB"}, "storage"),
        (
            detached("hog", "x = b'x' * 300_000_000") + "time.sleep(120)",
            {"memory": "100 MB"},
            "memory",
        ),
    ],
    ids=["time", "memory", "many files", "one file", "memory of a detached child"],
)
def test_going_over_the_budget_stops_the_stage(project, options, program, budget, limit):
    run = project.run(program, options, budget={"wallTime": "PT1M", **budget})
    assert (run.status, run.stages[0].stopped_by) == ("failed", limit)
    assert statuses(project.verdict()) == ("incomplete", STOPPED)


def test_a_child_that_detaches_ends_with_its_stage(project, options):
    mark = uuid.uuid4().hex
    project.run(detached(mark) + "time.sleep(0.3)\n" + PREDICT, options)
    assert not alive(mark)
    assert project.verdict().verdict == "reproduced"


@pytest.mark.parametrize(
    ("program", "words"),
    [
        ("raise SystemExit(3)", "exited with 3"),
        ("pass", "did not write"),
        ("import os; os.symlink('/etc/passwd', 'predictions.csv')", "is a link"),
        ("open('predictions.csv', 'w').write('id,prediction\\n7,big\\n7,big')", "already on line"),
    ],
)
def test_a_failed_run_says_why(project, program, words):
    assert words in project.run(program).reason
    assert project.verdict().verdict == "incomplete"


def test_a_missing_program_is_a_failed_stage(project, options):
    assert (
        project.run(None, options, implementation=code("code", "no-such-program")).status
        == "failed"
    )


def test_ready_made_predictions_in_the_code_do_not_count(project):
    write(project.folder / "code/predictions.csv", "id,prediction\n7,big\n")
    assert "did not write" in project.run("pass").reason


def test_an_isolated_stage_sees_only_its_inputs(project):
    needs(sandbox.available(), "bubblewrap")
    with socket.create_server(("127.0.0.1", 0)) as server:
        program = f"""{PREDICT}
import socket
private = {[str(project.dataset), str(project.folder.parent)]}
print([os.path.exists(p) for p in private], "size" in rows[0])
print(socket.socket().connect_ex({server.getsockname()}) == 0, sorted(os.listdir(".")))
"""
        for network in (False, True):
            project.out = project.folder.parent / f"run-{network}"
            stages = [{"name": "s", "delivers": "predictions.csv", "network": network}]
            project.run(program, stages=stages, trainingData=project.scope | {"split": "train"})
            assert printed(project.out / "logs/1-s.log").splitlines() == [
                "[False, False] False",
                f"{network} ['ct-data', 'predict.py', 'predictions.csv']",
            ]


def test_secrets_pass_by_name_and_are_never_recorded(project, monkeypatch, options):
    monkeypatch.setenv("LAB_TOKEN", "hunter2-hunter2")
    monkeypatch.setenv("OTHER_TOKEN", "not for stages")
    program = PREDICT + "print(os.environ['LAB_TOKEN'], 'OTHER_TOKEN' in os.environ)"
    stages = [{"name": "s", "delivers": "predictions.csv", "secrets": "LAB_TOKEN"}]
    with pytest.raises(ct.CroissantTasksError, match="--secret LAB_TOKEN"):
        project.run(program, options, stages=stages)
    project.run(program, options | {"secrets": ["LAB_TOKEN"]}, stages=stages)
    assert printed(project.out / "logs/1-s.log") == "[secret] False\n"
    assert not any(
        b"hunter2" in path.read_bytes() for path in project.out.rglob("*") if path.is_file()
    )


@in_ci
def test_the_declared_environment_is_built(project, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    with zipfile.ZipFile(project.folder / "code/tiny-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny.py", "LIMIT = 5")
        wheel.writestr(
            "tiny-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n"
        )
        wheel.writestr(
            "tiny-1.0.dist-info/WHEEL",
            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        )
        wheel.writestr("tiny-1.0.dist-info/RECORD", "")
    write(project.folder / "code/needs.txt", "--no-index\n./tiny-1.0-py3-none-any.whl\n")
    program = "import tiny" + PREDICT.replace("> 5", "> tiny.LIMIT")
    run = project.run(program, implementation=code() | {"requirements": "needs.txt"})
    assert run.score.value == 0.75
    assert run.platform["packages"]["tiny"] == "1.0" and "numpy" not in run.platform["packages"]


@pytest.mark.parametrize("name", ["data.csv", "code/predict.py"])
def test_changed_data_or_code_is_refused_before_anything_runs(project, name):
    path = project.frozen()
    write(project.folder / name, (project.folder / name).read_text() + "\n")
    with pytest.raises(ct.InputError, match=r"changed|hash"):
        ct.run(path, project.out)
    assert not project.out.exists()


def test_a_run_is_never_overwritten(project):
    first = project.run()
    with pytest.raises(ct.CroissantTasksError, match="never overwritten"):
        ct.run(project.path, project.out)
    assert ct.run(project.path, project.out, resume=True).id == first.id


def test_a_smoke_run_never_counts(tmp_path):
    assert (
        ct.run("wine-qda", tmp_path / "run", smoke=True, solution="wine-qda-numpy").score.rows == 20
    )
    assert statuses(ct.verify(tmp_path / "run")) == (
        "incomplete",
        {"stages": "fail", "reference": "unknown"},
    )


def test_repeats_fill_a_reference(project):
    project.program(PREDICT.replace("> 5", "> 5 + int(os.environ['CT_SEED'])"))
    runs = ct.repeat(project.contract(referenceScore=None), project.out, 3, fill_reference=True)
    assert [run.folder.name for run in runs] == ["seed-0", "seed-1", "seed-2"]
    reference = ct.freeze(project.path).contract.contracts[0].reference
    assert (list(map(float, reference.values)), reference.tolerance) == (
        [0.75, 1, 0.75],
        "interval",
    )


@pytest.mark.parametrize("ending", [pytest.param(signal.SIGINT, marks=in_ci), signal.SIGKILL])
def test_a_killed_run_is_unfinished_leaves_nothing_alive_and_resumes(
    project, options, ending, monkeypatch
):
    mark = uuid.uuid4().hex
    project.program(f"""
import os, sys
if os.environ["CT_STAGE"] == "train":
    sys.exit(open("model", "w").close())
if os.environ["PACE"] == "slow":
    exec({detached(mark) + "time.sleep(120)"!r})
{PREDICT}""")
    stages = [
        {"name": "train", "delivers": "model"},
        {"name": "predict", "delivers": "predictions.csv", "secrets": "PACE"},
    ]
    flags = [
        "--out",
        project.out,
        "--secret",
        "PACE",
        "--isolate" if options["isolate"] else "--no-isolate",
    ]
    with subprocess.Popen(
        [*CT, "run", project.frozen(stages=stages), *flags],
        env={**os.environ, "PACE": "slow"},
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as runner:
        wait_until(lambda: alive(mark))
        monkeypatch.setenv("PACE", "fast")
        with pytest.raises(ct.CroissantTasksError, match="in use"):
            ct.run(project.path, project.out, resume=True, secrets=["PACE"])
        runner.send_signal(ending)
        assert b"Traceback" not in runner.stderr.read()
    wait_until(lambda: not alive(mark))

    unfinished = ct.load_run(project.out)
    assert (unfinished.status, project.verdict().verdict) == ("unfinished", "incomplete")
    if ending == signal.SIGINT:
        write(project.out / "outputs/model", "tampered")
    resumed = ct.run(project.path, project.out, resume=True, secrets=["PACE"], **options)
    assert (resumed.stages[0] == unfinished.stages[0]) == (ending == signal.SIGKILL)
    assert project.verdict().verdict == "reproduced"
