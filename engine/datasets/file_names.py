"""File names as lists spell them: with either slash, any folders before, any or no extension."""

from collections import defaultdict
from collections.abc import Sequence

from engine.datasets.labels import tidy
from engine.datasets.spellings import is_file_name
from engine.progress import Progress

Parts = tuple[str, ...]


def folders_of(paths: Sequence[str]) -> list[str | None]:
    """Each path's folder; with those above it, if two different folders have the same name."""
    parents = [_split(path)[:-1] for path in paths]
    distinct = set(parents) - {()}
    if len({parent[-1] for parent in distinct}) == len(distinct):
        return [parent[-1] if parent else None for parent in parents]
    shared = min(_shared_depth(distinct), min(map(len, distinct)) - 1)
    return ["/".join(parent[shared:]) or None for parent in parents]


def match_names(
    names: Sequence[str], listed: Sequence[str | None], progress: Progress
) -> list[Sequence[int]]:
    """For each name, the places in `listed` that may mean the same file.

    An exact match is taken alone. Otherwise one path must be the end of the other, whatever their
    case and extension. If none is, the folder that all of a list's paths share is left out.
    """
    exact = exact_matches(names, listed)
    if all(exact):
        return exact
    ours, theirs = _loose(names, progress), _loose(listed, progress)
    loose = _match_ends(ours, theirs, progress)
    if not any(loose):
        loose = _match_ends(_below_root(ours), _below_root(theirs), progress)
    taken = {place for places in exact for place in places}
    return [
        sure or [place for place in likely if place not in taken]
        for sure, likely in zip(exact, loose, strict=True)
    ]


def exact_matches(names: Sequence[str | None], listed: Sequence[str | None]) -> list[Sequence[int]]:
    places: dict[str | None, list[int]] = defaultdict(list)
    for place, name in enumerate(listed):
        if name:
            places[name].append(place)
    return [places.get(name, ()) for name in names]


def _split(path: str) -> Parts:
    return tuple(part for part in path.replace("\\", "/").split("/") if part not in ("", "."))


def _shared_depth(folders: set[Parts]) -> int:
    levels = list(zip(*folders, strict=False))
    return next((depth for depth, names in enumerate(levels) if len(set(names)) > 1), len(levels))


def _loose(names: Sequence[str | None], progress: Progress) -> list[Parts]:
    paths = []
    for name in names:
        progress.check()
        stem = tidy(name or "").casefold()
        while is_file_name(stem):
            stem = stem.rpartition(".")[0]
        paths.append(_split(stem))
    return paths


def _below_root(paths: list[Parts]) -> list[Parts]:
    root = _shared_depth({path[:-1] for path in paths if path})
    return [path[root:] for path in paths]


def _match_ends(ours: list[Parts], theirs: list[Parts], progress: Progress) -> list[list[int]]:
    whole: dict[Parts, list[int]] = defaultdict(list)
    ends: dict[Parts, list[int]] = defaultdict(list)
    depths = set(map(len, ours)) - {0}
    for place, path in enumerate(theirs):
        progress.check()
        whole[path].append(place)
        for depth in depths:
            if depth < len(path):
                ends[path[-depth:]].append(place)
    matches = []
    for path in ours:
        progress.check()
        longest = (whole[path[cut:]] for cut in range(len(path)) if path[cut:] in whole)
        matches.append(
            whole[path] if path and path in whole else ends.get(path) or next(longest, [])
        )
    return matches
