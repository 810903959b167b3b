"""Make the project's environment in .venv if needed, and run Python in it.

    python scripts/environment.py EXTRAS ARGUMENT...

EXTRAS is a list such as "dev", or "-" for none. "models" in it fetches the default face models
once. This script needs only the standard library.
"""

import ctypes
import hashlib
import os
import shutil
import signal
import subprocess
import sys
import venv
from pathlib import Path

if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit("Antipode needs Python 3.11 or newer. Name one in the variable PYTHON.")

import tomllib

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
CONSTRAINTS = ROOT / "constraints.txt"

# What Qt loads from the system on Linux, with the Debian or Ubuntu package of each.
QT_LIBRARIES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libX11-xcb.so.1": "libx11-xcb1",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-image.so.0": "libxcb-image0",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-render-util.so.0": "libxcb-render-util0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-sync.so.1": "libxcb-sync1",
    "libxcb-xfixes.so.0": "libxcb-xfixes0",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
}


def run(*command: str | Path) -> None:
    """Set-up talks on stderr, since stdout may be carrying JSON."""
    if subprocess.run(command, stdout=sys.stderr, check=False).returncode:
        sys.exit(f"Set-up failed at: {' '.join(map(str, command[:4]))} …")


def can_load(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def provide_system_libraries() -> None:
    missing = [package for library, package in QT_LIBRARIES.items() if not can_load(library)]
    if missing and os.geteuid() == 0 and shutil.which("apt-get"):
        run("apt-get", "update", "-qq")
        run("apt-get", "install", "-y", "-qq", *missing)
    elif missing:
        print(
            "The window needs some system libraries. On Debian or Ubuntu, run:\n"
            f"    sudo apt-get install {' '.join(missing)}",
            file=sys.stderr,
        )


def provide_packages(extras: list[str]) -> None:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    groups = {"base": project["dependencies"]}
    groups |= {extra: project["optional-dependencies"][extra] for extra in extras}
    if not PYTHON.exists():
        print(f"Making the environment in {ENVIRONMENT}", file=sys.stderr)
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    for name, requirements in groups.items():
        wanted = hashlib.sha256(repr(requirements).encode() + CONSTRAINTS.read_bytes()).hexdigest()
        receipt = ENVIRONMENT / f"installed-{name}"
        if not receipt.exists() or receipt.read_text() != wanted:
            print(f"Installing the {name} packages", file=sys.stderr)
            run(PYTHON, "-m", "pip", "install", "-q", "--constraint", CONSTRAINTS, *requirements)
            receipt.write_text(wanted)


def provide_models() -> None:
    sys.path.insert(0, str(ROOT))
    from scripts.fetch_models import fetch_once

    fetch_once()


def main() -> None:
    extras, *arguments = sys.argv[1:]
    if sys.platform == "linux":
        provide_system_libraries()
    wanted = extras.split(",")
    provide_packages([extra for extra in wanted if extra not in ("-", "models")])
    if "models" in wanted:
        provide_models()
    if os.name == "nt":
        # Ctrl+C reaches the child too, which would be killed before it has tidied up.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        sys.exit(subprocess.call([PYTHON, *arguments]))
    os.execv(PYTHON, [str(PYTHON), *arguments])


if __name__ == "__main__":
    main()
