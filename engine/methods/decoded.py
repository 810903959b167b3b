"""The decoded score: the cosine between a probe and the embedding rebuilt from a negative."""

from weakref import WeakKeyDictionary

import numpy as np

from engine.core.arrays import Floats
from engine.core.progress import Progress
from engine.core.workers import blocks, run_all, run_detached
from engine.methods.decoding import Decoder
from engine.methods.encoder import Encoder
from engine.methods.method import directions
from engine.pairwise.packing import PackedTemplates
from engine.pairwise.scorers import CosineScorer

# An open gallery makes a scorer for every probe. Only the decoder is kept, never what it rebuilt.
_decoders: WeakKeyDictionary[Encoder, Decoder] = WeakKeyDictionary()


def decoded_scorer(
    encoder: Encoder, negatives: PackedTemplates, probes: Floats, progress: Progress
) -> CosineScorer:
    """Decode all of `negatives`, and compare them with m × d probe embeddings."""
    if encoder not in _decoders:
        _decoders[encoder] = run_detached(lambda: Decoder(encoder), progress)
    decoding, preparing = progress.split(50 * len(negatives), len(probes))
    references = _decoders[encoder].decode([negatives], decoding.named("Decoding templates"))
    return compare_decoded(encoder, references, probes, preparing)


def compare_decoded(
    encoder: Encoder, references: Floats, probes: Floats, progress: Progress
) -> CosineScorer:
    """Compare the decoder's estimates with m × d probe embeddings.

    Both sides are taken from the encoder's centre. Where it knows how one person's photos vary,
    those directions count less.
    """
    within = encoder.crowd and encoder.crowd.within
    compared = np.empty(probes.shape, np.float32)

    def placed(rows: Floats) -> Floats:
        rows = rows - encoder.centre
        return within.whiten(rows) if within else rows

    def prepare(part: slice) -> None:
        compared[part] = placed(encoder.prepared(probes[part]))

    run_all(prepare, blocks(len(probes), 512), progress)
    return CosineScorer(directions(placed(references)), directions(compared))
