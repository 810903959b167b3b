"""The field that every page which compares scoring methods has."""

from engine.core.settings import Settings
from engine.methods.registry import methods_named
from engine.verification.settings import methods_for_several
from gui.pages.form import Form
from gui.widgets.fields import ChecklistField


def add_methods_field(form: Form, settings_type: type[Settings]) -> None:
    """Add a checklist of the methods that these settings offer."""
    methods = settings_type.declared()["methods"]
    choices = ChecklistField(
        {one.name: one.short_title or one.title for one in methods_named(methods.choices)}
    )
    form.add("methods", methods.label, choices, methods.help).set_value(methods.default)
    in_force = methods.default

    def follow_datasets(name: str) -> None:
        """Several datasets have another default, which replaces methods that nobody changed."""
        nonlocal in_force
        if name == "data":
            several = isinstance(form.value("data"), tuple)
            given = {"fit": form.value("fit"), "erase": form.value("erase")}
            default = methods_for_several(given).get("methods") if several else None
            if choices.value() == in_force:
                in_force = default or methods.default
                choices.set_value(in_force)

    form.changed.connect(follow_datasets)
