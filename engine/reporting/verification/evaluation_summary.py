"""An evaluation as `--json` prints it."""

from dataclasses import asdict

from engine.reporting.verification.rate_summary import point_summary, rates_summary, target_key
from engine.reporting.verification.setup import setup_summary
from engine.studies.analysis import Summary
from engine.verification.evaluation import Evaluation, MethodResult, WorstPair
from engine.verification.groups import Gap, GroupRates
from engine.verification.protocols import ListReport


def summarise_evaluation(result: Evaluation) -> Summary:
    listed = result.setup.pair_list
    return {
        "methods": {name: _method(method) for name, method in result.methods.items()},
        **setup_summary(result.setup),
        "pairs": listed and _pair_list(listed),
    }


def _method(method: MethodResult) -> Summary:
    accuracy = method.accuracy
    return {
        **rates_summary(method.rates),
        "sampled": method.sampled,
        "accuracy": accuracy and accuracy.mean,
        "accuracy_standard_error": accuracy and accuracy.standard_error,
        "fold_accuracies": accuracy and accuracy.by_fold,
        "fold_eers": method.fold_eers or None,
        "carried": {
            "eer" if target is None else target_key(target): carried
            and {"dev": point_summary(carried.development), "test": point_summary(carried.test)}
            for target, carried in method.carried.items()
        }
        or None,
        **_groups(method.groups),
        "worst_genuine": [*map(_pair, method.worst_genuine)],
        "worst_impostor": [*map(_pair, method.worst_impostor)],
    }


def _groups(rates: GroupRates | None) -> Summary:
    if rates is None:
        return dict.fromkeys(("groups", "across_groups", "gaps"))
    return {
        "groups": {
            group.name: {
                **(point_summary(group.point) or {}),
                "fmr_interval": group.fmr_interval,
                "fnmr_interval": group.fnmr_interval,
            }
            for group in rates.groups
        },
        "across_groups": point_summary(rates.across),
        "gaps": {"fmr": _gap(rates.fmr_gap), "fnmr": _gap(rates.fnmr_gap)},
    }


def _gap(gap: Gap | None) -> Summary | None:
    return {**asdict(gap), "difference": gap.difference, "ratio": gap.ratio} if gap else None


def _pair(pair: WorstPair) -> Summary:
    return {
        "score": pair.score,
        "reference": pair.reference.name,
        "reference_identity": pair.reference.identity,
        "probe": pair.probe.name,
        "probe_identity": pair.probe.identity,
    }


def _pair_list(report: ListReport) -> Summary:
    return {
        "listed": report.listed,
        "folds": report.folds,
        "unscored": [asdict(pair) for pair in report.lost],
        "spent_on_fitting": report.spent_on_fitting,
    }
