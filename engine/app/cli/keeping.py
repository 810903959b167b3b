"""`--keep`: a command's result added to a study, where it is compared with those kept before."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from msgspec.structs import replace

from engine.app.studies.kept import same_result
from engine.app.studies.locations import follow_study
from engine.app.studies.study import STUDY_SUFFIX, Entry, Study, read_study, save_study
from engine.core.errors import InputError
from engine.core.files import announce_output


def add_keep_options(parser: ArgumentParser) -> None:
    """Add the options that keep an analysis's result."""
    group = parser.add_argument_group("keeping the result")
    group.add_argument(
        "--keep",
        type=Path,
        metavar="STUDY",
        help="Add it to this study, new or not. “antipode show STUDY” compares what is kept.",
    )
    group.add_argument(
        "--keep-as", metavar="NAME", help="Its name there. Default: the settings that differ."
    )


def check_keep_options(arguments: Namespace) -> None:
    """Refuse before the work a study that could not be added to afterwards."""
    path = getattr(arguments, "keep", None)
    if path is None:
        if getattr(arguments, "keep_as", None):
            raise InputError("--keep-as needs --keep STUDY.", "keep_as")
        return
    if path.suffix.lower() != STUDY_SUFFIX:
        raise InputError(f"Cannot keep a result in {path.name}: end the name in {STUDY_SUFFIX}.")
    announce_output(path)
    _study_at(path)


def keep(entry: Entry, arguments: Namespace) -> None:
    """Add the entry to the study that the options name. One that is there already is renamed."""
    path, name = arguments.keep, " ".join((arguments.keep_as or "").split())
    study = _study_at(path)  # again, since the work may have taken hours
    same = [one for one in study.entries if one.kept and same_result(one, entry)]
    kept = replace(entry, kept=True, name=name or next((one.name for one in same), ""))
    others = (one for one in study.entries if not any(one is twin for twin in same))
    save_study(replace(study, entries=(*others, kept)), path)


def _study_at(path: Path) -> Study:
    return follow_study(read_study(path), path.parent) if path.exists() else Study()
