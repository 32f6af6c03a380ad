import gc
import os
import socket

import pytest
from hypothesis import settings
from outside import SHARED, needs
from projects import Project

import croissant_tasks as ct

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")
# As in `ct`: with the default, a twentieth of the suite's time goes on looking for cycles.
gc.set_threshold(100_000)


def pytest_make_parametrize_id(val, argname):
    """Packed bytes hold the time, and all workers must give a test the same name."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    """No test may reach past this machine, or be steered by the user's own catalog."""
    lookup = socket.getaddrinfo

    def loopback_only(host, *args, **options):
        assert host in ("127.0.0.1", "localhost"), f"tried to reach {host}"
        return lookup(host, *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    monkeypatch.delenv("CT_CATALOG", raising=False)


@pytest.fixture(autouse=True, scope="session")
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True, scope="session")
def no_waiting_for_the_disk():
    """A run or a catalog syncs dozens of files, for some milliseconds each. No test cuts the power."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", lambda descriptor: None)
        yield


@pytest.fixture
def catalog(tmp_path):
    return ct.Catalog(tmp_path / "catalog")


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


@pytest.fixture(scope="session")
def published(own_cache):
    """The folder of real published outputs, with the cache filled from it."""
    needs(SHARED.is_dir(), "the outside test files")
    ct.Cache().add([SHARED / "published"])
    return SHARED / "published"
