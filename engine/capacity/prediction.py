"""Labelling generated faces with an attribute, by a logistic regression on labelled real ones.

Each predicted group has "model-labelled" in its name, so the mark goes wherever the group does.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.capacity.results import PartMeasurement
from engine.capacity.settings import CapacitySettings
from engine.core.arrays import Doubles, Floats, Integers
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.wording import counted, percent
from engine.core.workers import blocks
from engine.data.attributes import attribute_groups
from engine.data.dataset import Dataset
from engine.data.duplicates import find_originals, is_repeat
from engine.data.labels import UNKNOWN, Labels
from engine.data.splits import (
    people_of,
    row_weights,
    shuffled_by_person,
    stratified_group_folds,
    stream,
)

MARK = "model-labelled"
MIN_PEOPLE = 10  # of a group that is learnt
FOLDS = 5
_FIELD = "predict_from"
_MAX_GROUPS = 20
_MAX_PHOTOS, _MAX_PHOTOS_EACH = 20_000, 10
_MIN_SKILL = 0.1  # of the way from chance to no error
_TELLING_OVERLAP = 0.1
_MIN_OVERLAP = 0.35  # of the labelled set's own
_BLOCK_ROWS = 8_192
_Model = Callable[[Floats], Integers]


@dataclass(frozen=True, eq=False)
class Prediction(PartMeasurement):
    """How well the model that labelled the groups does on people whom it has not seen."""

    attribute: str
    source: str  # the title of the labelled set
    people: int
    groups: tuple[str, ...]
    confusion: Integers  # held-out photos, by true group and predicted group
    left_out: tuple[str, ...]  # groups with too few people to learn
    agreement: tuple[tuple[str, float], ...] = ()  # with the labels that a set had of its own

    @property
    def accuracy(self) -> float:
        return float(self.confusion.trace() / self.confusion.sum())

    @property
    def recalls(self) -> Doubles:
        return np.asarray(self.confusion.diagonal() / self.confusion.sum(axis=1))

    @property
    def balanced_accuracy(self) -> float:
        """The mean over the groups, for which guessing gives `chance`."""
        return float(self.recalls.mean())

    @property
    def chance(self) -> float:
        return 1 / len(self.groups)


def marked(name: str) -> str:
    """The name of a predicted group, as it shows everywhere."""
    return f"{name} ({MARK})"


class Labeller:
    """A model of the attribute `settings.by`, trained on `labelled` and tried on held-out people.

    Raises InputError if it does little better than guessing.
    """

    def __init__(self, labelled: Dataset, settings: CapacitySettings, progress: Progress) -> None:
        if settings.by is None:
            raise InputError(
                "Say which attribute to predict: the one to group or balance by.", _FIELD
            )
        self._labelled, self._settings, self._progress = labelled, settings, progress
        name, random = settings.by.strip().lower(), stream(settings.seed, "prediction")
        groups = attribute_groups(labelled, name, settings.band_width, _FIELD)
        rows, sizes = _examples(labelled, groups, name, random, progress)
        learnt, people, faces = groups.subset(rows), people_of(labelled)[rows], labelled.unit[rows]
        folds = stratified_group_folds(people, learnt.codes, FOLDS, random)
        confusion = np.zeros((len(learnt.values),) * 2, np.int64)
        for fold in range(FOLDS):
            progress.report(fold / FOLDS)
            held = folds == fold
            model = _fit(faces[~held], learnt.codes[~held], people[~held])
            np.add.at(confusion, (learnt.codes[held], model(faces[held])), 1)
        left_out = tuple(one for one in groups.values if one not in learnt.values)
        self._found = Prediction(
            name, labelled.title, len(np.unique(people)), learnt.values, confusion, left_out
        )
        _require_skill(self._found, sizes)
        self._model = _fit(faces, learnt.codes, people)
        self._axes = _main_axes(faces[folds % 2 == 0])
        self._own_overlap = self._overlap(faces[folds % 2 == 1])

    def label(self, dataset: Dataset) -> Dataset:
        """The dataset with the predicted attribute, in place of its own if it has one.

        Raises InputError if it comes from another extractor.
        """
        labels = Labels(self._predict(dataset), tuple(map(marked, self._found.groups)))
        predicted = {self._found.attribute: labels.subset(np.arange(len(dataset)))}
        return replace(dataset, attributes={**dataset.attributes, **predicted})

    def accuracy(self, data: Sequence[Dataset]) -> Prediction:
        """The held-out accuracy, and the agreement with those of `data` that have labels."""
        shares = ((one.title, self._agreement(one)) for one in data)
        return replace(self._found, agreement=tuple(one for one in shares if one[1] >= 0))

    def _predict(self, dataset: Dataset) -> Integers:
        self._require_same_extractor(dataset)
        codes = np.full(len(dataset), UNKNOWN, np.int32)
        for rows in blocks(len(dataset), _BLOCK_ROWS):
            self._progress.check()
            codes[rows] = self._model(dataset.unit[rows])
        return codes

    def _require_same_extractor(self, dataset: Dataset) -> None:
        """Refuse faces that avoid the labelled ones' main directions, as another model's would.

        Files seldom say which extractor made them, and many extractors share a dimension.
        """
        dataset.require_rows(1, "predicting groups", _FIELD)
        dataset.require_comparable(self._labelled, _FIELD)
        if dataset.extractor and self._labelled.extractor:
            return
        found = self._overlap(dataset.unit[:: 1 + len(dataset) // _BLOCK_ROWS])
        if self._own_overlap > _TELLING_OVERLAP and found < _MIN_OVERLAP * self._own_overlap:
            raise InputError(
                f"The features of {dataset.title} vary in other directions than those of "
                f"{self._labelled.title}, so the two seem to come from different extractors. "
                "Embed both with the same one.",
                _FIELD,
            )

    def _overlap(self, faces: Floats) -> float:
        """The share of the faces' squared length on the main axes, above that on random axes."""
        share = float(np.square(faces @ self._axes.T).sum(axis=1).mean())
        return share - len(self._axes) / self._labelled.dimension

    def _agreement(self, dataset: Dataset) -> float:
        """The share of its own labels that the model repeats; NaN without such labels."""
        if self._found.attribute not in dataset.attributes:
            return math.nan
        own = attribute_groups(dataset, self._found.attribute, self._settings.band_width)
        places = {value.casefold(): code for code, value in enumerate(self._found.groups)}
        codes = np.array([*(places.get(one.casefold(), UNKNOWN) for one in own.values), UNKNOWN])
        known = codes[own.codes] != UNKNOWN
        if 2 * known.sum() <= own.known.sum():
            return math.nan
        return float(np.mean((codes[own.codes] == self._predict(dataset))[known]))


