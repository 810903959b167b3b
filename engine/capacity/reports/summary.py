"""Capacity results as JSON. A figure that is NaN here is printed as null."""

from collections.abc import Sequence
from dataclasses import asdict

from engine.capacity.estimates import Estimate, estimate
from engine.capacity.matchers import Matcher
from engine.capacity.reports.distinct import beside_real
from engine.capacity.results import CapacityResult, MeasuredSet, Population
from engine.core.serialisation import Summary


def summarise_capacity(result: CapacityResult) -> Summary:
    """An entry for each set under each of its presets."""
    return {
        "quantile": result.settings.quantile,
        "reference_repeats": result.reference_repeats,
        "real_repeats": result.real_repeats,
        "datasets": [
            _set_summary(result, measured, matcher)
            for measured in result.sets
            for matcher in measured.matchers
        ],
    }


def summarise_estimate(one: Estimate) -> Summary:
    return {
        "dimension": one.dimension,
        "inter_angle": one.inter_angle,
        "intra_angle": one.intra_angle,
        "points": [asdict(point) for point in one.points],
    }


def _set_summary(result: CapacityResult, measured: MeasuredSet, matcher: Matcher) -> Summary:
    settings = result.settings
    whole = estimate(measured, settings, matcher=matcher)
    return {
        "name": measured.title,
        "generator": measured.generator,
        "extractor": measured.extractor,
        "thresholds_from": matcher.name,
        **_population_summary(measured.whole, whole),
        "skipped": measured.skipped,
        "groups": {
            group.name: _population_summary(group, estimate(measured, settings, group, matcher))
            for group in measured.groups
        },
        "identities": _identities_summary(measured),
        "outliers": [
            {
                "row": outlier.name,
                "share": outlier.share,
                "inter_angle_without": outlier.without.inter_angle(settings.quantile),
            }
            for outlier in measured.outliers
        ],
        "sample_curve": [
            _subsets_summary(one.size, one.inter_angles(settings.quantile).tolist(), whole)
            for one in measured.sample_curve
        ],
        "real": _real_summary(measured, matcher),
        "leakage": _leakage_summary(result, measured, whole.threshold),
        "unconditional_because": measured.unconditional_because,
    }


def _population_summary(population: Population, one: Estimate) -> Summary:
    count, subsets = population.distinct_for(one.matcher), population.equal_size
    return {
        "samples": population.given,
        "repeats": population.repeats,
        "skipped": 0,
        **summarise_estimate(one),
        "at": None if one.at is None else asdict(one.reading),
        "no_estimate": one.obstacle,
        "distinct": count and count.count,
        "distinct_threshold": count and count.threshold,
        "equal_size": subsets and _subsets_summary(subsets.size, one.equal_size_angles, one),
        "groups": {},
    }


def _subsets_summary(size: int, angles: Sequence[float], one: Estimate) -> Summary:
    low, median, high = one.log10_capacity(inter=angles).tolist()
    return {
        "samples": size,
        "inter_angle": angles[1],
        "log10_capacity": median,
        "log10_lowest": low,
        "log10_highest": high,
    }


def _identities_summary(measured: MeasuredSet) -> Summary | None:
    people, separation = measured.angles.identities, measured.separation
    if people is None:
        return None
    each = zip(people.samples.tolist(), people.half_angles, people.mean_cosines, strict=True)
    return {
        "count": len(people.names),
        "distinct": separation and separation.distinct,
        "distinct_threshold": separation and separation.threshold,
        "narrowest_angle": people.measured.min(),
        "widest_angle": people.measured.max(),
        "each": {
            name: {"samples": samples, "intra_angle": angle, "mean_cosine": cosine}
            for name, (samples, angle, cosine) in zip(people.names, each, strict=True)
            if samples > 1
        },
    }


def _real_summary(measured: MeasuredSet, matcher: Matcher) -> Summary | None:
    own, real = measured.whole.distinct_for(matcher), measured.real_distinct
    if own is None or real is None or own.threshold != real.threshold:
        return None
    return dict(zip(("samples", "distinct", "real_distinct"), beside_real(own, real), strict=True))


def _leakage_summary(
    result: CapacityResult, measured: MeasuredSet, threshold: float
) -> Summary | None:
    leakage, chance = measured.leakage, result.chance
    if leakage is None or chance is None:
        return None
    return {
        "threshold": threshold,
        "matched": leakage.nearest.share_from(threshold),
        "matched_by_chance": chance.nearest.share_from(threshold),
        "unusual_cosine": chance.unusual_cosine,
        "unusually_close": chance.unusual_share(leakage.nearest),
        "closest": [
            {"generated": pair.generated, "real": pair.real, "cosine": pair.cosine}
            for pair in leakage.closest
        ],
    }
