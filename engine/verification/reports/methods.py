"""What each scoring method looks like, and whose work it is."""

from collections.abc import Collection

from engine.documents import citations
from engine.documents.charts import Colour
from engine.methods.settings import SCHEME_CITATIONS, EncoderSettings
from engine.verification.settings import ENCODED_METHODS

_SCHEME_COLOURS = {"pe-miu": 0, "ive": 4, "noise": 6}  # series that no method's own colour takes


def method_colour(method: str) -> Colour:
    return _SCHEME_COLOURS.get(method, method)


def method_citations(methods: Collection[str], encoder: EncoderSettings) -> tuple[str, ...]:
    cited = [] if ENCODED_METHODS.isdisjoint(methods) else [citations.NEGATIVE_TEMPLATES]
    cited += [citations.ERASURE] if encoder.erase else []
    return (*cited, *(text for name, text in SCHEME_CITATIONS.items() if name in methods))
