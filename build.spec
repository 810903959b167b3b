"""Builds dist/Antipode, a program that needs no Python, and its archive: pyinstaller build.spec"""

import platform
import shutil
import sys
import tarfile
from pathlib import Path

from packaging.version import Version
from PyInstaller.building.api import COLLECT, EXE, PYZ
from PyInstaller.building.build_main import Analysis
from PyInstaller.building.osx import BUNDLE
from PyInstaller.config import CONF

ROOT, DIST = Path(CONF["specpath"]), Path(CONF["distpath"])
sys.path.insert(0, str(ROOT))

from engine import __version__  # noqa: E402
from resources.default_models import DEFAULT_MODELS  # noqa: E402
from scripts.bundling import linux  # noqa: E402
from scripts.bundling.notices import chapters, notices  # noqa: E402
from scripts.bundling.trimming import UNUSED_MODULES, trimmed  # noqa: E402

ICON = str(ROOT / "resources" / "icon.png")
MODELS = [model for model in DEFAULT_MODELS if model.installed]
MAX_ARCHIVE_MB = 330 if MODELS else 300


def own_modules():
    """All of them, since commands and jobs are imported by name."""
    files = [*ROOT.glob("engine/**/*.py"), *ROOT.glob("gui/**/*.py")]
    names = (".".join(file.relative_to(ROOT).with_suffix("").parts) for file in files)
    return [name.removesuffix(".__init__") for name in names]


def windows_version():
    from PyInstaller.utils.win32 import versioninfo as info

    numbers = (*Version(__version__).release, 0)
    texts = {"ProductName": "Antipode", "FileDescription": "Antipode", "FileVersion": __version__}
    strings = [info.StringStruct(name, text) for name, text in texts.items()]
    return info.VSVersionInfo(
        info.FixedFileInfo(filevers=numbers, prodvers=numbers),
        [
            info.StringFileInfo([info.StringTable("040904B0", strings)]),
            info.VarFileInfo([info.VarStruct("Translation", [1033, 1200])]),
        ],
    )


analysis = Analysis(
    [str(ROOT / "main.py")],
    datas=[(str(ROOT / folder), folder) for folder in ("resources", "docs")],
    hiddenimports=own_modules(),
    excludes=UNUSED_MODULES,
    hooksconfig={"matplotlib": {"backends": ["Agg", "SVG", "PDF"]}},
)
binaries, files = trimmed(analysis.binaries, analysis.datas)
files += [(f"resources/models/{model.file}", model.installed, "DATA") for model in MODELS]
archive = PYZ(analysis.pure)


def program(name, **options):
    return EXE(archive, analysis.scripts, name=name, exclude_binaries=True, upx=False, **options)


if sys.platform == "win32":
    # A Windows program either has a console or has none, so the command line gets a twin.
    programs = [
        program("antipode-window", console=False, icon=ICON, version=windows_version()),
        program("antipode", console=True, icon=ICON, version=windows_version()),
    ]
else:
    programs = [program("antipode", console=sys.platform != "darwin")]
folder = COLLECT(*programs, binaries, files, name="Antipode", upx=False)

licences = chapters(source for _, source, _ in [*analysis.pure, *binaries, *files])
Path(folder.name, "THIRD-PARTY-NOTICES.txt").write_text(
    notices(licences, (source for _, source, _ in binaries)), encoding="utf-8"
)
if sys.platform == "darwin":
    BUNDLE(
        folder,
        name="Antipode.app",
        icon=ICON,
        version=__version__,
        bundle_identifier="antipode.workbench",
        info_plist={"NSHighResolutionCapable": True},
    )
    # The application holds the whole program, so it takes the place of the plain folder's.
    shutil.rmtree(Path(folder.name, "_internal"))
    Path(folder.name, "antipode").unlink()
    shutil.move(DIST / "Antipode.app", folder.name)
elif sys.platform == "linux":
    linux.use_older_hypot(Path(folder.name))
    if unmet := "\n".join(linux.unmet_needs(Path(folder.name))):
        sys.exit(f"{unmet}\nThe program would not run on RHEL 9. See docs/building.md#linux.")
    shutil.copy(ICON, Path(folder.name, "antipode.png"))
    for name in ("antipode.desktop", "add-to-menu"):
        shutil.copy(ROOT / "scripts" / "bundling" / name, folder.name)

stem = DIST / f"Antipode-{__version__}-{platform.system()}-{platform.machine()}"
if sys.platform == "win32":
    packed = Path(shutil.make_archive(str(stem), "zip", DIST, "Antipode"))
else:
    packed = Path(f"{stem}.tar.xz")
    with tarfile.open(packed, "w:xz", preset=1) as tar:
        tar.add(folder.name, "Antipode")
print(f"Wrote {packed}: {packed.stat().st_size / 1e6:.0f} MB")
print(f"Face models in it: {', '.join(model.title for model in MODELS) or 'none'}")
if packed.stat().st_size > MAX_ARCHIVE_MB * 1e6:
    sys.exit(f"The archive is over {MAX_ARCHIVE_MB} MB. Drop more in scripts/bundling/trimming.py.")
