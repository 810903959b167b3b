from collections import Counter

import pytest

from engine.documents.palette import DARK, LIGHT, is_colour
from engine.methods.registry import METHODS, MethodSettings
from engine.privacy.settings import LISTS, AuditSettings, TradeoffSettings
from engine.verification.settings import EvaluationSettings


def test_no_method_shares_a_setting_name_with_another_or_with_an_analysis():
    """Options, forms and studies know settings by name alone, so one would hide the other."""
    own = Counter(name for method in METHODS.values() for name in method.settings.declared())
    assert list(own.elements()) == list(MethodSettings.declared())
    for analysis in (EvaluationSettings(), AuditSettings()):
        others = {name for name in vars(analysis) if name != "method_settings"}
        assert own.keys().isdisjoint({*others, *analysis.encoder.declared()})
    assert {one.name for one in LISTS}.isdisjoint(vars(TradeoffSettings()))


@pytest.mark.parametrize("name", ["cosine", "positive", "negative", "soft"])
def test_colour_names_in_saved_studies_still_draw_their_methods_hue(name):
    assert is_colour(name)
    for theme in (LIGHT, DARK):
        assert theme.colour(name) == theme.colour(METHODS[name].colour)
