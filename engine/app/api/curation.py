"""Curating from Python: a result that also says which rows to keep, and exports them."""

import warnings
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from engine.app.analyses import CURATION, Input, Request
from engine.app.api.arguments import Data, PathLike, as_optional_dataset, as_path, as_settings
from engine.app.api.result import Result
from engine.capacity.curation_settings import CurationSettings
from engine.core.arrays import Mask
from engine.core.deferred import deferred
from engine.core.progress import SILENT
from engine.core.workers import as_guest

if TYPE_CHECKING:
    from engine.capacity.curation import Curation

_EXPORT = "engine.capacity.curation_export"  # brings numba, which loads slowly


class CuratedSet(Result):
    """A `Result` with the verdict on each row of the input, failures to acquire included.

    Attributes:
        kept: Whether each row is kept, shape (n,), so that `embeddings[result.kept]` is the set.
        reasons: Why each row is left out, or "" if it is kept.
    """

    def __init__(self, curation: "Curation", inputs: Mapping[str, Input]) -> None:
        words = partial(CURATION.summarise, curation), partial(CURATION.present, curation)
        super().__init__(*words, inputs, curation.settings)
        self._curation = curation
        self.reasons: list[str] = deferred(f"{_EXPORT}:input_reasons")(curation)[2]
        self.kept: Mask = np.array([not reason for reason in self.reasons])

    def save_list(self, path: PathLike) -> None:
        """Write a .csv with a line for each row of the input: row, name, kept and reason."""
        deferred(f"{_EXPORT}:save_list")(self._curation, as_path(path))

    def save_embeddings(self, path: PathLike) -> None:
        """Write the kept rows, with their names and labels, as .npz."""
        deferred(f"{_EXPORT}:save_embeddings")(self._curation, as_path(path))

    def copy_photos(self, folder: PathLike) -> int:
        """Copy the kept photos into a folder, replacing no file, and return how many are there.

        Warns if a photo cannot be read, or the folder holds other files too.
        """
        copies = deferred(f"{_EXPORT}:copy_photos")(self._curation, as_path(folder), SILENT)
        if not copies.whole:
            warnings.warn(str(copies), stacklevel=2)
        return int(copies.copied)


def curate(
    data: Data,
    *,
    reference: Data | None = None,
    real: Data | None = None,
    predict_from: Data | None = None,
    **settings: Any,
) -> CuratedSet:
    """Keep as many faces as possible of which no two are alike, as `antipode curate` does.

    Args:
        data: A generator's embeddings, shape (n, d). With identities, whole ones are kept.
        reference: A labelled real set that gives the threshold. Otherwise give `thresholds`,
            which are cosines, or a `preset`.
        real: Real faces that no kept face may resemble.
        predict_from: Labelled faces from which to predict the attribute to balance by.
        **settings: Such as `thresholds=0.456` or `balance="gender"`.
    """
    chosen = as_settings(CurationSettings, settings)
    given = {"data": data, "reference": reference, "real": real, "predict_from": predict_from}
    inputs = {name: as_optional_dataset(one) for name, one in given.items()}
    with as_guest() as progress:
        return CuratedSet(Request(CURATION, inputs, chosen).run(progress), inputs)
