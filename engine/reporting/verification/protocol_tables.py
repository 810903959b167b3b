"""Tables that only some protocols have. Each function gives none where it does not apply."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean, stdev

from engine.reporting.document import Column, Table
from engine.reporting.verification.rate_tables import point_columns, rate_column, target_text
from engine.verification.evaluation import Evaluation
from engine.verification.settings import METHOD_TITLES


def carried_table(result: Evaluation) -> Iterator[Table]:
    development = result.setup.overlaps.get("dev")
    if development is None:
        return
    rows = [
        (target, name, method.carried[target])
        for target in next(iter(result.methods.values())).carried
        for name, method in result.methods.items()
    ]
    tests = [carried.test if carried else None for *_, carried in rows]
    chosen = [carried.development if carried else None for *_, carried in rows]
    threshold, *measured = point_columns(tests)
    yield Table(
        f"At thresholds fixed on {development.title}",
        (
            Column("Target", [target_text(target) for target, *_ in rows]),
            Column("Method", [METHOD_TITLES[name] for _, name, _ in rows]),
            threshold,
            *measured,
            Column("Dev FMR", [point.fmr if point else None for point in chosen], "percent"),
            Column("Dev FNMR", [point.fnmr if point else None for point in chosen], "percent"),
        ),
        "FMR, FNMR and the counts are of the test set. The other tables choose thresholds on the "
        "test set itself.",
    )


def fold_tables(result: Evaluation) -> Iterator[Table]:
    methods = result.methods.items()
    if result.settings.folds:
        yield _fold_table("EER by fold", {name: method.fold_eers for name, method in methods})
    if accuracies := {name: method.accuracy.by_fold for name, method in methods if method.accuracy}:
        caption = (
            "Each fold is judged at the threshold that does best on the others. The ± of the "
            "headline is the standard error of the mean."
        )
        yield _fold_table("Accuracy by fold", accuracies, caption)


def _fold_table(
    title: str, rates: Mapping[str, Sequence[float | None]], caption: str = ""
) -> Table:
    count = len(next(iter(rates.values())))
    names = Column("Fold", [*map(str, range(1, count + 1)), "Mean", "Standard deviation"])
    columns = []
    for name, values in rates.items():
        known = [value for value in values if value is not None]
        spread = [fmean(known), stdev(known)] if len(known) == count else [None, None]
        columns.append(rate_column(METHOD_TITLES[name], [*values, *spread]))
    return Table(title, (names, *columns), caption)
