"""The field that every page which compares scoring methods has."""

from engine.core.settings import Settings
from engine.methods.registry import methods_named
from gui.pages.form import Form
from gui.widgets.fields import ChecklistField


def add_methods_field(form: Form, settings_type: type[Settings]) -> None:
    """Add a checklist of the methods that these settings offer."""
    methods = settings_type.declared()["methods"]
    choices = ChecklistField(
        {one.name: one.short_title or one.title for one in methods_named(methods.choices)}
    )
    form.add("methods", methods.label, choices, methods.help).set_value(methods.default)
