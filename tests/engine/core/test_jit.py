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
from engine.core.jit import kernel
sys.frozen = True
exec(compile("def double(x): return 2 * x", "package/module.py", "exec"))
double = kernel(double)
print(double(21), sum(double.stats.cache_hits.values()))
"""


@pytest.mark.slow
def test_a_frozen_build_finds_its_cache_from_another_folder(tmp_path):
    home = dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(tmp_path))
    environment = os.environ | home | {"PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-c", FROZEN_PROGRAM]
    subprocess.check_output(command, cwd=tmp_path, env=environment)
    second = subprocess.check_output(command, cwd=tmp_path.parent, env=environment, text=True)
    assert second.split() == ["42", "1"]


def test_a_kernel_runs_when_no_folder_is_writable(monkeypatch):
    def refuse(_locator):
        raise PermissionError

    monkeypatch.setattr(numba.core.caching._CacheLocator, "ensure_cache_path", refuse)
    assert kernel(lambda x: 2 * x)(21) == 42
