"""Fitting several methods on the same people, with one encoder between them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from engine.core.progress import SILENT, Progress
from engine.data.dataset import Dataset
from engine.data.splits import stream
from engine.methods.cosine import COSINE
from engine.methods.encoder import Encoder, fit_encoder
from engine.methods.method import Faces, FittedMethod, Method, Scheme
from engine.methods.registry import SCORES, MethodSettings
from engine.methods.settings import EncoderSettings
from engine.pairwise.scorers import Scorer


@dataclass(frozen=True, eq=False)
class FittedMethods:
    """The methods that were asked for, with cosine and, if there is an encoder, every score."""

    encoder: Encoder | None
    methods: Mapping[Method, FittedMethod]

    def scorer(
        self,
        method: Method,
        references: Faces,
        probes: Faces,
        seed: int,
        progress: Progress = SILENT,
    ) -> Scorer:
        """Score the references against the probes. The same seed gives the same scores."""
        making = progress.named("Making templates")
        return self.methods[method].compare(references, probes, method.generator(seed), making)


def fit_methods(
    methods: Collection[Method],
    data: Dataset,
    encoder_settings: EncoderSettings,
    settings: MethodSettings,
    seed: int,
    progress: Progress = SILENT,
) -> FittedMethods:
    """Fit `methods` on `data`. No method's draws depend on which others are fitted."""
    encoded = any(method.encoded for method in methods)
    schemes = [one for one in dict.fromkeys([COSINE, *methods]) if isinstance(one, Scheme)]
    encoding, *shares = progress.split(encoded, *(scheme.learns for scheme in schemes))
    encoder, fitted = None, dict[Method, FittedMethod]()
    if encoded:
        encoder = fit_encoder(data, encoder_settings, stream(seed, "encoder"), encoding)
        fitted |= {score: score.fit(encoder, settings) for score in SCORES.values()}
    for scheme, share in zip(schemes, shares, strict=True):
        fitted[scheme] = scheme.fit(data, settings, stream(seed, scheme.name), share)
    return FittedMethods(encoder, fitted)
