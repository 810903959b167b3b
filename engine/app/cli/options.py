"""Options made from declarations: for settings, and for how datasets and photos are read."""

import sys
from argparse import SUPPRESS, ArgumentParser, Namespace, _ActionsContainer
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, TypeVar

from engine.core.progress import Progress
from engine.core.settings import Setting, Settings
from engine.data.dataset import Dataset, Extractor, fingerprints
from engine.data.photo_files import with_photos_in
from engine.data.photo_settings import PhotoSettings
from engine.data.source import Source
from engine.documents.document import Document, Note
from engine.documents.text_export import document_text
from engine.readers.sources import expand_sources, reads_photos

SettingsType = TypeVar("SettingsType", bound=Settings)
_COLUMNS = (
    "A column is given by its name or its place from 1; labels/NAME is one of --labels, and "
    "labels2/NAME one of the second."
)


def add_settings(
    parser: _ActionsContainer, settings_type: type[Settings], omit: Collection[str] = ()
) -> None:
    """Add an option for each setting. One that is not given stays out of the namespace."""
    for name, declared in settings_type.declared().items():
        if name not in omit:
            _add_setting(parser, declared)


def read_settings(arguments: Namespace, settings_type: type[SettingsType]) -> SettingsType:
    """The settings that the options give, with defaults for the rest. Raises InputError."""
    return settings_type.from_values(vars(arguments))


def _add_setting(parser: _ActionsContainer, declared: Setting) -> None:
    option = declared.name.replace("_", "-")
    explanation = declared.help
    details: dict[str, Any]
    if declared.kind is bool:
        option = f"no-{option}" if declared.default else option
        explanation = f"Turn off: {explanation}" if declared.default else explanation
        details = {"action": "store_false" if declared.default else "store_true"}
    else:
        if default := declared.format(declared.default):
            explanation += f" Default: {default}."
        placeholder = "|".join(declared.choices) or _placeholder(declared)
        details = {"type": declared.parse, "metavar": placeholder + (",…" if declared.many else "")}
        if declared.many:
            details["action"] = "extend"
    parser.add_argument(
        f"--{option}",
        dest=declared.name,
        default=SUPPRESS,
        help=explanation.replace("%", "%%"),
        **details,
    )


def _placeholder(declared: Setting) -> str:
    if declared.attribute:
        return "COLUMN"
    return {int: "N", float: "X"}.get(declared.kind, declared.name.upper())


def add_photo_options(parser: ArgumentParser) -> None:
    """Add the options that say how photos become embeddings."""
    add_settings(parser.add_argument_group("reading photos"), PhotoSettings)


def read_photo_settings(arguments: Namespace) -> PhotoSettings:
    """The settings that those options give."""
    return read_settings(arguments, PhotoSettings)


def add_data_options(parser: ArgumentParser, *others: str) -> None:
    """Add the reading options for DATA, and for `others` such as "fit": `--fit-labels`."""
    others = tuple(other.replace("_", "-") for other in others)
    also = [f"For --{other}, put {other}- before an option's name." for other in others]
    for prefix in ("", *(f"{other}-" for other in others)):
        description = None if prefix else " ".join([_COLUMNS, *also])
        group = parser.add_argument_group(f"reading {prefix.rstrip('-') or 'data'}", description)
        group.add_argument(
            f"--{prefix}labels",
            type=Path,
            action="append",
            metavar="FILE",
            help="Identities or attributes. Repeat it for several files.",
        )
        group.add_argument(
            f"--{prefix}photo-folder",
            type=Path,
            metavar="FOLDER",
            help=SUPPRESS if prefix else "Where the photos behind a file of embeddings now lie.",
        )
        for name, declared in Source.options().items():
            group.add_argument(
                f"--{prefix}{name}".replace("_", "-"),
                type=declared.parse,
                action="extend" if declared.many else "store",
                default=SUPPRESS,
                metavar="|".join(declared.choices) or ("COLUMN,…" if declared.many else "NAME"),
                help=SUPPRESS if prefix else declared.help,
            )
    add_photo_options(parser)


def read_data(
    path: Path,
    arguments: Namespace,
    progress: Progress,
    other: str = "",
    like: Extractor | None = None,
) -> Dataset:
    """Load DATA, or the dataset that `add_data_options` was told of as `other`.

    Photos take the input convention of `like`, if it is of the same recogniser.
    """
    return _load(Source(path, like=fingerprints(like)), arguments, progress, other)


def read_optional_data(arguments: Namespace, progress: Progress, other: str) -> Dataset | None:
    """The dataset that the option `--other` names, if it was given."""
    path = getattr(arguments, other)
    return None if path is None else read_data(path, arguments, progress, other)


def read_many(
    paths: Sequence[Path], arguments: Namespace, progress: Progress, other: str = ""
) -> list[Dataset]:
    """Load DATA…, where a folder such as `features` stands for each of its datasets."""
    photos = read_photo_settings(arguments)
    sources = [
        source
        for path in paths
        for source in ([Source(path)] if reads_photos(path, photos) else expand_sources(path))
    ]
    shares = progress.split(*[1.0] * len(sources))
    return [_load(one, arguments, share, other) for one, share in zip(sources, shares, strict=True)]


def _load(source: Source, arguments: Namespace, progress: Progress, other: str) -> Dataset:
    from engine.readers.loading import load_dataset  # late: not needed to start

    given = _under(vars(arguments), f"{other}_" if other else "")
    labels = tuple(given["labels"] or source.labels)
    source = Source(source.path, labels, read_photo_settings(arguments), like=source.like)
    dataset = load_dataset(source.with_options(given), progress)
    if given["photo_folder"]:
        dataset = with_photos_in(dataset, given["photo_folder"], progress)
    if dataset.warnings:
        notes = tuple(Note(text, warning=True) for text in dataset.warnings)
        print(document_text(Document("", notes=notes)).strip(), file=sys.stderr)
    return dataset


def _under(values: dict[str, Any], prefix: str) -> dict[str, Any]:
    return {key.removeprefix(prefix): one for key, one in values.items() if key.startswith(prefix)}
