"""The options that say how a command's datasets are read."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from engine.datasets.dataset import Dataset
from engine.datasets.loading import load_dataset
from engine.datasets.source import Source
from engine.datasets.sources import expand_sources
from engine.progress import Progress


def add_data_options(parser: ArgumentParser, *others: str) -> None:
    """Add the reading options for DATA, and for `others` such as "fit": `--fit-labels`."""
    group = parser.add_argument_group("reading data")
    for prefix in ("", *(f"{other}-" for other in others)):
        group.add_argument(
            f"--{prefix}labels", type=Path, metavar="FILE", help="Identities or attributes."
        )


def read_data(path: Path, arguments: Namespace, progress: Progress, other: str = "") -> Dataset:
    """Load DATA, or the dataset that `add_data_options` was told of as `other`."""
    labels = getattr(arguments, f"{other}_labels" if other else "labels")
    return load_dataset(Source(path, labels), progress)


def read_optional_data(arguments: Namespace, progress: Progress, other: str) -> Dataset | None:
    """The dataset that the option `--other` names, if it was given."""
    path = getattr(arguments, other)
    return None if path is None else read_data(path, arguments, progress, other)


def read_many(paths: Sequence[Path], arguments: Namespace, progress: Progress) -> list[Dataset]:
    """Load DATA…, where a `features` folder stands for each of its files."""
    sources = [source for path in paths for source in expand_sources(path)]
    shares = progress.split(*[1.0] * len(sources))
    return [
        load_dataset(replace(source, labels=arguments.labels), share)
        for source, share in zip(sources, shares, strict=True)
    ]
