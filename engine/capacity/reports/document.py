"""A capacity result as a document."""

from collections.abc import Iterator

from engine.capacity.reports.angles import angles_section, outliers_section
from engine.capacity.reports.distinct import distinct_section
from engine.capacity.reports.groups import groups_section
from engine.capacity.reports.headlines import headlines, warnings
from engine.capacity.reports.identities import identities_section
from engine.capacity.reports.leakage import leakage_section
from engine.capacity.reports.overview import capacity_section, grid_sections
from engine.capacity.reports.parts import set_series
from engine.capacity.reports.robustness import sample_size_section, sensitivity_section
from engine.capacity.results import CapacityResult
from engine.capacity.subsets import LARGE_REPEATS, LARGE_SUBSET
from engine.core.wording import round_percent
from engine.documents import citations
from engine.documents.document import Document

FORMULA = (
    "Capacity is the area of a spherical cap of half-angle θ + δ divided by that of one of φ + δ, "
    "and at least 1; δ is half the arccosine of the cosine threshold. The ceiling divides the "
    "whole sphere instead. The figure is an upper bound: it assumes that the population fills its "
    "cap and that one φ fits everyone, and it belongs to a generator and an extractor together."
)


def present_capacity(result: CapacityResult) -> Document:
    sets = set_series(result)
    sections = (
        capacity_section(result, sets),
        *grid_sections(result, sets),
        angles_section(sets),
        distinct_section(result, sets),
        groups_section(result, sets),
        identities_section(sets),
        sample_size_section(result, sets),
        sensitivity_section(result, sets),
        outliers_section(result, sets),
        leakage_section(result, sets),
    )
    return Document(
        f"Capacity of {sets[0].name if len(sets) == 1 else f'{len(sets)} sets'}",
        headlines(result, sets),
        warnings(result, sets),
        tuple(section for section in sections if section is not None),
        method=tuple(_method(result)),
        citations=(citations.CAPACITY, *[citations.DISTINCT_COUNT] * result.settings.distinct),
    )


def _method(result: CapacityResult) -> Iterator[str]:
    settings = result.settings
    yield FORMULA
    intra = (
        "With identities, φ is half the median of the widest angle within each one that has two "
        "rows; without, it is the δ of the strictest threshold."
        if settings.intra_angle is None
        else f"φ was set to {settings.intra_angle:g} rad."
    )
    sources = dict.fromkeys(matcher.name for one in result.sets for matcher in one.matchers)
    yield (
        f"θ is half the arccosine of the {round_percent(settings.quantile)} quantile of each row's "
        f"lowest cosine to another row. {intra} Operating points: {', '.join(sources)}."
    )
    if settings.sample_curve or settings.by or len(result.sets) > 1 or settings.equal_size:
        yield (
            f"Each subset size is drawn {settings.repeats} times without replacement (at most "
            f"{LARGE_REPEATS} times above {LARGE_SUBSET:,} rows), with φ held fixed."
        )
    if settings.distinct:
        yield (
            "The distinct count takes the rows in order, and keeps each whose cosine to all kept "
            "rows is below the strictest threshold. It is a lower bound."
        )
    if result.chance:
        yield (
            f"Each row's nearest match in {result.chance.title} is compared with the nearest match "
            f"of {len(result.chance.nearest.cosines):,} of its own rows among its other people."
        )
