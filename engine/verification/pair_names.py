"""Finding the samples that a pair list names: rows of a dataset, or videos made of its frames."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.wording import counted
from engine.data.dataset import Dataset, mean_faces
from engine.data.labels import Labels
from engine.data.unit_rows import row_lengths
from engine.readers.file_names import match_names
from engine.readers.files import is_file_name
from engine.readers.pair_files import PairFile

_NUMBER = re.compile(r"0|[1-9]\d*")  # with leading zeros, it is a name


@dataclass(frozen=True, eq=False)
class ListedSamples:
    """The samples that a list names."""

    data: Dataset  # with a row for each video, if the list names videos
    row_of: dict[str, int]  # rows from `len(data)` on are skipped ones
    numbered: tuple[str, str] | None  # if bare numbers were taken for names: one, and its name
    assumptions: tuple[str, ...]


def find_samples(listed: PairFile, data: Dataset, progress: Progress) -> ListedSamples:
    """The row of each listed name that the dataset has. A name that is in doubt is refused."""
    files = list(dict.fromkeys(file for pair in listed.pairs for file in pair.files))
    numbers, assumed = all(map(_NUMBER.fullmatch, files)), []
    if not data.names:
        # Numbers would fit any column of ages or of people's numbers.
        column, data = _named_by_labels(data, set() if numbers else {*files})
        assumed.append(f"The names in {listed.title} were looked up in the column “{column}”.")
    matches = _match(files, _names(data), progress)
    if _names_videos(listed, data, files, matches, progress):
        frames, data = data, _videos(data, progress)
        matches = _match(files, _names(data), progress)
        failed = f", without {len(frames.skipped):,} that failed" if frames.skipped else ""
        assumed.append(
            f"{listed.title} names videos or folders, so each is the mean of its frames: "
            f"{counted(len(frames), 'frame')} in {len(data):,}{failed}."
        )
    names = _names(data)
    found = {file: rows for file, rows in zip(files, matches, strict=True) if rows}
    unclear = [file for file, rows in found.items() if not _one_sample(data, rows)]
    if numbers and (unclear or not found):
        raise InputError(
            f"{listed.title} lists numbers, such as “{(unclear or files)[0]}”, that name no sample "
            f"of {data.title}, whose names are like “{names[0]}”. They may be lines of another "
            "list, as in CFP, or templates, as in IJB-C. Write the samples' names in their place.",
            "pairs",
        )
    if unclear:
        rows = found[unclear[0]]
        raise InputError(
            f"{listed.title} names “{unclear[0]}”, which fits {len(rows):,} rows of {data.title}, "
            f"such as “{names[rows[0]]}” and “{names[rows[1]]}”. Add its folder to the name.",
            "pairs",
        )
    row_of = {file: rows[0] for file, rows in found.items()}
    _refuse_namesakes(listed.title, row_of, names)
    guesses = ((file, names[row]) for file, row in row_of.items() if file != names[row])
    return ListedSamples(data, row_of, next(guesses, None) if numbers else None, (*assumed,))


def _named_by_labels(data: Dataset, files: set[str]) -> tuple[str, Dataset]:
    """The column that holds most of the listed names, and the dataset with it as its names."""
    for column, labels in (("identity", data.identity_labels), *data.attributes.items()):
        if 2 * len(files.intersection(labels.values)) > len(files):
            people = None if labels is data.identities else data.identities
            names = [text or "" for text in labels.texts()]
            return column, replace(data, names=names, identities=people)
    raise InputError(
        f"{data.title} has no file names, and a pair list names files. Add a labels file "
        "with a filename column.",
        "pairs",
    )


def _names(data: Dataset) -> list[str]:
    return [*(data.names or ()), *(row.name or "" for row in data.skipped)]


def _match(files: list[str], names: list[str], progress: Progress) -> list[Sequence[int]]:
    """As `match_names`; where a dataset has no folders, "Ann/2" may be called "Ann_2"."""
    matches = match_names(files, names, progress)
    if any(matches):
        return matches
    return match_names([file.replace("/", "_") for file in files], names, progress)


def _one_sample(data: Dataset, rows: Sequence[int]) -> bool:
    """Whether it makes no difference which row is meant: all are equal, or all failed."""
    if len(rows) == 1:
        return True
    if max(rows) >= len(data):
        return min(rows) >= len(data)
    return bool((data.embeddings[list(rows)] == data.embeddings[rows[0]]).all())


def _refuse_namesakes(title: str, row_of: dict[str, int], names: list[str]) -> None:
    """A row called "1.jpg" cannot stand for both "Ann/1.jpg" and "Bob/1.jpg"."""
    earlier: dict[int, tuple[str, str]] = {}
    for file, row in row_of.items():
        if folder := _folder(file).rpartition("/")[2].casefold().strip("."):
            other, its_folder = earlier.setdefault(row, (file, folder))
            if folder != its_folder:
                raise InputError(
                    f"{title} names “{other}” and “{file}”, and both fit only “{names[row]}”. "
                    "The dataset's names need their folders.",
                    "pairs",
                )


def _folder(name: str) -> str:
    return name.replace("\\", "/").rpartition("/")[0]


def _video_names(frames: Dataset) -> list[str]:
    """The video of each row, skipped ones last: its folder, or a name that its frames share."""
    names = _names(frames)
    stacks = len({*names}) < len(names) and names[0].lower().endswith(".npy")
    return [(is_file_name(name) and not stacks and _folder(name)) or name for name in names]


def _names_videos(
    listed: PairFile,
    data: Dataset,
    files: list[str],
    matches: list[Sequence[int]],
    progress: Progress,
) -> bool:
    """Whether the listed names stand for several rows each, which show one person."""
    if any(map(is_file_name, files)) or (any(matches) and max(map(len, matches)) == 1):
        return False
    if 10 * sum(pair.files[0] == pair.files[1] for pair in listed.pairs) > len(listed.pairs):
        return False  # these are people, each paired with themselves
    videos = Labels.from_texts(_video_names(data)[: len(data)])
    people = np.unique([videos.codes, data.identity_labels.codes], axis=1)[0]
    if len(people) > len({*videos.codes.tolist()}):
        return False
    return any(_match(files, [*videos.values], progress))


def _videos(frames: Dataset, progress: Progress) -> Dataset:
    """A dataset with a row for each video: the mean direction of its frames."""
    names = _video_names(frames)
    videos = Labels.from_texts(names[: len(frames)])
    groups, usable = videos.groups(), {*videos.values}
    means = mean_faces(frames, groups, progress)
    failed = dict(zip(names[len(frames) :], frames.skipped, strict=True))
    data = frames.subset(np.array([rows[0] for rows in groups]))
    return replace(
        data,
        embeddings=means,
        lengths=row_lengths(means),
        names=videos.values,
        # Folders that were taken for people have turned out to be videos.
        identities=data.identities if data.people < len(data) else None,
        skipped=tuple(
            replace(row, name=name) for name, row in failed.items() if name not in usable
        ),
        photo_folder=None,
        face_boxes=None,
    )
