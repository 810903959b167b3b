"""The field that every page which compares scoring methods has."""

from engine.core.settings import Settings
from engine.verification.settings import METHOD_TITLES
from gui.pages.form import Form
from gui.widgets.fields import ChecklistField

_TITLES = METHOD_TITLES | {"ive": "Elimination", "noise": "Cosine noise"}  # to fit two abreast


def add_methods_field(form: Form, settings_type: type[Settings]) -> None:
    """Add a checklist of the methods that these settings offer."""
    methods = settings_type.declared()["methods"]
    choices = ChecklistField({method: _TITLES[method] for method in methods.choices})
    form.add("methods", methods.label, choices, methods.help).set_value(methods.default)
