"""The licences of everything in the bundle, gathered from the packages that it came from."""

import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from importlib import metadata
from pathlib import Path

_LICENCE_NAME = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)
_PREAMBLE = """\
Antipode's standalone program contains the software below, each under its own licence.

Qt and PySide6 are used under the GNU Lesser General Public License, version 3. They are separate
shared libraries in this folder, which you may replace. Their source is at download.qt.io.
"""


def notices(sources: Iterable[str], licences: Iterable[Path]) -> str:
    """`sources` are the paths from which the bundle's files were taken.

    `licences` are the texts that no package brings, each named after what it is for.
    """
    paths = {Path(source) for source in sources if source}
    python = Path(sysconfig.get_path("stdlib"), "LICENSE.txt"), Path(sys.base_prefix, "LICENSE.txt")
    parts = [
        *((path.stem, [path]) for path in sorted(licences)),
        (f"Python {sys.version.split()[0]}", [path for path in python if path.exists()]),
        *_python_packages(paths),
        *_debian_packages(paths),
    ]
    return _PREAMBLE + "".join(_chapter(title, files) for title, files in parts)


def _chapter(title: str, files: list[Path]) -> str:
    texts = dict.fromkeys(path.read_text(encoding="utf-8", errors="replace") for path in files)
    return f"\n\n{'=' * 78}\n{title}\n{'=' * 78}\n\n" + "\n\n".join(texts)


def _python_packages(bundled: set[Path]) -> Iterator[tuple[str, list[Path]]]:
    for package in sorted(metadata.distributions(), key=lambda one: one.name.lower()):
        files = [Path(str(package.locate_file(file))) for file in package.files or ()]
        if not bundled.isdisjoint(files):
            details = package.metadata
            named = details.get_all("License-Expression") or details.get_all("License") or [""]
            title = f"{package.name} {package.version}  {named[0].partition(chr(10))[0][:80]}"
            texts = [file for file in files if _LICENCE_NAME.search(file.name)]
            yield title, [file for file in texts if file.suffix not in (".py", ".pyc")]


def _debian_packages(bundled: set[Path]) -> Iterator[tuple[str, list[Path]]]:
    """System libraries, on the systems that can say where theirs came from."""
    libraries = [f"*/{path.name}" for path in bundled if path.match("*-linux-gnu/*.so*")]
    if libraries and shutil.which("dpkg-query"):
        found = subprocess.run(["dpkg-query", "-S", *libraries], capture_output=True, text=True)
        for package in sorted({line.partition(":")[0] for line in found.stdout.splitlines()}):
            yield package, list(Path("/usr/share/doc", package).glob("copyright"))
