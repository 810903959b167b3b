"""Encode and negate 100,000 × 512 at L = 4096 and k = 4. Fitting is not timed.

Antipode runs first and leaves its rotations in the folder, so that the templates must agree.
"""

from functools import partial

import numpy as np

from tests.benchmarks.job import Contender, Job, Run, in_blocks, normal_rows, normalise

COUNT, FITTED, COMPARED, BINS = 100_000, 2000, 100, 4
INPUT_SCALE = 2048


def checked(positives, negatives):
    """Negatives are random, so all that can be asked of them is never to collide."""
    assert negatives.max() < BINS
    assert (positives != negatives).all()
    return positives


def ours(folder, secure=False):
    from engine.data.dataset import assemble
    from engine.methods.encoder import fit_encoder
    from engine.methods.negation import negate, negate_securely
    from engine.methods.settings import EncoderSettings
    from engine.pairwise.packing import unpack

    rows, random = normal_rows(COUNT), np.random.default_rng(0)
    fitting = assemble("fit", rows[:FITTED])
    encoder = fit_encoder(fitting, EncoderSettings(), random, distinct_rows=True)
    np.save(folder / "rotations.npy", encoder.enlargement.directions.T)

    def work():
        positives = encoder.positives(rows)
        return positives, negate_securely(positives) if secure else negate(positives, random)

    last = slice(-COMPARED, None)
    return Run(work, lambda sides: checked(*(unpack(side.subset(last)) for side in sides)))


def enlargement(folder):
    rotations = np.load(folder / "rotations.npy")
    return lambda rows: np.rint(normalise(rows) * INPUT_SCALE) @ rotations


def scikit_learn(folder):
    from sklearn.preprocessing import KBinsDiscretizer, StandardScaler

    rows, enlarge = normal_rows(COUNT), enlargement(folder)
    scaler = StandardScaler(copy=False)
    cutter = KBinsDiscretizer(BINS, encode="ordinal", quantile_method="linear")
    cutter.fit(scaler.fit_transform(enlarge(rows[:FITTED])))

    def encode(block):
        # The discretiser works column by column.
        features = np.asfortranarray(scaler.transform(enlarge(rows[block])))
        positives = cutter.transform(features).astype(np.uint8)
        shifts = np.random.default_rng(block.start).integers(1, BINS, positives.T.shape, np.uint8)
        return positives, (positives + shifts.T) & (BINS - 1)

    def answer(parts):
        return checked(*(side[-COMPARED:] for side in parts[-1]))

    return Run(partial(in_blocks, encode, COUNT, 5000), answer)


def product_alone(folder):
    rows, rotations = normal_rows(COUNT), np.load(folder / "rotations.npy")
    return Run(partial(in_blocks, lambda block: len(rows[block] @ rotations), COUNT, 1000))


def jobs():
    return (
        Job(
            "encoding",
            "Encode and negate 100,000 × 512",
            (
                Contender("Antipode", ours),
                Contender("NumPy and scikit-learn", scikit_learn),
                Contender("Antipode, secure generator", partial(ours, secure=True), peer=False),
                Contender("NumPy product alone", product_alone, peer=False),
            ),
            must=4,
            stray_share=1e-4,  # standardising rounds, so a value on an edge can change sides
        ),
    )
