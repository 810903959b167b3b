"""The one list of methods, from which commands, forms, reports and galleries read.

To add a method, describe it in a file of its own as a `Scheme` or a `Score`, and list it here.
Light to import.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from engine.core import citations
from engine.core.settings import Settings, Values
from engine.methods import cosine, ive, noise, own, pe_miu, template_scores
from engine.methods.method import Method, Score
from engine.methods.settings import EncoderSettings

_LISTED = (
    cosine.COSINE,
    template_scores.POSITIVE,
    template_scores.NEGATIVE,
    template_scores.SOFT,
    template_scores.DECODED,
    pe_miu.PE_MIU,
    ive.IVE,
    noise.NOISE,
    own.OWN,
)

METHODS: dict[str, Method] = {method.name: method for method in _LISTED}
SCORES = {name: method for name, method in METHODS.items() if isinstance(method, Score)}
GALLERY_SCORES = {name: score.gallery for name, score in SCORES.items() if score.gallery}
PROTECTIONS = {name: method for name, method in METHODS.items() if method.audited}

# A dataclass takes its bases' fields from the last to the first.
_OWN_SETTINGS = dict.fromkeys(one.settings for one in _LISTED[::-1] if one.settings is not Settings)


@dataclass(frozen=True)
class MethodSettings(*_OWN_SETTINGS):  # type: ignore[misc]
    """Every method's own settings in one. It is an instance of each method's settings class."""


def methods_named(names: Iterable[str]) -> list[Method]:
    """The methods in the order given, each once."""
    return [METHODS[name] for name in dict.fromkeys(names)]


def read_by(chooser: str) -> Callable[[Values], set[str]]:
    """For `group`: the settings that the methods named by the setting `chooser` read."""

    def used(values: Values) -> set[str]:
        chosen = [values[chooser]] if isinstance(values[chooser], str) else values[chooser]
        return {name for one in chosen if one in METHODS for name in METHODS[one].setting_names}

    return used


def citations_of(names: Iterable[str], encoder: EncoderSettings) -> tuple[str, ...]:
    """The works behind the methods: first the scores' and their erasure's, then the schemes'."""
    chosen = set(names)
    methods = [method for name, method in METHODS.items() if name in chosen]
    cited = [method.citation for method in methods if method.encoded]
    cited += [citations.LEACE] if encoder.erase else []
    cited += [method.citation for method in methods if not method.encoded]
    return tuple(dict.fromkeys(filter(None, cited)))
