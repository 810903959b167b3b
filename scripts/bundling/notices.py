"""The licences of everything in the bundle, gathered from the packages that it came from."""

import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from resources import RESOURCES
from resources.default_models import DEFAULT_MODELS

# The texts in resources/licences, which no package brings, and the files that call for each.
KEPT_LICENCES = {
    "GPL-3.0": r"(lib)?Qt6?Core",  # the LGPL is a supplement to it
    "Qt-third-party": r"(lib)?Qt6?Core",
    "ICU": r"(lib)?icu(uc|i18n|in|data|dt)",
    "Python-third-party": r"(lib)?python3\.?\d|Python$",
    "OpenSSL": r"lib(ssl|crypto)\b|_rust\.",  # cryptography's module holds a copy
    "SQLite": r"(lib)?sqlite3\b",
    "libffi": r"(lib)?ffi\b|_cffi_backend",
    "bzip2": r"libbz2\b|_bz2\.",
    "XZ": r"liblzma\b|_lzma\.",
    "zlib": r"zlib1?\.dll",
    "Expat": r"(lib|py)expat\b",
    "Microsoft-Visual-C++-runtime": r"(vcruntime|msvcp|vcomp|concrt)140",
    "Microsoft-Universal-C-runtime": r"ucrtbase\.dll|api-ms-win-",
    **{model.title: re.escape(model.file) for model in DEFAULT_MODELS},
}
_LICENCE_NAME = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)
_PREAMBLE = """\
Antipode's standalone program contains the software below, each under its own licence.

Qt and PySide6 are used under the GNU Lesser General Public License, version 3. They are separate
shared libraries in this folder, which you may replace. Their source is at download.qt.io.

This software is based in part on the work of the FreeType Team and the Independent JPEG Group.
"""


class Chapter(NamedTuple):
    """The licence texts of one piece of software, and the bundled files that they are for."""

    title: str
    texts: list[Path]
    covers: set[Path]


def chapters(sources: Iterable[str]) -> list[Chapter]:
    """`sources` are the paths from which the bundle's files were taken."""
    bundled = {Path(source) for source in sources if source}
    found = [
        *_kept_licences(bundled),
        _python(bundled),
        *_python_packages(bundled),
        *_debian_packages(bundled),
    ]
    return [chapter for chapter in found if chapter.covers and chapter.texts]


def notices(found: list[Chapter], binaries: Iterable[str]) -> str:
    """The text of the notices. It ends with any of `binaries` that no chapter covers."""
    parts = []
    for chapter in found:
        texts = (path.read_text(encoding="utf-8", errors="replace") for path in chapter.texts)
        parts.append((chapter.title, "\n\n".join(dict.fromkeys(texts))))
    covered = set().union(*(chapter.covers for chapter in found))
    if missing := sorted(path.name for path in set(map(Path, binaries)) - covered):
        print(f"WARNING: No licence was found for {', '.join(missing)}", file=sys.stderr)
        parts.append(("No licence was found for", "\n".join(missing)))
    rule = "=" * 78
    return _PREAMBLE + "".join(f"\n\n{rule}\n{title}\n{rule}\n\n{text}" for title, text in parts)


def _named(pattern: str, bundled: set[Path]) -> set[Path]:
    return {path for path in bundled if re.match(pattern, path.name, re.IGNORECASE)}


def _kept_licences(bundled: set[Path]) -> Iterator[Chapter]:
    for title, pattern in KEPT_LICENCES.items():
        yield Chapter(title, [RESOURCES / "licences" / f"{title}.txt"], _named(pattern, bundled))


def _python(bundled: set[Path]) -> Chapter:
    folders = sysconfig.get_path("stdlib"), sys.base_prefix
    texts = [path for folder in folders for path in Path(folder).glob("LICENSE*.txt")]
    modules = {path for path in bundled if path.parent.name in ("lib-dynload", "DLLs")}
    own = _named(r".*\.(so|pyd)$", modules) | _named(r"(lib)?python(3|$)", bundled)
    return Chapter(f"Python {sys.version.split()[0]}", texts, own)


def _python_packages(bundled: set[Path]) -> Iterator[Chapter]:
    for package in sorted(metadata.distributions(), key=lambda one: one.name.lower()):
        files = {Path(str(package.locate_file(file))): file for file in package.files or ()}
        details = package.metadata
        named = (details.get_all("License-Expression") or details.get_all("License") or [""])[0]
        texts = [
            path
            for path, file in files.items()
            if _LICENCE_NAME.search(str(file)) and path.suffix not in (".py", ".pyc", ".pyi")
        ]
        if named.startswith("LGPL-3.0"):  # Qt's packages name it, and bring no copy
            texts.append(RESOURCES / "licences" / "LGPL-3.0.txt")
        yield Chapter(f"{package.name} {package.version}", texts, bundled & files.keys())


def _debian_packages(bundled: set[Path]) -> Iterator[Chapter]:
    """System libraries, on the systems that can say where theirs came from."""
    libraries = {path.name: path for path in bundled if path.match("*-linux-gnu/*.so*")}
    if not libraries or not shutil.which("dpkg-query"):
        return
    query = ["dpkg-query", "-S", *(f"*/{name}" for name in libraries)]
    owned: dict[str, set[Path]] = {}
    for line in subprocess.run(query, capture_output=True, text=True).stdout.splitlines():
        if library := libraries.get(line.rpartition("/")[2]):
            owned.setdefault(line.partition(":")[0], set()).add(library)
    # Debian's files only point to the texts of the commonest licences.
    common: dict[Path, set[Path]] = {}
    for package, files in sorted(owned.items()):
        for text in Path("/usr/share/doc", package).glob("copyright"):
            yield Chapter(package, [text], files)
            content = text.read_text(encoding="utf-8", errors="replace")
            for name in re.findall(r"/usr/share/common-licenses/[\w.-]*\w", content):
                common.setdefault(Path(name).resolve(), set()).update(files)
    for text, files in sorted(common.items()):
        if text.exists():
            yield Chapter(str(text), [text], files)
