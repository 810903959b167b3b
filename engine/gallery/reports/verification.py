"""Probes checked against the identities that they claim."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

import numpy as np

from engine.core.serialisation import Summary
from engine.core.wording import percent
from engine.documents.charts import Chart, Layer, Rule
from engine.documents.document import Column, Document, Headline, Section, Table
from engine.gallery.reports import decisions
from engine.gallery.reports.probes import Portraits, filled, probe_columns, probe_name, probe_photos
from engine.methods.registry import GALLERY_SCORES, SCORES

if TYPE_CHECKING:
    from engine.gallery.matching import Verdict, Verification


def present_verification(result: Verification, portraits: Portraits) -> Document:
    """Verdicts as a document: one in words, several as a table."""
    verdicts, method = result.verdicts, result.method
    single = verdicts[0] if len(verdicts) == 1 else None
    compared = single.claim if single and single.score is not None else None
    tables = () if single else (_verdict_table(result),)
    return Document(
        _single_title(single) if single else "Verification of claims",
        (
            *(_single_headlines(single, method) if single else _count_headlines(result)),
            decisions.threshold_headline("Threshold", method, result.decision),
        ),
        decisions.threshold_notes(method, result.decision),
        (Section("Scores", _charts(result), tables),),
        photos=probe_photos(single.probe, compared, portraits) if single else (),
        method=(GALLERY_SCORES[method].explanation, decisions.THRESHOLD_METHOD),
        citations=decisions.score_citations(method),
    )


def summarise_verification(result: Verification) -> Summary:
    """Verdicts as JSON."""
    return {
        "method": result.method,
        "threshold": result.decision.threshold,
        "results": [
            {
                "row": verdict.probe.row + 1,
                "name": verdict.probe.name,
                "claim": verdict.claim,
                "score": verdict.score,
                "accepted": verdict.accepted,
                "reason": verdict.reason,
            }
            for verdict in result.verdicts
        ],
    }


def _outcome(verdict: Verdict) -> str:
    if verdict.score is None:
        return "Not accepted"
    return {True: "Accepted", False: "Rejected", None: "No decision"}[verdict.accepted]


def _single_title(verdict: Verdict) -> str:
    probe = probe_name(verdict.probe)
    return f"Does {probe} show {verdict.claim}?" if verdict.claim else f"Verification of {probe}"


def _single_headlines(verdict: Verdict, method: str) -> tuple[Headline, ...]:
    score = "–" if verdict.score is None else decisions.score_text(method, verdict.score)
    return (
        Headline(
            "Decision",
            _outcome(verdict),
            verdict.reason or "",
            "plain" if verdict.accepted is None else "good" if verdict.accepted else "bad",
        ),
        Headline(f"{SCORES[method].title} score", score),
    )


def _count_headlines(result: Verification) -> tuple[Headline, ...]:
    counts = Counter(map(_outcome, result.verdicts))
    reasons = Counter(one.reason or "" for one in result.verdicts if one.score is None)
    scored = len(result.verdicts) - reasons.total()
    commonest = "".join(
        why if len(reasons) == 1 else f"{count:,} of them: {why}"
        for why, count in reasons.most_common(1)
    )
    unscored = Headline("Not scored", f"{reasons.total():,}", commonest)
    if result.decision.threshold is None or not scored:
        return Headline("Scored", f"{scored:,}"), unscored
    decided = (
        Headline(one, f"{counts[one]:,}", f"{percent(counts[one] / scored)} of those scored")
        for one in ("Accepted", "Rejected")
    )
    return *decided, unscored


def _charts(result: Verification) -> tuple[Chart, ...]:
    scores = np.array([one.score for one in result.verdicts if one.score is not None])
    calibration = result.decision.calibration
    if not len(scores) or not (calibration or result.decision.enrolled):
        return ()
    layer: Layer
    if len(scores) == 1:
        layer = Rule("x", scores[0], "solid", label="This probe", colour="ink")
    else:
        narrow = calibration.edges[1] - calibration.edges[0] if calibration else None
        layer = decisions.outline(scores, narrow, "These probes")
    title = "Where the score falls" if len(scores) == 1 else "Where the scores fall"
    return (decisions.calibration_chart(title, result.method, result.decision, [layer]),)


def _verdict_table(result: Verification) -> Table:
    verdicts, digits = result.verdicts, decisions.score_digits(result.method)
    columns = [
        *probe_columns([one.probe for one in verdicts]),
        Column("Claim", [one.claim for one in verdicts]),
        Column("Score", [one.score for one in verdicts], "number", digits),
        Column("Decision", list(map(_outcome, verdicts))),
        Column("Reason", [one.reason for one in verdicts], missing=""),
    ]
    return Table("Probes", filled(columns))
