"""What users should know of how their photos were read."""

from dataclasses import replace

from engine.datasets.dataset import Dataset
from engine.photos.conventions import mean_cosine
from engine.photos.folders import PhotoFolder
from engine.photos.models import Models
from engine.photos.settings import AUTO, LARGEST, PhotoSettings
from engine.reporting.wording import counted, listed

_NAMED = 3
_FEWEST_TO_JUDGE, _MOST_TO_JUDGE = 10, 1000
_ALIKE = 0.9


def with_notes(
    dataset: Dataset, folder: PhotoFolder, models: Models, settings: PhotoSettings
) -> Dataset:
    unclear = folder.depth and not (settings.folder_levels or dataset.identities_from_folders)
    warnings = (_all_alike(dataset), _unclear_levels(folder) if unclear else "")
    notes = (
        _convention(models) if settings.convention == AUTO else "",
        "Each sub-folder was taken to be one person." if dataset.identities_from_folders else "",
        _several_faces(dataset, settings),
        f"Passed over {counted(folder.other_files, 'other file')}." if folder.other_files else "",
    )
    return replace(
        dataset, notes=tuple(filter(None, notes)), warnings=tuple(filter(None, warnings))
    )


def _all_alike(dataset: Dataset) -> str:
    if len(dataset) < _FEWEST_TO_JUDGE or dataset.people == 1:
        return ""
    cosine = mean_cosine(dataset.embeddings[:: 1 + len(dataset) // _MOST_TO_JUDGE])
    if cosine < _ALIKE:
        return ""
    return (
        f"All these faces look alike to the recogniser (mean cosine {cosine:.3f}). Unless they "
        "show one person, the model or its input convention is wrong."
    )


def _convention(models: Models) -> str:
    way = models.convention
    return f"{models.recogniser.name} was given the {way.title} input convention: {way.meaning}."


def _unclear_levels(folder: PhotoFolder) -> str:
    return (
        f"The photos lie {folder.depth} folders deep, so it is unclear which level names the "
        "people, and none was taken. Read them again and say what each level means "
        "(--folder-levels gender,identity on the command line)."
    )


def _several_faces(dataset: Dataset, settings: PhotoSettings) -> str:
    names = dataset.several_faces
    if not names:
        return ""
    taken = "largest" if settings.several_faces == LARGEST else "one nearest the centre"
    return (
        f"In {counted(len(names), 'photo')} with several faces, the {taken} was taken: "
        f"{listed(names, _NAMED)}."
    )
