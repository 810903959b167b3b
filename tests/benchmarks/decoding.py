"""Rebuild LFW's embeddings from one negative each, at L = 4096 and k = 4.

Antipode runs first and leaves the templates and the encoder's arrays in the folder. Answers are
each result's cosine to the true embedding.
"""

import numpy as np

from tests.benchmarks.job import REAL_DATA, Contender, Job, Run, in_blocks, normalise

FIT, TEST = REAL_DATA / "lfw-fit.npz", REAL_DATA / "lfw-test.npz"
ROUNDS = 7  # the fewest with which it recovers as much as Antipode on average


def recovery(rebuilt):
    return np.vecdot(normalise(rebuilt), normalise(np.load(TEST)["embeddings"]))


def ours(folder):
    from engine.data.dataset import assemble
    from engine.methods.decoding import Decoder
    from engine.methods.encoder import fit_encoder
    from engine.methods.enlargement import INPUT_SCALE
    from engine.methods.negation import negate
    from engine.methods.settings import EncoderSettings
    from engine.pairwise.packing import unpack

    fit, random = np.load(FIT), np.random.default_rng(0)
    fitting = assemble("fit", fit["embeddings"], identities=fit["identity"].tolist())
    encoder = fit_encoder(fitting, EncoderSettings(), random)
    negatives = negate(encoder.positives(np.load(TEST)["embeddings"]), random)
    np.savez(
        folder / "encoder.npz",
        negatives=unpack(negatives),
        rotations=INPUT_SCALE * encoder.enlargement.directions.T / encoder.binning.spread,
        edges=encoder.binning.edges / encoder.binning.spread,
    )
    return Run(lambda: Decoder(encoder).decode([negatives]), recovery)


def plain_numpy(folder):
    from scipy.special import ndtr

    negatives, rotations, edges = np.load(folder / "encoder.npz").values()
    known, length = normalise(np.load(FIT)["embeddings"]), negatives.shape[1]
    mean = known.mean(axis=0)
    spreads, axes = np.linalg.eigh(np.cov(known.T))
    root = (axes * np.sqrt(spreads.clip(0))).T
    variances, turn = np.linalg.eigh(root @ rotations @ rotations.T @ root.T)
    variances, root = np.float32(variances.clip(0)), np.float32(turn.T @ root)
    features = np.float32(root @ rotations)
    edges = np.pad(np.float32(edges - mean @ rotations), [(1, 1), (0, 0)], constant_values=1e6)
    edges[0] *= -1

    def density(values):
        return np.exp(-values * values / 2) / np.float32(np.sqrt(2 * np.pi))

    def decode(block):
        low, high = (np.take_along_axis(edges, negatives[block] + up, 0) for up in (0, 1))
        p, v = np.zeros_like(low), np.full((len(low), 1), variances.sum() / length)
        for _ in range(ROUNDS):
            a, b = (low - p) / np.sqrt(v), (high - p) / np.sqrt(v)
            g = (density(b) - density(a)) / (np.sqrt(v) * (1 / 0.999 - ndtr(b) + ndtr(a)))
            h = np.minimum(np.mean(g * g, axis=1, keepdims=True), 0.9 / v)
            gain, r = h / (1 - v * h), p + g / h
            u = gain * (r @ features.T) / (1 + gain * variances)
            w = np.sum(variances / (1 + gain * variances), axis=1, keepdims=True) / length
            v = 1 / (1 / w - gain)
            p = v * (u @ features / w - gain * r)
        return mean + u @ root

    return Run(lambda: np.concatenate(in_blocks(decode, len(negatives), 64)), recovery)


def jobs():
    contenders = Contender("Antipode", ours), Contender("Plain NumPy and SciPy", plain_numpy)
    title = "Decode 5,334 negatives of LFW"
    agreement = {"tolerance": 1e-3, "stray_share": 0.02}  # the two stop at different rounds
    return (Job("decoding", title, contenders, must=4, aim=8, needs=TEST, **agreement),)
