"""What PyInstaller would collect although Antipode never uses it, or takes it from the system."""

import re
import sys
from collections.abc import Iterable
from pathlib import Path

from PyInstaller.depend.bindepend import get_imports

from scripts.bundling.linux import SYSTEM_LIBRARY, needed_libraries

Entry = tuple[str, str, str]  # name in the bundle, source, kind

UNUSED_MODULES = [
    *("tkinter", "pytest", "hypothesis", "mypy", "mpmath", "rich", "pygments", "setuptools"),
    *("xlsxwriter", "pypdf", "faiss", "numkong", "pandas", "pyarrow", "openpyxl", "torch"),
    *("lxml", "IPython", "cv2", "onnx", "ml_dtypes", "readline", "PySide6.QtNetwork"),
]
_UNUSED_FILES = re.compile(
    "|".join(
        [
            r"PySide6/(Qt/)?translations/",
            r"/plugins/(?!platforms/|platformthemes/|platforminputcontexts/|styles/|wayland-)",
            r"/platforms/.*(eglfs|linuxfb|minimal|vkkhr|vnc|direct2d)",
            r"qgtk3|virtualkeyboard|wayland-graphics-integration|opengl32sw",
            # The C library of onnxruntime; its Python module holds a whole copy.
            r"libonnxruntime\.(so\.)?\d",
            # numba's thread pools, which need OpenMP and TBB. The kernels are serial.
            r"numba/np/ufunc/(omp|tbb)pool",
            r"mpl-data/(sample_data|images)/|sklearn/datasets/(data|descr|images)/|/tests/",
            # Of the models' folder, build.spec adds just the models.
            r"^resources/(licences|models)/|__pycache__",
        ]
    )
)


def trimmed(binaries: Iterable[Entry], files: Iterable[Entry]) -> tuple[list[Entry], list[Entry]]:
    """Without the unused files, the libraries that only they needed, and links to either."""
    before = list(binaries)
    kept = [entry for entry in before if _is_used(entry)]
    needs = {entry: _needed_by(entry) for entry in before}
    once_needed = set().union(*needs.values())
    if sys.platform == "linux":
        # There PyInstaller also counts what is needed only by way of the system's libraries.
        needs = {entry: needed_libraries(Path(entry[1])) for entry in kept}
    while orphans := once_needed - set().union(*(needs[entry] for entry in kept)):
        kept = [entry for entry in kept if Path(entry[0]).name not in orphans]
        once_needed -= orphans
    dropped = {Path(entry[0]).name for entry in before} - {Path(entry[0]).name for entry in kept}
    return kept, [one for one in files if _is_used(one) and Path(one[0]).name not in dropped]


def _is_used(entry: Entry) -> bool:
    path = Path(entry[0])
    return not (_UNUSED_FILES.search(path.as_posix()) or SYSTEM_LIBRARY.fullmatch(path.name))


def _needed_by(entry: Entry) -> set[str]:
    """Libraries that a binary links to. Python's own is loaded by the launcher, so it stays."""
    names = {Path(name).name for name, _ in get_imports(entry[1])}
    return {name for name in names if "python" not in name.lower()}
