"""Kernels are cached wherever the program starts, and work even where nothing can be cached."""

import os
import subprocess
import sys
from pathlib import Path

import numba.core.caching
import pytest

from engine.core.jit import kernel

ROOT = Path(__file__).resolve().parents[3]

# As in a frozen build: a relative file name, behind which there is no file.
FROZEN_PROGRAM = """
import sys
sys.frozen, sys.executable = True, sys.argv[1]
from engine.core.caches import has_kernels, use_user_cache
use_user_cache()
from engine.core.jit import kernel
exec(compile("def double(x): return 2 * x", "package/module.py", "exec"))
double = kernel(double)
print(double(21), sum(double.stats.cache_hits.values()), has_kernels())
"""


@pytest.mark.slow
def test_a_frozen_build_finds_its_cache_from_another_folder_and_after_its_twin(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "PYTHONPATH": str(ROOT)}

    def start(name, folder):
        (tmp_path / name).write_bytes(name.encode())
        command = [sys.executable, "-c", FROZEN_PROGRAM, tmp_path / name]
        return subprocess.check_output(command, cwd=folder, env=environment).split()

    assert start("antipode.exe", tmp_path) == [b"42", b"0", b"True"]
    start("antipode-window.exe", tmp_path)
    assert start("antipode.exe", tmp_path.parent) == [b"42", b"1", b"True"]


def test_a_kernel_runs_when_no_folder_is_writable(monkeypatch):
    def refuse(_locator):
        raise PermissionError

    monkeypatch.setattr(numba.core.caching._CacheLocator, "ensure_cache_path", refuse)
    assert kernel(lambda x: 2 * x)(21) == 42
