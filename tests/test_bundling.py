"""The steps of build.spec: what Linux must provide, the menu entry and the notices."""

import ctypes
import os
import platform
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest
from packaging.version import Version

from resources import RESOURCES
from scripts.bundling import linux
from scripts.bundling.notices import KEPT_LICENCES, chapters, notices

BUNDLING = Path(linux.__file__).parent


def needs(*tools):
    absent = sys.platform != "linux" or not all(map(shutil.which, tools))
    return pytest.mark.skipif(absent, reason=f"needs Linux with {' and '.join(tools)}")


needs_compiler = needs("gcc", "readelf")


def compiled(library, source, *options):
    command = ["gcc", "-shared", "-fPIC", "-o", library, "-xc", "-", "-xnone", *options]
    subprocess.run(command, input=source, text=True, check=True)
    return library


@pytest.fixture
def bundle_using(tmp_path):
    """Makes a folder with one binary, which needs one version of a library outside it."""

    def make(name, version):
        (tmp_path / "versions").write_text(f"{version} {{ used; }};")
        options = f"-Wl,-soname,{name}", f"-Wl,--version-script,{tmp_path / 'versions'}"
        library = compiled(tmp_path / name, "void used(void) {}", *options, "-nostdlib")
        (tmp_path / "bundle").mkdir()
        source = "void used(void); void use(void) { used(); }"
        return compiled(tmp_path / "bundle" / "user", source, library, "-nostdlib").parent

    return make


@needs_compiler
@pytest.mark.parametrize(
    ("library", "version", "is_met"),
    [
        ("libc.so.6", "GLIBC_2.4", True),
        ("libc.so.6", "GLIBC_2.34", True),
        ("libc.so.6", "GLIBC_2.35", False),
        ("libc.so.6", "GLIBC_ABI_DT_RELR", False),
        ("libc.so.6", "GLIBC_PRIVATE", False),
        ("libstdc++.so.6", "GLIBCXX_3.4.29", True),
        ("libstdc++.so.6", "GLIBCXX_3.4.30", False),
        ("libstdc++.so.6", "CXXABI_1.3.14", False),
        ("libgcc_s.so.1", "GCC_12.0.0", False),
        ("libz.so.1", "ZLIB_1.2.12", False),
    ],
)
def test_versions_newer_than_rhel_9_are_refused(bundle_using, library, version, is_met):
    expected = [] if is_met else [f"user needs {version} of {library}"]
    assert list(linux.unmet_needs(bundle_using(library, version))) == expected


@needs_compiler
def test_a_library_that_desktops_may_lack_must_be_bundled(bundle_using, tmp_path):
    bundle = bundle_using("libxcb-cursor.so.0", "CURSOR_9")
    assert list(linux.unmet_needs(bundle)) == [
        "user needs libxcb-cursor.so.0, which is not bundled"
    ]
    shutil.copy(tmp_path / "libxcb-cursor.so.0", bundle)
    assert list(linux.unmet_needs(bundle)) == []


@needs_compiler
def test_hypot_is_bound_to_its_first_version_and_nothing_else_is(tmp_path):
    if Version(platform.libc_ver()[1] or "0") < Version("2.35"):
        pytest.skip("this C library has only the first version")
    source = "#include <math.h>\ndouble f(double x) { return hypot(x, 4) * cos(x - 3) %s; }"
    library = compiled(tmp_path / "hypot.so", source % "", "-lm")
    newer = "double fmaximum(double, double);\n" + source % "* fmaximum(x, 1)"
    compiled(tmp_path / "newer.so", newer, "-lm")
    assert len(list(linux.unmet_needs(tmp_path))) == 2

    linux.use_older_hypot(tmp_path)
    assert list(linux.unmet_needs(tmp_path)) == ["newer.so needs GLIBC_2.35 of libm.so.6"]
    function = ctypes.CDLL(library).f
    function.restype = ctypes.c_double
    assert function(ctypes.c_double(3)) == 5


@needs("gio", "desktop-file-validate")
@pytest.mark.parametrize("name", ["Antipode", 'Zoë\'s "lab" 100% $HOME `id` a\\b=&'])
def test_the_menu_entry_starts_the_program_wherever_it_lies(tmp_path, name):
    folder, started = tmp_path / name, tmp_path / "started"
    folder.mkdir()
    for file in ("antipode.desktop", "add-to-menu"):
        shutil.copy(BUNDLING / file, folder)
    (folder / "antipode").write_text('#!/bin/sh\nprintf "%s\\n" "$0" "$@" >part; mv part started')
    (folder / "antipode").chmod(0o755)

    def run(*command):
        environment = os.environ | {"XDG_DATA_HOME": str(tmp_path), "LC_ALL": "C.UTF-8"}
        # The output stays open until the program that gio starts has ended, too.
        subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, check=True)

    run(folder / "add-to-menu")
    entry = tmp_path / "applications" / "antipode.desktop"
    icon = str(folder / "antipode.png").replace("\\", "\\\\")
    assert f"Icon={icon}" in entry.read_text("utf-8").splitlines()
    run("desktop-file-validate", entry, folder / entry.name)
    run("gio", "launch", entry, tmp_path / "my faces.npz")
    expected = [str(folder / "antipode"), str(tmp_path / "my faces.npz")]
    assert started.read_text("utf-8").splitlines() == expected

    run(folder / "add-to-menu", "--remove")
    assert not entry.exists()


def test_every_kept_licence_has_a_use():
    kept = {path.stem for path in (RESOURCES / "licences").iterdir()}
    assert kept == {*KEPT_LICENCES, "LGPL-3.0"}


@pytest.mark.slow
def test_notices_follow_what_is_bundled_and_name_what_they_miss(capsys):
    windows = ["libcrypto-3-x64.dll", "sqlite3.dll", "ffi-8.dll", "VCRUNTIME140_1.dll", "odd.dll"]
    packaged = [
        str(next(file for file in metadata.files(name) if file.name == "__init__.py").locate())
        for name in ("h5py", "shiboken6")
    ]
    found = chapters([*windows, *packaged])
    assert [chapter.title.split()[0] for chapter in found] == [
        *("OpenSSL", "SQLite", "libffi", "Microsoft-Visual-C++-runtime", "h5py", "shiboken6")
    ]
    text = notices(found, windows)
    assert "The HDF Group" in text
    assert "GNU LESSER GENERAL PUBLIC LICENSE" in text
    assert text.endswith(f"No licence was found for\n{'=' * 78}\n\nodd.dll")
    assert "odd.dll" in capsys.readouterr().err
