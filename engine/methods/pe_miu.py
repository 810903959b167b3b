"""PE-MIU: cut the embedding into blocks, and shuffle them anew for every template."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from engine.core import citations
from engine.core.arrays import Floats
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.settings import Settings, setting
from engine.documents import palette
from engine.methods.method import MAX_SLOW_PROBES, FittedScheme, Scheme, TradeoffList

if TYPE_CHECKING:
    from engine.methods.block_matching import BlockScorer

_MAX_BLOCKS = 64


@dataclass(frozen=True)
class BlockSettings(Settings):
    block_size: int = setting(
        16,
        "PE-MIU block size",
        "The number of features in each of the blocks that PE-MIU shuffles.",
        low=2,
        high=4096,
        advanced=True,
    )


@dataclass(frozen=True)
class BlockShuffle(FittedScheme):
    """Shuffles `count` blocks of `size` features. Zeros fill up the last block."""

    count: int
    size: int

    @classmethod
    def for_dimension(cls, dimension: int, size: int) -> BlockShuffle:
        count = -(-dimension // size)
        if not 2 <= count <= _MAX_BLOCKS:
            raise InputError(
                f"PE-MIU takes 2 to {_MAX_BLOCKS} blocks, and {dimension} features in blocks of "
                f"{size} make {count}. Choose a {'smaller' if count < 2 else 'larger'} block size.",
                "block_size",
            )
        return cls(count, size)

    def cut(self, rows: Floats) -> Floats:
        """The rows as n × blocks × features, in the order given."""
        padded = np.pad(rows, ((0, 0), (0, self.count * self.size - rows.shape[1])))
        return np.ascontiguousarray(padded.reshape(len(rows), self.count, self.size), np.float32)

    def protect(self, unit: Floats, random: np.random.Generator) -> Floats:
        orders = random.random((len(unit), self.count)).argsort(axis=1)
        shuffled = np.take_along_axis(self.cut(unit), orders[:, :, None], axis=1)
        return shuffled.reshape(len(unit), self.count * self.size)

    def scorer(self, references: Floats, probes: Floats) -> BlockScorer:
        from engine.methods.block_matching import BlockScorer

        return BlockScorer(self.cut(references), self.cut(probes))

    def recover(self, templates: Floats, known: Floats, progress: Progress) -> Floats:
        from engine.methods.block_matching import reorder

        return reorder(self.cut(templates), self.cut(known), progress)[:, : known.shape[1]]


PE_MIU = Scheme(
    name="pe-miu",
    title="PE-MIU",
    colour=palette.BLUE,
    citation=citations.PE_MIU,
    fit=lambda data, settings, random, progress: BlockShuffle.for_dimension(
        data.dimension, settings.block_size
    ),
    settings=BlockSettings,
    details=lambda settings: f"blocks of {settings.block_size}",
    varied=(TradeoffList("block_size", "block_sizes", "PE-MIU block sizes", (16, 32)),),
    audit_note="For PE-MIU, the informed tests first put the blocks back in order with the help of "
    f"known faces, and the score-based test uses at most {MAX_SLOW_PROBES:,} probes.",
    effort=4,
    slow=True,
)
