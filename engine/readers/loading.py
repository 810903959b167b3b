"""Loading a dataset: open the files, settle the roles, build the rows, join their labels."""

import time
from dataclasses import replace
from pathlib import Path

from engine.core.errors import InputError
from engine.core.files import protect_inputs
from engine.core.paths import length_problem
from engine.core.progress import SILENT, Progress
from engine.core.wording import legible
from engine.data.dataset import Dataset, Extractor, fingerprints
from engine.data.photo_files import follow_photos
from engine.data.photo_settings import PhotoSettings
from engine.data.sample import sample_dataset
from engine.data.source import AUTO, NOBODY, Layout, Role, Source
from engine.readers.building import build_dataset, join_vectors
from engine.readers.file_names import people_in_paths
from engine.readers.identities import doubt_folders, doubt_identities, with_identities
from engine.readers.joining import with_all_labels, with_labels
from engine.readers.line_matching import input_names
from engine.readers.roles.planning import Plans, assign_roles, open_plans
from engine.readers.sources import (
    EXTRACTOR_FOLDERS,
    attribute_donor,
    expand_sources,
    extractor_family,
    reads_photos,
    source_files,
)


class Unsettled(InputError):
    """A doubt remains, which the plans hold."""


def load_dataset(source: Source, progress: Progress = SILENT) -> Dataset:
    """Read a file, a folder, photos or a built-in sample, and join its labels.

    Args:
        source: What to read, and any options that say how.
        progress: Gets the share that is done, and can cancel.

    Returns:
        The usable rows, as float32 embeddings of shape (rows, features), with their labels.

    Raises:
        InputError: A file is broken, or could be read in two ways.
    """
    if source.path is None:
        return sample_dataset(source.sample or "")
    source, started = resolve_source(source), time.time()
    opening, building = split_progress(source, progress)
    with open_plans(source, opening) as plans:
        assign_roles(plans, source.layout)
        return finish_loading(source, plans, started, building)


def read_like(dataset: Dataset, extractor: Extractor | None, progress: Progress) -> Dataset:
    """The dataset, read again if only a convention that nobody chose keeps it from `extractor`."""
    source, like = dataset.source, fingerprints(extractor)
    if not (dataset.convention_found and source and source.photos and like):
        return dataset
    from engine.readers.photos.models import load_models  # late: Pillow is slow

    if like == fingerprints(dataset.extractor):
        return dataset
    if not load_models(source.photos, progress.muted()).convention_behind(like):
        return dataset
    photos = replace(source.photos, convention=AUTO)
    again = load_dataset(replace(source, photos=photos, like=like), progress)
    # A part of what was read must not grow back to the whole.
    return again if again.names == dataset.names else dataset


def resolve_source(source: Source) -> Source:
    """The same source with absolute paths, and with photo settings exactly if it is photos."""
    assert source.path is not None
    if missing := [path for path in (*source.paths, *source.labels) if not path.exists()]:
        hint = f" {problem}." if (problem := length_problem(missing[0])) else ""
        raise InputError(f"{missing[0]} does not exist.{hint}")
    path = source.path
    if reads_photos(path, source.photos):
        source = replace(source, photos=source.photos or PhotoSettings())
    else:
        first, *others = expand_sources(path)
        if others:
            files = ", ".join(one.path.name for one in (first, *others[:5]) if one.path)
            raise InputError(
                f"{source.path} holds {len(others) + 1} datasets, such as {files}. Choose one."
            )
        source = replace(source, path=first.path, labels=source.labels or first.labels, photos=None)
    labels = tuple(dict.fromkeys(one.absolute() for one in source.labels))
    path, *loose = (one.absolute() for one in source.paths)
    return replace(source, path=path, others=tuple(loose), labels=labels)


def split_progress(source: Source, progress: Progress) -> list[Progress]:
    """The progress of `open_plans`, and that of `finish_loading`."""
    named = progress.named(f"Reading {source.path.name if source.path else ''}")
    return named.split(0, 1) if source.photos or source.others else named.split(1, 1)


