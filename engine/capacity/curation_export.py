"""Taking a curated set away: the list of reasons, the embeddings, or copies of the photos."""

import filecmp
import itertools
import os
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np

from engine.capacity.curation import Curation, Reason
from engine.core.arrays import Integers
from engine.core.errors import InputError, cause_of
from engine.core.files import replacing
from engine.core.paths import portable_name
from engine.core.progress import Progress
from engine.core.wording import counted, listed
from engine.data.dataset import Dataset
from engine.data.saving import save_dataset
from engine.documents.document import Column, Table
from engine.documents.text_export import table_csv

_MAX_FOLDER_NAME = 60  # characters, of up to four bytes each


def input_reasons(curation: Curation) -> tuple[Integers, list[str], list[str]]:
    """For each row of the input, failures to acquire too: its place from 0, name and reason."""
    data = curation.data
    places = np.append(data.input_rows, [one.row for one in data.skipped]).astype(np.int64)
    names = [*(data.names or [""] * len(data)), *(one.name or "" for one in data.skipped)]
    texts = [reason.text for reason in Reason]
    reasons = [*curation.reasons.tolist(), *[Reason.FAILURE] * len(data.skipped)]
    order = np.argsort(places, kind="stable").tolist()
    return places[order], [names[row] for row in order], [texts[reasons[row]] for row in order]


def require_suffix(path: Path, suffix: str) -> None:
    """Refuse a name that promises another format than the one written."""
    if path.suffix.lower() != suffix:
        raise InputError(f"This is saved as {suffix}, so {path} cannot hold it.")


def save_list(curation: Curation, path: Path) -> None:
    """Write a CSV line for each row of the input: `row` from 1, `name`, `kept` and `reason`."""
    require_suffix(path, ".csv")
    places, names, reasons = input_reasons(curation)
    columns = (
        Column("row", (places + 1).tolist(), "count"),
        Column("name", [*names]),
        Column("kept", [int(not reason) for reason in reasons], "count"),
        Column("reason", [*reasons]),
    )
    text = table_csv(Table("", columns))
    with replacing(path) as stream:
        # Spreadsheets need a byte-order mark for accents, but scripts take it for part of "row".
        stream.write(text.encode("ascii" if text.isascii() else "utf-8-sig"))


def save_embeddings(curation: Curation, path: Path) -> None:
    """Write the kept rows with their names and labels, as a dataset."""
    require_suffix(path, ".npz")
    if not len(curation.kept):
        raise InputError("No face was kept, so there are no embeddings to save.")
    save_dataset(curation.data, path, curation.kept)


@dataclass(frozen=True)
class Copies:
    """What became of the kept photos."""

    folder: Path
    copied: int  # also those that an earlier run had copied
    renamed: int  # of those, because another file had the name
    missing: tuple[str, ...]  # that could not be read
    others: int  # files that the folder holds besides

    @property
    def whole(self) -> bool:
        """Whether the folder now holds the curated set and nothing else."""
        return not (self.missing or self.others)

    def __str__(self) -> str:
        text = f"Copied {counted(self.copied, 'photo')} to {self.folder}."
        if self.renamed:
            text += f" {self.renamed:,} got a number, since the name was taken."
        if self.missing:
            text += (
                f" Could not read {counted(len(self.missing), 'photo')}: {listed(self.missing, 3)}."
            )
        if self.others:
            text += f" The folder also holds {counted(self.others, 'other file')}, not curated."
        return text


def require_copyable(data: Dataset, folder: Path) -> None:
    """Refuse before the work what `copy_photos` would refuse after it."""
    if data.photo_folder is None or not data.names:
        raise InputError(
            f"{data.title} has no photos to copy. Open the folder of photos, or embeddings that "
            "Antipode made from it."
        )
    if not data.photo_folder.is_dir():
        raise InputError(f"The photos of {data.title} are no longer in {data.photo_folder}.")
    if folder.resolve().is_relative_to(data.photo_folder.resolve()):
        raise InputError(
            f"{folder} lies among the original photos, where copies would be read as more of "
            f"them. Choose a folder outside {data.photo_folder}."
        )
    if not folder.is_dir() and (os.path.lexists(folder) or not folder.absolute().parent.is_dir()):
        cause = "it is not a folder" if os.path.lexists(folder) else "its parent does not exist"
        raise InputError(f"Cannot copy photos to {folder}: {cause}.")


def copy_photos(curation: Curation, folder: Path, progress: Progress) -> Copies:
    """Copy the kept photos into `folder`, in their sub-folders. No file is replaced or removed."""
    data, kept = curation.data, curation.kept.tolist()
    require_copyable(data, folder)
    people = _folder_names(data.identities.values if data.identities else ())
    copies: set[Path] = set()
    missing, renamed = [], 0
    try:
        folder.mkdir(exist_ok=True)
        for done, row in enumerate(kept):
            progress.report(done / len(kept))
            source, wanted = Path(data.photo(row) or ""), folder / _place(data, row, people)
            if source.is_file() and os.access(source, os.R_OK):
                copies.add(copy := _copy(source, wanted, copies))
                renamed += copy != wanted
            else:
                missing.append(data.row_name(row))
    except OSError as error:
        raise InputError(
            f"Cannot copy photos to {folder}: {cause_of(error)}. {len(copies):,} of "
            f"{len(kept):,} are there; copying again adds the rest."
        ) from error
    present = sum(not name.startswith(".") for *_, names in os.walk(folder) for name in names)
    return Copies(folder, len(copies), renamed, tuple(missing), max(0, present - len(copies)))


def _folder_names(people: Iterable[str]) -> dict[str, str]:
    """A folder for each person alone, also on Windows, where Ann and ann would share one."""
    folders, taken = {}, set[str]()
    for person in people:
        name = portable_name(person[:_MAX_FOLDER_NAME])
        folder, number = name, 1
        while folder.casefold() in taken:
            number += 1
            folder = f"{name} ({number})"
        folders[person] = folder
        taken.add(folder.casefold())
    return folders


def _place(data: Dataset, row: int, people: Mapping[str, str]) -> Path:
    """Where a photo goes: as in its own folder, or in its person's if it lay in none.

    Names come from a file, so one that leads out of the folder keeps only its last part.
    """
    name = PurePosixPath(data.row_name(row).replace("\\", "/"))
    inside = not name.is_absolute() and ".." not in name.parts and not Path(name).drive
    folders = name.parts[:-1] if inside else ()
    if not folders and (person := data.identities.text(row) if data.identities else None):
        folders = (people[person],)
    return Path(*folders, name.name)


def _copy(source: Path, wanted: Path, taken: set[Path]) -> Path:
    """Copy to `wanted` or, if another file is there, to the first free name with a number."""
    wanted.parent.mkdir(parents=True, exist_ok=True)
    numbered = (wanted.with_stem(f"{wanted.stem} ({number})") for number in itertools.count(2))
    target = wanted
    while True:
        try:
            # Unlike a rename, exclusive creation cannot replace what appears meanwhile.
            copy = target.open("xb")
        except FileExistsError:
            if target not in taken and target.is_file() and filecmp.cmp(source, target, False):
                return target
            target = next(numbered)
            continue
        try:
            with copy, source.open("rb") as original:
                shutil.copyfileobj(original, copy)
        except BaseException:
            target.unlink()
            raise
        return target
