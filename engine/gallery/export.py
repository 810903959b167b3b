"""Names and negative templates, written out unencrypted for research."""

import csv
import io
from pathlib import Path
from typing import BinaryIO
from zipfile import ZipFile

import numpy as np

from engine.core.errors import InputError
from engine.core.files import replacing
from engine.core.progress import SILENT, Progress
from engine.core.workers import blocks
from engine.documents.text_export import inert
from engine.gallery.contents import People
from engine.gallery.gallery import Gallery
from engine.gallery.settings import EXPORT_FORMATS
from engine.pairwise.packing import unpack

_BLOCK_PEOPLE = 256


def require_export_format(path: Path) -> None:
    """Refuse a name that does not end in one of `EXPORT_FORMATS`."""
    if path.suffix.lower() not in EXPORT_FORMATS:
        raise InputError(f"Cannot export as {path.name}: end the name in .npz or .csv.")


def export_templates(gallery: Gallery, path: Path, progress: Progress = SILENT) -> int:
    """Write the file that the ending of `path` asks for, and return the number of people in it."""
    require_export_format(path)
    people = gallery.current(progress).people
    people = people.subset(np.array(people.alphabetical(), np.int64))
    with replacing(path, private=True) as stream:
        (_write_csv if path.suffix.lower() == ".csv" else _write_npz)(people, stream, progress)
    return len(people)


def _write_npz(people: People, stream: BinaryIO, progress: Progress) -> None:
    """Write block by block, since unpacked templates take several times the gallery's memory."""
    with ZipFile(stream, "w") as archive:
        with archive.open("identity.npy", "w", force_zip64=True) as member:
            np.save(member, np.array(people.names, np.str_))
        with archive.open("negatives.npy", "w", force_zip64=True) as member:
            shape = len(people), people.negatives.length
            header = {"descr": "|u1", "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(member, header)
            for part in blocks(len(people), _BLOCK_PEOPLE):
                progress.report(part.start / len(people))
                member.write(unpack(people.negatives.subset(part)).tobytes())


def _write_csv(people: People, stream: BinaryIO, progress: Progress) -> None:
    text = io.TextIOWrapper(stream, "utf-8-sig", newline="")
    writer = csv.writer(text)
    writer.writerow(["identity", *(f"p{place + 1}" for place in range(people.negatives.length))])
    for place, name in enumerate(people.names):
        progress.report(place / len(people))
        [bins] = unpack(people.negatives.subset(slice(place, place + 1))).tolist()
        writer.writerow([inert(name), *bins])
    text.detach()