def finish_loading(source: Source, plans: Plans, started: float, progress: Progress) -> Dataset:
    """The dataset, unless a doubt remains or arises. `started` is when reading began."""
    path = source.path
    assert path is not None
    protect_inputs(source_files(source))
    _require_settled(plans)
    building, joining = progress.split(19, 1)
    if source.photos:
        dataset = _photos(source, building)
        # What was found takes the place of `auto`, so that a study repeats without a search.
        assert dataset.source is not None
        source = replace(source, photos=dataset.source.photos, like=())
    elif plans.data is None:
        files = zip(source.paths, building.split(*[1] * len(source.paths)), strict=True)
        parts = [load_dataset(Source(path), share) for path, share in files]
        dataset = join_vectors(source.paths, parts)
    else:
        dataset = _with_extractor(build_dataset(plans.data, building), path)
        if donor := attribute_donor(path):
            dataset = _with_donated_labels(dataset, plans, donor, joining)
        dataset = _with_gender_note(dataset, plans)
    dataset, origin = with_all_labels(dataset, plans, source, joining)
    _require_settled(plans)
    if origin and (doubt := doubt_identities(dataset, origin)):
        origin.doubts.append(doubt)
        _require_settled(plans)
    columns = tuple(use for plan in plans for use in plan.uses())
    warnings = (*dataset.warnings, *_placeholder_warnings(dataset))
    # Last, since the backslash of an escape would pass for a Windows path's.
    names = dataset.names and [*map(legible, dataset.names)]
    dataset = replace(dataset, title=source.title or legible(dataset.title), names=names)
    dataset = replace(dataset, source=source, columns=columns, warnings=warnings, read_at=started)
    return follow_photos(dataset, progress)


def _require_settled(plans: Plans) -> None:
    if doubts := plans.doubts:
        raise Unsettled(f"{doubts[0].question} Say which with {doubts[0].options}.")


def _photos(source: Source, progress: Progress) -> Dataset:
    """The embedded photos. Folders in doubt name nobody: a refusal would lose hours of work."""
    from engine.readers.photos.embedding import PEOPLE_NOTE, load_photos  # late: Pillow is slow

    assert source.path is not None
    assert source.photos is not None
    dataset = load_photos(source.path, source.photos, progress, source.others, source.like)
    choice, warnings = source.layout.person_folder, dataset.warnings
    if choice == AUTO:
        guessed = dataset.identities_from_folders
        if not (doubt := guessed and doubt_folders(dataset, [*(dataset.names or ())])):
            return dataset
        advice = f"No identities were taken from the folders. Say which with {doubt.options}."
        choice, warnings = NOBODY, (*warnings, f"{doubt.question} {advice}")
    dataset = with_identities(dataset, people_in_paths(input_names(dataset), choice))
    notes = tuple(note for note in dataset.notes if note != PEOPLE_NOTE)
    return replace(dataset, notes=notes, warnings=warnings)


def _placeholder_warnings(dataset: Dataset) -> list[str]:
    people = dataset.identities
    counts = zip(people.values, people.counts().tolist(), strict=True) if people else ()
    return [
        f"The {count:,} samples of {dataset.title} with the identity “{name}” count as one person. "
        "If they are strangers, leave their identity blank."
        for name, count in counts
        if count > 1 and name.lower() in ("-1", "unknown")
    ]


def _with_extractor(dataset: Dataset, path: Path) -> Dataset:
    family = extractor_family(path)
    if family is None or dataset.extractor:
        return dataset
    name = EXTRACTOR_FOLDERS[family]
    return replace(
        dataset, title=f"{path.stem} ({name})", extractor=Extractor(name, family, family)
    )


def _with_donated_labels(
    dataset: Dataset, plans: Plans, donor: Path, progress: Progress
) -> Dataset:
    with open_plans(Source(donor), progress) as donated:
        assign_roles(donated, Layout())
        labels = donated.data
        assert labels is not None
        labels.contents = replace(labels.contents, name=f"{donor.parent.name}/{donor.name}")
        own = dataset.identities and not dataset.identities_from_folders
        if own and (identity := labels.the(Role.IDENTITY)):
            labels.assign(Role.IGNORED, identity)
        if not (labels.the(Role.ATTRIBUTE) or labels.the(Role.IDENTITY)):
            return dataset
        # The two files are made from the same photos, wherever those lay.
        join_by = "name" if dataset.names and labels.the(Role.FILE_NAME) else AUTO
        return with_labels(dataset, plans.data, labels, join_by, progress)


def _with_gender_note(dataset: Dataset, plans: Plans) -> Dataset:
    """Nothing in a file says what its codes mean, so they stay codes."""
    gender = dataset.attributes.get("gender")
    keys = {one.name for plan in plans for one in plan.contents.fields}
    if {"feats", "fnames"} <= keys and gender and set(gender.values) <= {"0", "1"}:
        note = "In the capacity authors' analysis, gender 0 is male and 1 is female."
        return replace(dataset, notes=(*dataset.notes, note))
    return dataset
