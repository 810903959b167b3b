"""Error rates as `--json` prints them."""

import numpy as np

from engine.studies.analysis import Summary
from engine.verification.curve import OperatingPoint
from engine.verification.rates import ErrorRates


def rates_summary(rates: ErrorRates) -> Summary:
    points = {target_key(target): point for target, point in rates.at_fmr.items()}
    return {
        "genuine": rates.genuine,
        "impostor": rates.impostor,
        "eer": rates.eer,
        "fnmr_at_fmr": {
            key: point.fnmr if point and point.genuine else None for key, point in points.items()
        },
        "auc": rates.auc,
        "d_prime": rates.d_prime,
        "rough": rates.rough,
        "equal_error": point_summary(rates.equal_error),
        "at_fmr": {key: point_summary(point) for key, point in points.items()},
        "eer_interval": rates.intervals.eer,
        "fnmr_intervals": {
            target_key(target): rates.intervals.fnmr.get(target) for target in rates.at_fmr
        },
    }


def point_summary(point: OperatingPoint | None) -> Summary | None:
    if point is None:
        return None
    return {
        "threshold": point.threshold,
        "fmr": point.fmr if point.impostor else None,
        "fnmr": point.fnmr if point.genuine else None,
        "false_matches": point.false_matches,
        "false_non_matches": point.false_non_matches,
        "genuine": point.genuine,
        "impostor": point.impostor,
    }


def target_key(target: float) -> str:
    """Never in exponent form: "0.00001"."""
    return np.format_float_positional(target)
