"""Enlargement by the hidden layers of a classifier that learns to tell the fitting people apart."""

import numpy as np
from sklearn.neural_network import MLPClassifier

from engine.core.arrays import Floats, Integers
from engine.core.progress import Progress
from engine.core.workers import blocks, run_detached
from engine.data.labels import Labels
from engine.methods.enlargement import (
    ACTIVATION_SCALE,
    INPUT_SCALE,
    Enlargement,
    HiddenLayer,
    rounded_directions,
)

_HIDDEN_UNITS = (256, 512)
_MAX_PEOPLE = 1000
_MAX_ROWS_EACH = 5
_EPOCHS = 8
_BATCH_ROWS = 256
_LEARNING_RATE = 1e-3


def train_network(
    unit: Floats, identities: Labels, length: int, random: np.random.Generator, progress: Progress
) -> Enlargement:
    """The trained network without its output layer, which is the part that knows the people."""
    rows = _training_rows(identities, random)
    people = identities.codes[rows]
    # Unit rows have tiny entries; the usual initial weights expect a variance of one.
    spread = np.float32(np.sqrt(unit.shape[1]))
    classifier = MLPClassifier(
        (*_HIDDEN_UNITS, length),
        activation="tanh",
        learning_rate_init=_LEARNING_RATE,
        batch_size=_BATCH_ROWS,
        shuffle=False,
        random_state=int(random.integers(2**31)),
    )
    run_detached(
        lambda: _train(classifier, unit[rows] * spread, people, random, progress), progress
    )
    (first, second, last, _), biases = classifier.coefs_, classifier.intercepts_
    hidden = (
        HiddenLayer.rounded(first.T * spread, biases[0], INPUT_SCALE),
        HiddenLayer.rounded(second.T, biases[1], ACTIVATION_SCALE),
    )
    # The last layer's bias and tanh keep the order of values, and quantile bins see only that.
    return Enlargement(rounded_directions(last.T), hidden)


def _training_rows(identities: Labels, random: np.random.Generator) -> Integers:
    """A few rows of each of the people who have the most, which bounds time and memory."""
    groups = identities.groups()
    shuffled = [groups[person] for person in random.permutation(len(groups))]
    chosen = sorted(shuffled, key=len, reverse=True)[:_MAX_PEOPLE]
    return np.concatenate([random.permutation(rows)[:_MAX_ROWS_EACH] for rows in chosen])


def _train(
    classifier: MLPClassifier,
    inputs: Floats,
    people: Integers,
    random: np.random.Generator,
    progress: Progress,
) -> None:
    orders = [random.permutation(len(inputs)) for _ in range(_EPOCHS)]
    batches = [order[part] for order in orders for part in blocks(len(inputs), _BATCH_ROWS)]
    classes = np.unique(people)
    for done, batch in enumerate(batches):
        progress.report(done / len(batches))
        classifier.batch_size = len(batch)
        classifier.partial_fit(inputs[batch], people[batch], classes=classes)
