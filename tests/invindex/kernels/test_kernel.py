"""These lean on Numba's insides, so they are what to run before its upper bound is raised."""

import numba
import pytest
from numba.core import event

from invindex.kernels import kernel


def double(number: int) -> int:
    return 2 * number


@pytest.fixture
def compiles(monkeypatch, tmp_path):
    """Whether loading a kernel has to compile it."""

    def compiles():
        with event.install_recorder("numba:compile") as recorder:
            assert kernel.Kernel(double)(21) == 42
        return bool(recorder.buffer)

    monkeypatch.setattr(kernel, "KERNELS", [])
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(numba.config, "CACHE_LOCATOR_CLASSES", "UserProvidedCacheLocator")
    kernel._warn_of_no_cache.cache_clear()
    return compiles


def test_the_cache_holds_until_a_module_that_the_kernel_imports_changes(compiles, monkeypatch):
    assert compiles() and not compiles()
    monkeypatch.setattr(kernel, "_stamp", lambda module: "another")
    assert compiles()


@pytest.mark.parametrize("fault", ["no folder", "damaged"])
def test_with_no_cache_it_still_runs_and_says_why_it_is_slow(compiles, tmp_path, caplog, fault):
    if fault == "no folder":
        (tmp_path / "cache").write_text("a file")
    else:
        compiles()
        next(tmp_path.rglob("*.nbc")).write_bytes(b"")
    assert compiles() and "NUMBA_CACHE_DIR" in caplog.text
