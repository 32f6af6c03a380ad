"""The Python environment that stages run in, and the variables that they get."""

from __future__ import annotations

import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from importlib.metadata import Distribution, distributions
from pathlib import Path
from typing import Any

from ... import __version__
from ...base.digests import text_hash, tree_hash
from ...base.progress import Log
from ...base.resources import user_cache
from ...cards.model.contract import Budget
from ...errors import CroissantTasksError, InputError
from ..record import CODE, Run

# Stages get these, because numerical libraries misbehave or fail to load without them.
_MACHINE = ("LD_LIBRARY_PATH", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "CUDA_HOME")
_NETWORK = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE")
# A run's record stores this value under "environment", and refining reads it back.
RUNNERS_OWN = "the runner's own"
_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "CT_CPUS")


@dataclass(frozen=True)
class Environment:
    prefix: Path

    @classmethod
    def at(cls, folder: Path) -> Environment:
        if not (folder / "pyvenv.cfg").is_file():
            raise CroissantTasksError(f"{folder} is not a virtual environment.")
        return cls(folder.resolve())

    @property
    def is_ours(self) -> bool:
        return self.prefix == Path(sys.prefix)

    @property
    def folders(self) -> list[Path]:
        """The folders that the interpreter needs in order to start."""
        program = Path(sys.executable) if self.is_ours else self.prefix / "bin" / "python"
        found = [self.prefix, self.prefix.resolve(), Path(sys.base_prefix)]
        found.append(program.resolve().parents[1])
        # The interpreter may be a chain of symbolic links through other environments.
        while program.is_symlink():
            program = program.parent / program.readlink()
            found.append(program.parent.parent)
        if self.is_ours:
            found += (Path(p) for p in sys.path if p.endswith(("site-packages", "dist-packages")))
        return [path for path in dict.fromkeys(found) if path != Path("/")]

    def describe(self) -> dict[str, Any]:
        """The machine and packages, without anything that names the user or host."""
        import psutil

        sites = [str(path) for path in self.prefix.glob("lib/python*/site-packages")]
        unseen = os.environ.get("PYTHONPATH", "").split(os.pathsep)
        found = installed([p for p in sys.path if p not in unseen] if self.is_ours else sites)
        settings = "" if self.is_ours else (self.prefix / "pyvenv.cfg").read_text("utf-8")
        python = re.search(r"^version\w* = (\S+)", settings, re.MULTILINE)
        return {
            "system": f"{platform.system()} {platform.release()} {platform.machine()}",
            "cpus": os.cpu_count(),
            "memory": psutil.virtual_memory().total,
            "python": python[1] if python else platform.python_version(),
            "runner": __version__,
            "environment": RUNNERS_OWN if self.is_ours else "one of its own",
            "packages": {name: found[name].version for name in sorted(found)},
            "notFromIndex": sorted(n for n in found if found[n].read_text("direct_url.json")),
        }

    def variables(self, budget: Budget, seed: int, network: bool) -> dict[str, str]:
        passed = [*_MACHINE, *([*_NETWORK, *map(str.lower, _NETWORK)] if network else [])]
        values = {name: os.environ[name] for name in passed if name in os.environ}
        programs = Path(sys.executable).parent if self.is_ours else self.prefix / "bin"
        values |= {
            "PATH": os.pathsep.join([str(programs), os.environ.get("PATH", os.defpath)]),
            "LANG": "C.UTF-8",
            "PYTHONUNBUFFERED": "1",
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTHONHASHSEED": str(seed % 2**32),
            "CT_SEED": str(seed),
        }
        if budget.cpus:
            values |= dict.fromkeys(_THREADS, str(min(budget.cpus, os.cpu_count() or 1)))
        granted = os.environ.get("CUDA_VISIBLE_DEVICES")
        devices = (
            granted.split(",") if granted is not None else list(map(str, range(budget.gpus or 0)))
        )
        values["CUDA_VISIBLE_DEVICES"] = ",".join(devices[: budget.gpus or 0])
        return values


def installed(folders: list[str]) -> dict[str, Distribution]:
    """The packages in these folders. If a name occurs twice, the first wins, as on import."""
    return {d.name.lower(): d for d in reversed(list(distributions(path=folders))) if d.name}


def environment_for(run: Run, log: Log) -> Environment:
    """The runner's environment, or one that is built from the requirements and cached."""
    requirements, code, files = run.system.requirements, run.folder / CODE, run.under(CODE)
    if requirements is None:
        return Environment(Path(sys.prefix))
    if requirements not in files:
        raise InputError(f'The code has no file "{requirements}", which "requirements" names.')
    from filelock import FileLock

    text = (code / requirements).read_text("utf-8-sig", "replace")
    refers_to_files = re.search(r"^\s*(-[rce]|--(req|con|edit|find)|\.|\S*/)", text, re.MULTILINE)
    key = text_hash(sys.version + sys.base_prefix + (tree_hash(files) if refers_to_files else text))
    cache = user_cache()
    cache.mkdir(parents=True, exist_ok=True)
    prefix = cache.resolve() / f"env-{key[:16]}"
    with FileLock(prefix.with_suffix(".lock")):
        if not (prefix / "ready").exists():
            log(f"Building the environment from {requirements}")
            _build(prefix, code, requirements)
    return Environment(prefix)


def _build(prefix: Path, code: Path, requirements: str) -> None:
    install = [
        f"{prefix}/bin/python",
        "-m",
        "pip",
        "install",
        "--no-input",
        "-r",
        f"./{requirements}",
    ]
    with tempfile.TemporaryDirectory(prefix="ct-build-") as scratch:
        # Installing a local package leaves build files, which must not land in the evidence.
        shutil.copytree(code, scratch, dirs_exist_ok=True)
        for command in ([sys.executable, "-m", "venv", "--clear", str(prefix)], install):
            done = subprocess.run(
                command, cwd=scratch, capture_output=True, text=True, errors="replace"
            )
            if done.returncode:
                shutil.rmtree(prefix, ignore_errors=True)
                cause = "\n".join((done.stderr or done.stdout).strip().splitlines()[-4:])
                raise InputError(f"{requirements}: the environment cannot be built:\n{cause}")
    (prefix / "ready").touch()
