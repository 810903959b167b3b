"""The kernels' tests again, compiled for a CPU without AVX-512 and for one without AVX2."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.benchmarks.targets import AVX2, CPU_FEATURES

BY_INSTRUCTION = ["test_byte_products.py", "test_look_ups.py"]
KERNEL_TESTS = ["test_scorers.py", "test_ranking.py", "test_screening.py", "test_extremes.py"]
PLAIN = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}


def assert_pass(names, environment, cache):
    tests = [str(Path(__file__).with_name(name)) for name in names]
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *tests],
        env=os.environ | environment | {"NUMBA_CACHE_DIR": str(cache)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert run.returncode == 0, run.stdout
    assert list(cache.rglob("byte_products.*.nbc")), "the kernels were not compiled afresh"


@pytest.mark.slow
@pytest.mark.skipif(not CPU_FEATURES.get("AVX512F"), reason="this CPU has no more than AVX2")
def test_kernels_are_right_on_avx2(tmp_path):
    assert_pass(BY_INSTRUCTION + KERNEL_TESTS, AVX2, tmp_path)


@pytest.mark.slow
def test_kernels_with_an_instruction_of_avx2_are_right_without_it(tmp_path):
    assert_pass(BY_INSTRUCTION, PLAIN, tmp_path)
