"""Each probe's best candidates in a gallery."""

from __future__ import annotations

from typing import TYPE_CHECKING

from engine.core.serialisation import Summary
from engine.core.wording import counted, percent
from engine.documents.document import Column, Document, Headline, Note, Section, Table
from engine.gallery.reports import decisions
from engine.gallery.reports.probes import Portraits, filled, probe_columns, probe_name, probe_photos
from engine.methods.registry import GALLERY_SCORES, SCORES

if TYPE_CHECKING:
    from engine.gallery.matching import Ranking, Search

_METHOD = (
    "A stranger's best candidate scores higher the more people are searched. The search threshold "
    "is therefore that of one comparison at the FMR at which, over the whole gallery, at most "
    "5 % of strangers have a candidate that reaches it."
)
_VERDICTS = {True: "Probably enrolled", False: "Probably not enrolled", None: None}


def present_search(result: Search, portraits: Portraits) -> Document:
    """A search as a document."""
    rankings = result.rankings
    single = rankings[0] if len(rankings) == 1 else None
    found = single and single.candidates and _found(result, single) is not False
    best = single.candidates[0][0] if single and found else None
    title = "Candidates" if single else "All candidates"
    sections = [Section(title, tables=(_candidate_table(result, portraits),))]
    if not single and any(len(ranking.candidates) > 1 for ranking in rankings):
        sections.insert(0, Section("Best per probe", tables=(_best_table(result, portraits),)))
    return Document(
        f"Search for {probe_name(single.probe)}" if single else "Search of the gallery",
        (
            *(_single_headlines(result, single) if single else _count_headlines(result)),
            Headline("People searched", f"{result.searched:,}"),
        ),
        (_threshold_note(result),),
        tuple(sections),
        photos=probe_photos(single.probe, best, portraits) if single else (),
        method=(GALLERY_SCORES[result.method].explanation, _METHOD),
        citations=decisions.score_citations(result.method),
    )


def summarise_search(result: Search) -> Summary:
    """A search as JSON."""
    return {
        "method": result.method,
        "searched": result.searched,
        "search_threshold": result.level and result.level.threshold,
        "results": [
            {
                "row": one.probe.row + 1,
                "name": one.probe.name,
                "candidates": [{"identity": who, "score": score} for who, score in one.candidates],
                "probably_enrolled": _found(result, one),
                "reason": one.probe.failure,
            }
            for one in result.rankings
        ],
    }


def _found(result: Search, ranking: Ranking) -> bool | None:
    return result.stands_out(ranking.candidates[0][1]) if ranking.candidates else None


def _threshold_note(result: Search) -> Note:
    level = result.level
    if level is None:
        return Note(
            "Somebody always comes first, also for a stranger. Telling the two apart needs a "
            "calibration, or five enrolled people.",
            warning=True,
        )
    text = (
        f"Among {counted(result.searched, 'person', 'people')}, a best score below "
        f"{decisions.score_text(result.method, level.threshold)} means “probably not enrolled”. "
        f"About {decisions.rough_percent(level.strangers)} of strangers reach it"
    )
    if level.estimated:
        text += ", as estimated from few pairs"
    if level.missed is not None:
        text += f", and {decisions.rough_percent(level.missed)} of enrolled people's photos do not"
    return Note(f"{text}. A candidate is a lead, and no proof.")


def _lead(ranking: Ranking) -> float | None:
    scores = [score for _, score in ranking.candidates[:2]]
    return scores[0] - scores[1] if len(scores) == 2 else None


def _own_rank(ranking: Ranking) -> int | str | None:
    names = [name for name, _ in ranking.candidates]
    if ranking.probe.identity is None or not names:
        return None
    if ranking.probe.identity in names:
        return names.index(ranking.probe.identity) + 1
    return f"after {len(names)}" if ranking.enrolled else "not enrolled"


def _single_headlines(result: Search, ranking: Ranking) -> tuple[Headline, ...]:
    if not ranking.candidates:
        return (Headline("Best candidate", "None", ranking.probe.failure or "", "bad"),)
    (name, score), lead = ranking.candidates[0], _lead(ranking)
    method, found = result.method, _found(result, ranking)
    ahead = "" if lead is None else f"{decisions.score_text(method, lead)} ahead of the next"
    answer = Headline("Best candidate", name, "scores above strangers" * bool(found))
    if found is False:
        answer = Headline("Answer", "Probably not enrolled", "nobody scores above strangers", "bad")
    return (
        answer,
        Headline(f"{SCORES[method].title} score", decisions.score_text(method, score), ahead),
    )


def _count_headlines(result: Search) -> tuple[Headline, ...]:
    failed = sum(not ranking.candidates for ranking in result.rankings)
    detail = f"{failed:,} failed to acquire" if failed else ""
    headlines = [Headline("Probes", f"{len(result.rankings):,}", detail)]
    if ranks := [_own_rank(ranking) for ranking in result.rankings if ranking.enrolled]:
        among = f"{ranks.count(1):,} of the {len(ranks):,} probes of enrolled people"
        headlines.append(
            Headline("Own identity first", percent(ranks.count(1) / len(ranks)), among)
        )
    if result.level:
        strangers = sum(_found(result, ranking) is False for ranking in result.rankings)
        headlines.append(Headline("Probably not enrolled", f"{strangers:,}"))
    return tuple(headlines)


def _candidate_columns(
    found: list[tuple[str, float] | None], method: str, portraits: Portraits
) -> list[Column]:
    digits = decisions.score_digits(method)
    return [
        Column("Face", [one and portraits.get(one[0]) for one in found], "photo"),
        Column("Candidate", [one and one[0] for one in found]),
        Column("Score", [one and one[1] for one in found], "number", digits),
    ]


def _best_table(result: Search, portraits: Portraits) -> Table:
    rankings, digits = result.rankings, decisions.score_digits(result.method)
    best = [ranking.candidates[0] if ranking.candidates else None for ranking in rankings]
    columns = [
        *probe_columns([ranking.probe for ranking in rankings]),
        Column("Answer", [_VERDICTS[_found(result, ranking)] for ranking in rankings]),
        *_candidate_columns(best, result.method, portraits),
        Column("Lead", list(map(_lead, rankings)), "number", digits, help="Over the next best."),
        Column("Labelled as", [ranking.probe.identity for ranking in rankings]),
        Column("Its rank", list(map(_own_rank, rankings)), "count"),
        Column("Reason", [ranking.probe.failure for ranking in rankings], missing=""),
    ]
    return Table("Best candidate of each probe", filled(columns))


def _candidate_table(result: Search, portraits: Portraits) -> Table:
    lines = [
        (ranking.probe, rank if candidate else None, candidate)
        for ranking in result.rankings
        for rank, candidate in enumerate(ranking.candidates or [None], 1)
    ]
    probes = [probe for probe, _, _ in lines]
    columns = [
        *(probe_columns(probes) if len(result.rankings) > 1 else []),
        Column("Rank", [rank for _, rank, _ in lines], "count"),
        *_candidate_columns([one for _, _, one in lines], result.method, portraits),
        Column(
            "Above strangers",
            [
                one and {True: "yes", False: "no", None: None}[result.stands_out(one[1])]
                for _, _, one in lines
            ],
            help="Whether the score reaches the search threshold.",
        ),
        Column("Reason", [probe.failure for probe in probes], missing=""),
    ]
    return Table("Candidates", filled(columns))
