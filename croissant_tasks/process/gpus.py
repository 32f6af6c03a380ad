"""Gives each stage GPUs of its own, among those that CUDA_VISIBLE_DEVICES allows.

A lease is a lock on one file for each device, so the kernel ends it if we are killed. The files are
named by UUID, because two jobs or containers may each know a different GPU as number 0.
"""

from __future__ import annotations

import os
import random
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from ..base.digests import text_hash
from ..base.messages import plural
from ..base.progress import Log
from ..errors import CroissantTasksError
from . import nvidia

VISIBLE, ORDER = "CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER"
_BY_BUS = "PCI_BUS_ID"


@dataclass(frozen=True)
class Device:
    """`word` names it to CUDA. `gpu` is None if we cannot tell which one that is."""

    word: str
    gpu: nvidia.Gpu | None

    @property
    def key(self) -> str:
        return self.gpu.uuid if self.gpu else f"{os.environ.get('SLURM_JOB_ID')} {self.word}"


@dataclass(frozen=True)
class Lease:
    devices: Sequence[Device] = ()
    # What tells CUDA to use them.
    variables: Mapping[str, str] = field(default_factory=dict)

    @property
    def gpus(self) -> list[nvidia.Gpu]:
        """The devices, if every one of them is known."""
        known = [device.gpu for device in self.devices if device.gpu]
        return known if len(known) == len(self.devices) else []


def allowed_devices(gpus: Sequence[nvidia.Gpu], visible: str | None, by_bus: bool) -> list[Device]:
    """As in CUDA, the list `visible` ends at the first word that names no device."""
    divided = {gpu.parent for gpu in gpus if gpu.parent}
    if visible is None:
        usable = (gpu for gpu in gpus if gpu.uuid not in divided)
        return [Device(gpu.uuid if divided else str(gpu.index), gpu) for gpu in usable]
    # By default CUDA counts from the fastest GPU, so among unlike ones a number says little.
    is_ordered = not divided and (by_bus or len({gpu.name for gpu in gpus}) == 1)
    found: dict[str, Device] = {}
    for word in map(str.strip, visible.split(",")):
        if not re.fullmatch(r"[0-9]{1,4}|(GPU|MIG)-\S+", word):
            break
        if word.isdecimal():
            exists = int(word) < len(gpus)
            gpu = gpus[int(word)] if exists and is_ordered else None
        else:
            named = [gpu for gpu in gpus if gpu.uuid.startswith(word)]
            gpu = named[0] if len(named) == 1 else None
            # Newer drivers still take MIG-GPU-<uuid>/1/0, but list another name.
            exists = bool(gpu) or word.startswith("MIG-GPU-")
        if gpus and not exists:
            break
        found.setdefault(Device(word, gpu).key, Device(word, gpu))
    return list(found.values())


@contextmanager
def leased(count: int, log: Log) -> Iterator[Lease]:
    """Waits until `count` devices are free, or all that there are if those are fewer."""
    if not count:
        yield Lease()
        return
    visible, gpus = os.environ.get(VISIBLE), nvidia.gpus()
    order = _BY_BUS if visible is None else os.environ.get(ORDER)
    allowed = allowed_devices(gpus, visible, order == _BY_BUS)
    if gpus and any(device.word.isdecimal() and not device.gpu for device in allowed):
        log(f"{VISIBLE} does not say which GPUs are meant. Use UUIDs, or set {ORDER}={_BY_BUS}.")
    if len(allowed) < count:
        source = "nvidia-smi lists" if visible is None else f"{VISIBLE} allows"
        log(
            f"The budget has {plural(count, 'GPU')}, but {source} {len(allowed) or 'none'}. "
            "The stage runs with what there is."
        )
    with ExitStack() as locks:
        devices = _wait_for(min(count, len(allowed)), allowed, locks, log)
        variables = {ORDER: order} if order else {}
        if len(devices) == count:
            variables[VISIBLE] = ",".join(device.word for device in devices)
        yield Lease(devices, variables)


def _wait_for(count: int, allowed: Sequence[Device], locks: ExitStack, log: Log) -> list[Device]:
    """Takes all or none, since two runs that each held a part would wait for each other."""
    has_waited = False
    while True:
        taken: list[Device] = []
        for device in allowed:
            if len(taken) < count and _lock(device, locks):
                taken.append(device)
        if len(taken) == count:
            return taken
        locks.close()
        if not has_waited:
            wanted = "a GPU" if count == 1 else plural(count, "GPU")
            log(f"Waiting for other runs to free {wanted}. This time is not taken from the budget.")
        has_waited = True
        time.sleep(random.SystemRandom().uniform(0.1, 0.3))


def _lock(device: Device, locks: ExitStack) -> bool:
    import fcntl

    # Not TMPDIR, which engines change for each job, nor the home folder, which nodes share.
    folder = Path(os.environ.get("CT_GPU_LOCKS") or "/tmp")
    path = folder / f"croissant-tasks-gpu-{text_hash(device.key)[:16]}.lock"
    try:
        with suppress(FileExistsError):
            path.touch(exist_ok=False)
            path.chmod(0o444)  # Other users lock it too, and reading is enough for that.
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError as error:
        raise CroissantTasksError(
            f"Cannot reserve a GPU: {path}: {error.strerror}. Set CT_GPU_LOCKS to another folder."
        ) from None
    locks.callback(os.close, descriptor)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
