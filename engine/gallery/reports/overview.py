"""A gallery as it stands, alone or after an enrollment."""

from __future__ import annotations

from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING, Literal

from msgspec import structs

from engine.core import citations, wording
from engine.core.serialisation import Summary
from engine.core.wording import counted
from engine.documents.charts import Axis, Chart, HeatMap
from engine.documents.document import Column, Document, Headline, Note, Section, Table
from engine.gallery.contents import Contents
from engine.gallery.reports import decisions
from engine.gallery.settings import MAIN_SCORE, STRAY_ROW
from engine.methods.registry import GALLERY_SCORES, SCORES
from engine.methods.settings import erasure_title

if TYPE_CHECKING:
    from engine.gallery.enrollment import Enrollment

PEOPLE_TABLE = "Enrolled people"
_METHOD = (
    "A person's samples are averaged, enlarged to L features, and each feature is cut into k bins. "
    "That is the positive template, which is never stored. The gallery keeps a negative template: "
    "at each position one of the other k − 1 bins, drawn by the system's secure generator."
)


def present_gallery(title: str, contents: Contents, *, listed: bool = True) -> Document:
    """A gallery as a document. `listed` adds the table of everyone enrolled."""
    encoder, negative = contents.encoder, contents.decision(MAIN_SCORE)
    erased = f", {', '.join(contents.origin.erase)} erased" if contents.origin.erase else ""
    headlines = (
        Headline("People", f"{len(contents.people):,}"),
        decisions.threshold_headline("Threshold", MAIN_SCORE, negative),
        Headline(
            "Template",
            f"{encoder.length:,} × {encoder.bins} bins",
            f"from {encoder.dimension} features, enlargement {encoder.enlarge}{erased}",
        ),
    )
    people = [Section("People", tables=(_people_table(contents),))] if listed else []
    return Document(
        title,
        headlines,
        (*decisions.threshold_notes(MAIN_SCORE, negative), *_collapse_notes(contents)),
        (*people, *_calibration_sections(contents), _details_section(contents)),
        method=(
            _METHOD,
            *(one.explanation for one in GALLERY_SCORES.values()),
            decisions.THRESHOLD_METHOD,
        ),
        citations=(
            *decisions.score_citations(*GALLERY_SCORES),
            *([citations.LEACE] if erased else []),
        ),
    )


def present_enrollment(title: str, done: Enrollment, *, listed: bool = True) -> Document:
    """The gallery's document, with what the enrollment did and left out."""
    document = present_gallery(title, done.contents, listed=listed)
    counts = {
        f"{done.replaced:,} replaced": done.replaced,
        f"{done.passed_over:,} known and passed over": done.passed_over,
        f"{len(done.held_back):,} held back": len(done.held_back),
        f"{counted(len(done.skipped), 'sample')} skipped": len(done.skipped),
    }
    detail = ", ".join(text for text, count in counts.items() if count)
    sections = list(document.sections)
    if done.example:
        sections.insert(int(listed), Section("What is stored", (_example_chart(done),)))
    if done.skipped:
        sections.append(Section("Skipped samples", tables=(_skipped_table(done),)))
    if done.held_back:
        columns = Column("Name", [*done.held_back]), Column("Reason", [*done.held_back.values()])
        sections.append(Section("Held back", tables=(Table("Held back", columns),)))
    tone: Literal["good", "bad"] = "bad" if done.held_back and not done.enrolled else "good"
    return structs.replace(
        document,
        headlines=(
            Headline("Just enrolled", f"{done.enrolled:,}", detail, tone),
            *document.headlines,
        ),
        notes=(*_doubt_notes(done), *document.notes),
        sections=tuple(sections),
    )


def summarise_gallery(contents: Contents) -> Summary:
    """The encoder and the thresholds, as JSON."""
    encoder = contents.encoder
    return {
        "total": len(contents.people),
        "threshold": contents.decision(MAIN_SCORE).threshold,
        "thresholds": {name: _decision_summary(contents, name) for name in GALLERY_SCORES},
        "encoder": {
            "dimension": encoder.dimension,
            "enlarge": encoder.enlarge,
            "length": encoder.length,
            "bins": encoder.bins,
            "erase": contents.origin.erase,
            "collapsed": encoder.collapsed,
        },
        "extractor": contents.extractor.name if contents.extractor else None,
    }


def summarise_listing(contents: Contents) -> Summary:
    """The same with everyone's name."""
    return {"identities": contents.people.sorted_names(), **summarise_gallery(contents)}


def summarise_enrollment(done: Enrollment) -> Summary:
    """The same with what an enrollment did and left out."""
    return {
        "enrolled": done.enrolled,
        "replaced": done.replaced,
        "passed_over": done.passed_over,
        "held_back": [{"name": name, "reason": why} for name, why in done.held_back.items()],
        "skipped": len(done.skipped),
        "skipped_rows": [
            {"row": one.row + 1, "name": one.name or one.identity, "reason": one.reason}
            for one in done.skipped
        ],
        **summarise_gallery(done.contents),
    }


