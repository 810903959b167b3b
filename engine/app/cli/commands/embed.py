"""`antipode embed`: turn photos into a file of embeddings, so that they are read only once."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from engine.app.cli.command import Outcome, require_writable, set_runner
from engine.app.cli.data_options import add_data_options, read_data
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.labels import Labels
from engine.data.saving import save_dataset
from engine.readers.files import holds_photos
from engine.readers.photos.report import present_embedding, summarise_embedding


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("photos", type=Path, metavar="FOLDER", help="A folder of photos, or one.")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="FILE.npz", help="Where to save the embeddings."
    )
    add_data_options(parser)
    set_runner(parser, _run)


def _run(arguments: Namespace, progress: Progress) -> Outcome:
    photos, out = arguments.photos, arguments.out
    if out.suffix.lower() != ".npz":
        raise InputError(f"Embeddings are saved as .npz. Write --out {out.stem}.npz.")
    require_writable(out, arguments)
    if photos.exists() and not holds_photos(photos):
        raise InputError(f"{photos} holds no photos. Choose a photo, or a folder of them.")
    dataset = read_data(photos, arguments, progress)
    if not len(dataset):
        first = dataset.skipped[0]
        raise InputError(
            f"No photo could be used, so nothing was saved. {first.name}: {first.reason}."
        )
    # Scripts can count on the array `identity`, which is blank for a flat folder.
    identities = dataset.identities or Labels.from_texts([None] * len(dataset))
    save_dataset(replace(dataset, identities=identities), out)
    return Outcome(summarise_embedding(dataset), present_embedding(dataset, out), {"data": dataset})
