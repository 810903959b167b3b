"""Names and paths that are good on Windows and on other systems alike."""

import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

_WINDOWS_MAX_PATH = 259
_UNSAFE = re.compile(r'[\x00-\x1f<>:"/\\|?*]|[. ]\Z')
_DEVICE = re.compile(r"(?i)\A(con|conin\$|conout\$|prn|aux|nul|(com|lpt)[1-9¹²³])(?= *(\.|\Z))")
_WINDOWS_ROOT = re.compile(r"[A-Za-z]:\\|\\\\")


def portable_name(text: str) -> str:
    """The text as a name that a file can have on any system: "a_b" for "a:b", "aux_" for "aux"."""
    return _DEVICE.sub(r"\1_", _UNSAFE.sub("_", text))


def native_path(text: str) -> str:
    r"""An absolute path that any system saved, as an absolute one here. Other text is unchanged.

    C:\lab is /C:/lab elsewhere, and /lab is on the current drive on Windows.
    """
    if sys.platform == "win32":
        if re.match("/", text):
            return str(Path(re.sub("^/(?=[A-Za-z]:/)", "", text)).absolute())
    elif _WINDOWS_ROOT.match(text):
        return str(Path("/", PureWindowsPath(text).as_posix()))
    return text


def with_home(path: Path) -> Path:
    """The path with a leading ~ spelt out. A lone name such as ~scores.csv is a file's."""
    if len(path.parts) == 1 and path.name != "~":
        return path
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's raises for an unknown user)


def in_order(paths: Iterable[Path]) -> list[Path]:
    """Sorted alike on every system. Windows would ignore case, and so give other rows."""
    return sorted(paths, key=lambda path: path.parts)


def length_problem(path: Path | str) -> str | None:
    """What may be the reason, if Windows cannot find this path."""
    if sys.platform == "win32" and len(str(Path(path).absolute())) > _WINDOWS_MAX_PATH:
        return f"Windows finds no path over {_WINDOWS_MAX_PATH} characters unless long paths are on"
    return None
