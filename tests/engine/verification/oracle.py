"""Error rates by their definitions, with no thought for speed, and data to try them on."""

from fractions import Fraction

import numpy as np

from engine.data.dataset import assemble
from engine.metrics.curve import ErrorCurve
from engine.metrics.rates import rates_from_curve


def rates_from_scores(genuine, impostor, *options, **named):
    """Antipode's own rates of scores that are held whole."""
    return rates_from_curve(ErrorCurve.from_scores(genuine, impostor), *options, **named)


def errors(genuine, impostor, threshold):
    """False matches and false non-matches."""
    return int(np.sum(np.asarray(impostor) >= threshold)), int(
        np.sum(np.asarray(genuine) < threshold)
    )


def every_point(genuine, impostor):
    """FMR and FNMR at each threshold, from the lowest up."""
    for threshold in [*sorted({*genuine, *impostor}), np.inf]:
        matches, misses = errors(genuine, impostor, threshold)
        yield Fraction(matches, len(impostor)), Fraction(misses, len(genuine))


def eer(genuine, impostor):
    if not (len(genuine) and len(impostor)):
        return None
    points = list(every_point(genuine, impostor))[::-1]
    return float(sum(min(points, key=lambda point: abs(point[0] - point[1]))) / 2)


def fnmr_at(genuine, impostor, target):
    target = Fraction(str(target))
    if len(impostor) * target < 3:
        return None
    return float(next(fnmr for fmr, fnmr in every_point(genuine, impostor) if fmr <= target))


def cosines(references, probes):
    first, second = (rows / np.linalg.norm(rows, axis=1)[:, None] for rows in (references, probes))
    return first.astype(float) @ second.astype(float).T


def all_pair_scores(data):
    """The genuine and the impostor cosines of a dataset."""
    rows, columns = np.triu_indices(len(data), 1)
    scores = cosines(data.embeddings, data.embeddings)[rows, columns]
    same = data.identities.codes[rows] == data.identities.codes[columns]
    return scores[same], scores[~same]


def faces(people, photos=3, seed=0, blur=0.7):
    """A small dataset. Person 7 has the same face and name whatever the seed."""
    people = range(people) if isinstance(people, int) else people
    shown = np.repeat(people, photos)
    centres = np.array([np.random.default_rng(person).standard_normal(32) for person in shown])
    noise = np.random.default_rng([seed, 1]).standard_normal(centres.shape)
    return assemble(
        f"faces {seed}",
        centres + blur * noise,
        identities=[f"P{person}" for person in shown],
        names=[
            f"P{person}/P{person}_{row % photos + 1:04}.jpg" for row, person in enumerate(shown)
        ],
        attributes={
            "side": [("left", "right")[person % 2] for person in shown],
            "age": [str(20 + person % 30) for person in shown],
        },
    )