def _decision_summary(contents: Contents, method: str) -> Summary:
    decision = contents.decision(method)
    point, calibration, enrolled = decision.point, decision.calibration, decision.enrolled
    threshold, suggested = decision.threshold, decision.suggestion
    return {
        "threshold": threshold,
        "basis": decision.basis,
        "suggested": {"threshold": suggested[0], "fmr_may_be": suggested[1]} if suggested else None,
        "target_fmr": decision.target,
        "fmr": decision.fmr,
        "fnmr": point.fnmr if point else None,
        "impostor_pairs": calibration.impostor_pairs if calibration else 0,
        "genuine_pairs": calibration.genuine_pairs if calibration else 0,
        "supported_fmr": [one.target for one in calibration.points] if calibration else [],
        "enrolled_pairs": enrolled.pairs if enrolled else 0,
        "enrolled_fmr": enrolled.fmr(threshold) if enrolled and threshold is not None else None,
    }


def _people_table(contents: Contents) -> Table:
    people = contents.people
    order = people.alphabetical()
    moment = cache(lambda seconds: f"{datetime.fromtimestamp(seconds):%Y-%m-%d %H:%M}")
    columns = (
        Column("Name", [people.names[place] for place in order]),
        Column("Samples", people.rows[order].tolist(), "count", help="Averaged into the template."),
        Column("Enrolled", list(map(moment, people.enrolled[order].tolist()))),
    )
    return Table(PEOPLE_TABLE, columns)


def _doubt_notes(done: Enrollment) -> tuple[Note, ...]:
    people = [f"“{name}” ({why})" for name, why in done.held_back.items()]
    rows = [one.name or f"row {one.row + 1:,}" for one in done.skipped if one.reason == STRAY_ROW]
    found = {
        f"Not enrolled: {wording.listed(people, 2)}.": people,
        f"Left out, since they do not show their person: {wording.listed(rows, 3)}.": rows,
    }
    text = " ".join(sentence for sentence, some in found.items() if some)
    remedy = "If the labels are right, enroll again with “Trust the labels” (--trust-labels)."
    return (Note(f"{text} {remedy}", warning=True),) if text else ()


def _collapse_notes(contents: Contents) -> tuple[Note, ...]:
    encoder = contents.encoder
    text = (
        f"{encoder.collapsed:,} of {encoder.length:,} features have so many equal values that "
        "some of their bins are empty. They say less about who is shown."
    )
    return (Note(text, warning=True),) if encoder.collapsed else ()


def _calibration_sections(contents: Contents) -> list[Section]:
    calibrations = {
        method: calibration
        for method in GALLERY_SCORES
        if (calibration := contents.decision(method).calibration)
    }
    if not calibrations:
        return []
    charts = tuple(
        decisions.calibration_chart(
            f"{SCORES[method].title} scores", method, contents.decision(method)
        )
        for method in calibrations
    )
    return [Section("Calibration", charts, (decisions.targets_table(calibrations),))]


def _details_section(contents: Contents) -> Section:
    encoder, origin = contents.encoder, contents.origin
    fitted = f"{encoder.fitted_rows:,} samples of {encoder.fitted_people:,} people"
    theory = f"from theory, centred on {fitted}" if encoder.centred else "from theory (few people)"
    facts = {
        "Recogniser": contents.extractor.name if contents.extractor else "not recorded in the data",
        "Bin edges": theory if encoder.small_fit else f"fitted on {fitted}",
        "Erased": f"{', '.join(origin.erase)} ({erasure_title(origin.erasure)})"
        if origin.erase
        else "nothing",
    }
    for method in GALLERY_SCORES:
        shown = decisions.threshold_headline("", method, contents.decision(method))
        facts[f"Threshold of the {method} score"] = f"{shown.value} ({shown.detail})"
    columns = Column("Property", [*facts]), Column("Value", [*facts.values()])
    return Section("Details", tables=(Table("Details", columns),))


def _example_chart(done: Enrollment) -> Chart:
    assert done.example is not None
    name, bins = done.example
    encoder = done.contents.encoder
    rows = "Positive (discarded)", "Negative (stored)"
    return Chart(
        f"The templates of {name}",
        Axis("Position", whole=True),
        Axis(""),
        (HeatMap(bins, rows, levels=encoder.bins, label="Bin"),),
        f"The first {bins.shape[1]} of {encoder.length:,} positions. The stored template says only "
        "which bin the face is not in. That alone does not hide a face from someone who has the "
        "file, which is why a gallery is always encrypted.",
        wide=True,
        private=True,
    )


def _skipped_table(done: Enrollment) -> Table:
    rows = [(one.row + 1, one.name or one.identity, one.reason) for one in done.skipped]
    places, names, reasons = map(list, zip(*rows, strict=True))
    columns = Column("Row", places, "count"), Column("Name", names), Column("Reason", reasons)
    return Table("Skipped samples", columns)
