"""The kernels' tests again, compiled for a CPU without AVX-512."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.benchmarks.targets import AVX2, CPU_FEATURES

KERNEL_TESTS = ["test_scorers.py", "test_ranking.py", "test_screening.py", "test_extremes.py"]


@pytest.mark.slow
@pytest.mark.skipif(not CPU_FEATURES.get("AVX2"), reason="this CPU cannot run AVX2 code")
def test_kernels_are_right_on_avx2(tmp_path):
    tests = [str(Path(__file__).with_name(name)) for name in KERNEL_TESTS]
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *tests],
        env=os.environ | AVX2 | {"NUMBA_CACHE_DIR": str(tmp_path)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert run.returncode == 0, run.stdout
    assert list(tmp_path.rglob("popcount.*.nbc")), "the kernels were not compiled afresh"
