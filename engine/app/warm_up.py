"""Tiny runs of the main jobs, so that their kernels are compiled before anyone waits for them."""

from importlib import import_module

import numpy as np

from engine.app.analyses import CURATION, EVALUATION, TRADEOFF
from engine.capacity.curation_settings import CurationSettings
from engine.core.progress import SILENT, Progress
from engine.data.dataset import Dataset
from engine.data.sample import POPULATION, SAMPLES, sample_dataset
from engine.gallery.same_faces import earlier_owners
from engine.gallery.scoring import scorer_for
from engine.methods.encoder import fit_encoder
from engine.methods.negation import negate
from engine.methods.pe_miu import BlockShuffle
from engine.methods.registry import GALLERY_SCORES
from engine.methods.settings import EncoderSettings
from engine.pairwise.matches import distinct_steps, match_graph
from engine.pairwise.packing import pack
from engine.pairwise.ranking import top_matches
from engine.pairwise.tiles import score_matrix, score_pairs
from engine.verification.settings import EvaluationSettings

_SHORT = EncoderSettings(length=256)
_FEW_ROWS = 80
_CROWDED = 0.2  # a cosine at which many of the sample's faces match


def warm_encoding(progress: Progress) -> None:
    """Fit an encoder, make positive and negative templates, and look for second names."""
    data, random = sample_dataset(POPULATION), np.random.default_rng(0)
    encoder = fit_encoder(data, _SHORT, random, progress)
    positives = encoder.positives(_few_rows().embeddings, progress)
    earlier_owners(negate(positives, random, progress), positives, 1.0, progress)


def warm_scoring(progress: Progress = SILENT, *, backwards: bool = False) -> None:
    """Run the scoring kernels. A second process goes `backwards`, to meet the first halfway."""
    data, random = _few_rows(), np.random.default_rng(0)
    encoder = fit_encoder(data, _SHORT, random, progress)
    bins = random.integers(encoder.bins, size=(len(data), encoder.length), dtype=np.uint8)
    templates = pack(bins, encoder.bins)
    for method in reversed(GALLERY_SCORES) if backwards else GALLERY_SCORES:
        scorer = scorer_for(encoder, method, templates, data.embeddings, progress)
        score_matrix(scorer, progress)
        score_pairs(scorer, np.arange(2), np.arange(2), progress)
        top_matches(scorer, 1, progress)


def warm_evaluation(progress: Progress) -> None:
    """Run a whole evaluation, with groups."""
    settings = EvaluationSettings.from_values(_SHORT.values() | {"by": "gender"})
    EVALUATION.job(_few_rows(), settings=settings, progress=progress)


def warm_privacy(progress: Progress) -> None:
    """Import the attacks, which bring scikit-learn, and match PE-MIU's blocks."""
    TRADEOFF.load()
    unit = _few_rows().unit[:2]
    score_matrix(BlockShuffle.for_dimension(unit.shape[1], 16).scorer(unit, unit), progress)


def warm_capacity(progress: Progress) -> None:
    """Draw the generators' samples, count distinct faces, and curate a set."""
    for name in SAMPLES:
        sample_dataset(name)
    data = _few_rows()
    distinct_steps(match_graph(data.unit, _CROWDED, progress), np.arange(len(data)))
    settings = CurationSettings.from_values({"thresholds": (_CROWDED,), "unconditional": True})
    CURATION.job(data, settings=settings, progress=progress)


def fill_cache() -> None:
    """Compile the scoring kernels and list the fonts, in a process beside the window's."""
    warm_scoring(backwards=True)
    import_module("matplotlib.font_manager")


def _few_rows() -> Dataset:
    return sample_dataset(POPULATION).subset(np.arange(_FEW_ROWS))