def _examples(
    labelled: Dataset, groups: Labels, name: str, random: np.random.Generator, progress: Progress
) -> tuple[Integers, Integers]:
    """The rows to learn from, and the number of people in each of their groups."""
    people = people_of(labelled)
    usable = np.flatnonzero(groups.known & ~is_repeat(find_originals(labelled, progress)))
    shuffled, ranks = shuffled_by_person(usable, people, random)
    first = ranks[ranks < _MAX_PHOTOS_EACH][:_MAX_PHOTOS] == 0
    rows = shuffled[ranks < _MAX_PHOTOS_EACH][:_MAX_PHOTOS]
    sizes = np.bincount(groups.codes[rows[first]], minlength=len(groups.values))
    large = np.flatnonzero(sizes >= MIN_PEOPLE)
    if not 2 <= len(large) <= _MAX_GROUPS:
        raise InputError(
            f"“{name}” in {labelled.title} has {counted(len(large), 'group')} of {MIN_PEOPLE} "
            f"people or more, and predicting it takes 2 to {_MAX_GROUPS}. Use more labelled "
            "people, wider bands or another attribute.",
            _FIELD,
        )
    return rows[np.isin(groups.codes[rows], large)], sizes[large]


def _main_axes(faces: Floats) -> Floats:
    count = max(1, min(faces.shape[1] // 4, len(faces) // 2))
    return np.linalg.svd(faces[:_BLOCK_ROWS], full_matrices=False)[2][:count]


def _fit(faces: Floats, groups: Integers, people: Integers) -> _Model:
    """A model in which every group weighs the same: a generator need not share the set's mix."""
    from sklearn.linear_model import LogisticRegression  # slow to import

    centre = faces.mean(axis=0)
    scale = float(np.linalg.norm(faces - centre)) / math.sqrt(len(faces)) or 1.0
    weights = row_weights(people)
    weights *= weights.sum() / len(np.unique(groups)) / np.bincount(groups, weights)[groups]
    model = LogisticRegression(max_iter=1_000).fit((faces - centre) / scale, groups, weights)
    return lambda unit: np.asarray(model.predict((unit - centre) / scale), np.int32)


def _require_skill(found: Prediction, sizes: Integers) -> None:
    chance = found.chance
    error = chance * math.sqrt(chance * (1 - chance) * float(np.sum(1 / sizes)))
    if found.balanced_accuracy - chance < max(_MIN_SKILL * (1 - chance), 3 * error):
        raise InputError(
            f"A model trained on {found.source} gets “{found.attribute}” right for "
            f"{percent(found.balanced_accuracy)} of held-out photos, and guessing gets "
            f"{percent(chance)}. Its labels would say nothing. Use more labelled people or "
            "another attribute.",
            _FIELD,
        )
