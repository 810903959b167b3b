"""The fields that every page which compares scoring methods has."""

from engine.core.settings import Settings
from engine.verification.settings import METHOD_TITLES
from gui.pages.form import Form
from gui.widgets.fields import ChecklistField

_TITLES = METHOD_TITLES | {"ive": "Elimination", "noise": "Cosine noise"}  # to fit two abreast


def add_methods_and_fitting_set(form: Form, settings_type: type[Settings]) -> None:
    methods = settings_type.declared()["methods"]
    choices = ChecklistField({method: _TITLES[method] for method in methods.choices})
    form.add("methods", methods.label, choices, methods.help).set_value(methods.default)
    form.add_dataset(
        "fit", "Fitting set", "Other people, to fit the encoder on.", unset="People set aside"
    )
