"""The instruction sets that contenders are run on, as environment variables."""

import os

from numpy._core._multiarray_umath import __cpu_features__ as CPU_FEATURES

AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi,+bmi2,+popcnt,+lzcnt,+f16c",
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "FAISS_SIMD_LEVEL": "AVX2",
}

# The OpenBLAS inside FAISS does not know recent CPUs, and would leave their AVX-512 unused.
NATIVE = {"OPENBLAS_CORETYPE": "SkylakeX"} if CPU_FEATURES.get("AVX512_SKX") else {}


def held_to_avx2():
    return AVX2.items() <= os.environ.items()
