"""Which face recogniser made a set of embeddings, where that is known."""

from dataclasses import dataclass

from engine.errors import InputError


@dataclass(frozen=True)
class Extractor:
    name: str  # for people
    fingerprint: str  # equal exactly when the embeddings may be compared
    family: str | None = None  # "arcface", "adaface", "sface"…; decides which presets can apply


def require_same_extractor(
    first: Extractor | None,
    second: Extractor | None,
    names: tuple[str, str],
    field: str | None = None,
) -> None:
    """Refuse embeddings known to come from two models. `names` says what the two sides are."""
    if first and second and first.fingerprint != second.fingerprint:
        raise InputError(
            f"{names[0]} comes from {first.name} but {names[1]} from {second.name}. Embeddings of "
            "different models or preprocessing cannot be compared: make both with the same one.",
            field,
        )
