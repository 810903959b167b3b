"""What the program may ask of a Linux system: no more than RHEL 9 and Ubuntu 22.04 have."""

import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from packaging.version import Version

# The newest symbol versions of RHEL 9, which has the older libraries of the two.
NEWEST = {
    "GLIBC": "2.34",
    "GLIBCXX": "3.4.29",
    "CXXABI": "1.3.13",
    "GCC": "11.0",
    "ZLIB": "1.2.11",
}
# Never bundled. A copy from the build's system may be too new for the user's C library, and too
# old for the user's graphics driver and font settings, whose own libraries it would displace.
SYSTEM_LIBRARY = re.compile(
    r"(ld-linux[\w-]*|lib(c|m|dl|rt|util|pthread|stdc\+\+|gcc_s|z|expat"
    r"|GL|EGL|X11|X11-xcb|xcb|wayland-client|wayland-cursor|fontconfig|freetype))\.so\.\d+"
)


def needed_libraries(binary: Path) -> set[str]:
    """The libraries that a binary itself links to, without those that they link to."""
    return set(re.findall(r"\(NEEDED\).*\[(.+)\]", _readelf("--dynamic", binary)))


def use_older_hypot(folder: Path) -> None:
    """Bind the binaries in `folder` to the `hypot` that every glibc has.

    glibc 2.35 gave that function a second version, which only leaves out System V's error
    handling. It is all that ties a Python compiled on Debian 12 or Ubuntu 22.04 to 2.35.
    """
    for binary in _binaries(folder):
        versions = _needed_versions(binary).get("libm.so.6", {})
        if "GLIBC_2.35" not in versions:
            continue
        symbols = set(re.findall(r"(\w+)@GLIBC_2\.35\b", _readelf("--dyn-syms", binary)))
        first = versions.get("GLIBC_2.2.5") or versions.get("GLIBC_2.17")  # on x86-64, on ARM
        if first and symbols <= {"hypot", "hypotf"}:
            content = bytearray(binary.read_bytes())
            new = versions["GLIBC_2.35"]
            for field in (0, 8):  # vna_hash and vna_name of an Elf64_Vernaux
                content[new + field : new + field + 4] = content[first + field : first + field + 4]
            binary.write_bytes(content)


def unmet_needs(folder: Path) -> Iterator[str]:
    """Each library or symbol version that a binary in `folder` needs and a system may lack."""
    bundled = {path.name for path in folder.rglob("*")}
    for binary in _binaries(folder):
        name, versions = binary.relative_to(folder), _needed_versions(binary)
        for library in sorted(needed_libraries(binary) - bundled):
            if not SYSTEM_LIBRARY.fullmatch(library):
                yield f"{name} needs {library}, which is not bundled"
            else:
                too_new = filter(_is_too_new, versions.get(library, ()))
                yield from (f"{name} needs {version} of {library}" for version in too_new)


def _is_too_new(version: str) -> bool:
    """Names without a number count too: GLIBC_ABI_DT_RELR came with 2.36."""
    family, _, number = version.rpartition("_")
    known = family in NEWEST and number[:1].isdigit()
    return not known or Version(number) > Version(NEWEST[family])


def _binaries(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.rglob("*")):
        if path.is_file() and not path.is_symlink():
            with path.open("rb") as file:
                if file.read(4) == b"\x7fELF":
                    yield path


def _needed_versions(binary: Path) -> dict[str, dict[str, int]]:
    """For each library, the symbol versions asked of it, and where in the file each is asked."""
    section = _readelf("--version-info", binary).partition("Version needs section")[2]
    section = section.partition("\n\n")[0]
    if not section:
        return {}
    start = int(re.findall(r"Offset: (\w+)", section)[0], 16)
    return {
        part.split()[0]: {
            version: start + int(offset, 16)
            for offset, version in re.findall(r"(\w+): +Name: (\S+)", part)
        }
        for part in section.split("File: ")[1:]
    }


def _readelf(option: str, binary: Path) -> str:
    command = ["readelf", "--wide", option, str(binary)]
    return subprocess.check_output(command, text=True, env=os.environ | {"LC_ALL": "C"})
