"""Every score of an evaluation, streamed to the files that bob and pyeer read."""

import re
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.core.files import replacing
from engine.core.frames import pl
from engine.core.memory import require_memory
from engine.core.progress import Progress
from engine.core.workers import blocks
from engine.data.labels import UNKNOWN
from engine.methods.registry import METHODS
from engine.metrics.scored_pairs import ScoredPairs
from engine.verification.experiment import Experiment
from engine.verification.protocols import Samples
from engine.verification.settings import score_files

_LINES_AT_ONCE = 1 << 17
_MEMORY_PER_LINE = 200
# Separators, the escape itself, and what would start a comment or a spreadsheet formula.
_UNSAFE = re.compile(r"""[\s\x00-\x1f\x7f,;"%]|^[#=+@]|^-(?!\d+$)""")
_CSV_HEADER = b"bio_ref_subject_id,bio_ref_template_id,probe_subject_id,probe_template_id,score\n"


def export_scores(experiment: Experiment, path: Path, kind: str, progress: Progress) -> list[Path]:
    """Write every score in one of `EXPORT_FORMATS`, and return the files: all of them or none."""
    files = score_files(path, experiment.settings.compared(experiment.setup.own), kind)
    require_memory(path.name, _MEMORY_PER_LINE * _LINES_AT_ONCE)
    write = _Writer(experiment.test.plan.samples, kind).write
    with ExitStack() as stack:
        for (method, paths), share in zip(
            files.items(), progress.split(*[1] * len(files)), strict=True
        ):
            streams = [stack.enter_context(replacing(one)) for one in paths]
            if kind == "bob-csv":
                streams[0].write(_CSV_HEADER)
            for pairs in _batches(experiment, method, share):
                write(pairs, streams)
    return [one for paths in files.values() for one in paths]


def _batches(experiment: Experiment, method: str, progress: Progress) -> Iterator[ScoredPairs]:
    making, writing = progress.split(1, 20)
    comparisons = experiment.test.comparisons(METHODS[method], making)
    for pairs in comparisons.batches(writing.named("Writing scores")):
        for part in blocks(len(pairs.scores), _LINES_AT_ONCE):
            progress.check()
            yield pairs.subset(part)


class _Writer:
    def __init__(self, samples: Samples, kind: str) -> None:
        self._kind, self._codes = kind, samples.people.codes
        rows = [samples.describe(row) for row in range(len(self._codes))]
        self._people = pl.Series([_escaped(row.identity or "") for row in rows])
        self._names = pl.Series([_escaped(row.name) for row in rows])

    def write(self, pairs: ScoredPairs, streams: list[BinaryIO]) -> None:
        parts: list[list[Array | pl.Series]]
        if self._kind == "pyeer":
            parts = [[pairs.scores[pairs.genuine]], [pairs.scores[~pairs.genuine]]]
        elif self._kind == "bob":
            parts = [[np.where(pairs.genuine, 1, -1), pairs.scores]]
        else:
            parts = [[*self._labels(pairs), pairs.scores]]
        for columns, stream in zip(parts, streams, strict=True):
            frame = pl.DataFrame({str(place): column for place, column in enumerate(columns)})
            separator = "," if self._kind == "bob-csv" else " "
            text = frame.write_csv(include_header=False, separator=separator, quote_style="never")
            stream.write(text.encode())

    def _labels(self, pairs: ScoredPairs) -> list[pl.Series]:
        claimed, real = self._codes[pairs.references], self._codes[pairs.probes]
        if UNKNOWN in claimed or UNKNOWN in real or ((claimed == real) != pairs.genuine).any():
            raise InputError(
                "This format tells genuine pairs by their identities, and the dataset's are "
                "missing or disagree with the pair list. Export two columns, or for pyeer."
            )
        reference = [self._people.gather(pairs.references)]
        if self._kind == "bob-csv":
            reference.append(self._names.gather(pairs.references))
        return [*reference, self._people.gather(pairs.probes), self._names.gather(pairs.probes)]


def _escaped(text: str) -> str:
    """Escape unsafe characters as in a web address, so that different names stay different."""
    return _UNSAFE.sub(lambda found: "".join(f"%{byte:02X}" for byte in found[0].encode()), text)
