"""A page's inputs and settings: named fields in a column, each with room for its problem."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QScrollArea, QWidget

from engine.app.analyses import DeclaredInput, Input
from engine.core.errors import InputError
from engine.core.settings import Setting, Settings
from gui.inputs.dataset_field import DatasetField, short_description
from gui.inputs.workspace import Workspace
from gui.pages.rows import ComparedDatasetField, FormRow, SystemsRow, vertical
from gui.widgets.fields import (
    ChecklistField,
    ChoiceField,
    FileField,
    FormField,
    choice_options,
    setting_field,
)
from gui.widgets.guidance import TermsLabel
from gui.widgets.text import show_text, tool_button

AnyField = TypeVar("AnyField", bound=FormField)
AnySettings = TypeVar("AnySettings", bound=Settings)


class Form(QScrollArea):
    """A column of fields, named as the job's inputs and settings. A hidden one counts as unset."""

    changed = Signal(str)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(widgetResizable=True)
        self._workspace = workspace
        self.last_terms: TermsLabel | None = None  # the last that shows without “Advanced”
        self._rows: dict[str, FormRow] = {}
        self._required: set[str] = set()
        self._advanced = QWidget(visible=False)
        self.advanced_button = tool_button("Advanced", "Settings that are rarely changed.")
        self.advanced_button.setCheckable(True)
        self.advanced_button.setAutoRaise(True)
        self.advanced_button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.advanced_button.toggled.connect(self._unfold)
        content = QWidget()
        outer = vertical(content)
        outer.setContentsMargins(12, 12, 12, 6)
        self._main_rows, self._advanced_rows = vertical(None), vertical(self._advanced)
        outer.addLayout(self._main_rows)
        outer.addWidget(self.advanced_button)
        outer.addWidget(self._advanced)
        outer.addStretch()
        self.advanced_button.hide()
        self._unfold(False)
        self.setWidget(content)
        self.setFrameShape(QScrollArea.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def add(
        self, name: str, title: str, field: AnyField, help: str = "", *, advanced: bool = False
    ) -> AnyField:
        self._add_row(name, FormRow(title, field, help), advanced=advanced)
        return field

    def add_widget(self, widget: QWidget, *, advanced: bool = False) -> None:
        """Add what holds no value, such as a heading or a row of buttons."""
        (self._advanced_rows if advanced else self._main_rows).addWidget(widget)
        if advanced:
            self.advanced_button.show()

    def add_dataset(
        self, name: str, title: str, help: str, *, unset: str = "", many: bool = False
    ) -> DatasetField:
        """Add a dataset field. `unset` says what happens without one, and makes it optional."""
        if not unset:
            self._required.add(name)
        prompt = "Open or drop data." if many else "Choose…"
        field = DatasetField(self._workspace, unset or prompt, many)
        return self.add(name, title, self._watched(name, field), help)

    def add_input(self, declared: DeclaredInput) -> FormField:
        """Add the field for one of an analysis's inputs."""
        name, title, unset = declared.name, declared.label, declared.unset
        if not unset:
            self._required.add(name)
        if declared.several:
            row = SystemsRow(title, partial(self._system_field, declared), declared.help)
            row.removed.connect(partial(self._remove_system, row))
            self._add_row(name, row)
            self._line_up_systems()
            return row.field
        if declared.kind != "file":
            many = declared.kind == "datasets"
            field = self.add_dataset(name, title, declared.help, unset=unset, many=many)
            field.waits_for_run = True
            return field
        return self.add(name, title, FileField(title, unset=unset), declared.help)

    def add_settings(
        self,
        settings_type: type[Settings],
        *names: str,
        omit: Collection[str] = (),
        attributes_of: tuple[str, ...] = ("data",),
    ) -> None:
        """Add the named settings, or all that have no field yet.

        Settings that name attributes offer those of the first dataset field in `attributes_of`
        that has a choice.
        """
        declared = settings_type.declared()
        for name in names or [name for name in declared if name not in {*omit, *self._rows}]:
            one = declared[name]
            title = "" if one.kind is bool else one.label
            self.add(name, title, setting_field(one), one.help, advanced=one.advanced)
            if one.attribute:
                self._follow_attributes(one, attributes_of)

    def field(self, name: str) -> FormField:
        return self._rows[name].field

    def value(self, name: str) -> Any:
        return self._rows[name].value()

    def values(self) -> dict[str, Any]:
        """What every field holds, shown or not. Raises InputError for text that cannot be read."""
        return {name: row.value() for name, row in self._rows.items()}

    def set_values(self, values: Mapping[str, Any]) -> None:
        """Set the fields named, in the order given. Other names are ignored."""
        for name, value in values.items():
            if name in self._rows:
                self._rows[name].set_value(value)

    def show_field(self, name: str, shown: bool) -> None:
        self._rows[name].wanted = shown
        self._rows[name].setVisible(self._rows[name].shown)
        self._line_up_systems()
        self._explain_terms()

    def show_applying(self, settings_type: type[Settings]) -> None:
        """Hide the settings that would have no effect, given the rest of the form."""
        values: dict[str, Any] = self.chosen_inputs()
        names = [name for name in settings_type.declared() if name in self._rows]
        for name in names:
            if self._rows[name].wanted:
                with suppress(InputError):  # half typed, so its default decides
                    values[name] = self.value(name)
        applying = settings_type.in_effect(values)
        for name in names:
            row = self._rows[name]
            if row.applies != (name in applying):
                row.applies = name in applying
                row.setVisible(row.shown)
        self._explain_terms()

    def set_hint(self, name: str, text: str) -> None:
        """Show a faint line under the field."""
        show_text(self._rows[name].hint, text)

    def settings(self, settings_type: type[AnySettings], **fixed: Any) -> AnySettings:
        """The shown fields and `fixed` as settings. Raises InputError for a bad value."""
        shown = [name for name in settings_type.declared() if self._is_shown(name)]
        return settings_type.from_values({name: self.value(name) for name in shown} | fixed)

    def inputs(self) -> dict[str, Input]:
        """The datasets and files. Raises InputError if one that is required is missing."""
        inputs: dict[str, Input] = {}
        for name, row in self._rows.items():
            if row.field.is_input:
                inputs[name] = row.value() if row.shown else None
                if row.shown and name in self._required and not row.is_filled:
                    raise InputError("Choose this first, or drop a file here.", name)
        return inputs

    def chosen_inputs(self) -> dict[str, Input]:
        """What the input fields that are shown hold, whether or not that is enough for a run."""
        rows = self._rows.items()
        return {name: row.value() for name, row in rows if row.field.is_input and row.shown}

    def first_missing(self) -> str | None:
        """The title of the first input that a run needs and that is not chosen."""
        rows = (row for name, row in self._rows.items() if name in self._required)
        return next((row.title for row in rows if row.shown and not row.is_filled), None)

    def first_dataset_field(self) -> DatasetField | None:
        fields = (row.field for row in self._rows.values() if row.shown)
        return next((field for field in fields if isinstance(field, DatasetField)), None)

    def show_problem(self, message: str, name: str) -> bool:
        """Show the message under the named field, if the form shows that field."""
        if not self._is_shown(name):
            return False
        row = self._rows[name]
        if self._advanced.isAncestorOf(row):
            self.advanced_button.setChecked(True)
        show_text(row.problem, message)
        row.field.setFocus()
        self.ensureWidgetVisible(row, 0, 120)
        return True

    def clear_problems(self) -> None:
        for row in self._rows.values():
            show_text(row.problem, "")

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._explain_terms()

    def _explain_terms(self) -> None:
        """Explain each term of art under the first field that shows it."""
        rows = [row for row in self._rows.values() if row.shown and self.isVisible()]
        before, self.last_terms = None, None
        for row in sorted(rows, key=self._advanced.isAncestorOf):
            row.terms.explain(row.texts, before)
            before = row.terms
            if not self._advanced.isAncestorOf(row):
                self.last_terms = before

    def _add_row(self, name: str, row: FormRow, *, advanced: bool = False) -> None:
        self._rows[name] = row
        self.add_widget(row, advanced=advanced)
        row.changed.connect(lambda: self._on_changed(name))

    def _watched(self, name: str, field: DatasetField) -> DatasetField:
        field.refreshed.connect(lambda: self._describe(name))
        field.left_out.connect(lambda message: self.show_problem(message, name))
        return field

    def _system_field(self, declared: DeclaredInput) -> FormField:
        if declared.kind == "file":
            return FileField(declared.label, unset=declared.unset, several=True)
        field = ComparedDatasetField(self._workspace, declared.unset or "Choose…")
        field.waits_for_run = True
        return self._watched(declared.name, field)

    def _system_rows(self) -> dict[str, SystemsRow]:
        """The shown rows that have a field for each system. The first says how many there are."""
        rows = self._rows.items()
        return {name: row for name, row in rows if isinstance(row, SystemsRow) and row.shown}

    def _line_up_systems(self) -> None:
        """Give each row that is in use as many fields as there are systems."""
        rows = self._system_rows()
        lead = next(iter(rows.values()), None)
        for name, row in rows.items():
            row.add_button.setVisible(row is lead)
            if lead and (name in self._required or row.value() is not None):
                row.pad(len(lead.fields))

    def _remove_system(self, row: SystemsRow, place: int) -> None:
        rows = [*self._system_rows().values()]
        for one in rows if row is rows[0] else [row]:
            one.remove(place)

    def _is_shown(self, name: str) -> bool:
        return name in self._rows and self._rows[name].shown

    def _on_changed(self, name: str) -> None:
        show_text(self._rows[name].problem, "")
        self._describe(name)
        self._line_up_systems()
        self._explain_terms()
        self.changed.emit(name)

    def _describe(self, name: str) -> None:
        row = self._rows[name]
        if isinstance(row, SystemsRow) and len(row.fields) > 1:
            given = [one for one in row.values() if one is not None]
            names = [one.name if isinstance(one, Path) else short_description(one) for one in given]
            self.set_hint(name, "\n".join(names))
        elif isinstance(row.field, DatasetField):
            chosen = row.field.datasets()
            self.set_hint(name, short_description(chosen[0]) if len(chosen) == 1 else "")
        elif isinstance(row.field, FileField):
            path = row.field.value()
            self.set_hint(name, path.name if path else "")

    def _follow_attributes(self, declared: Setting, sources: tuple[str, ...]) -> None:
        target = self.field(declared.name)
        assert isinstance(target, ChoiceField | ChecklistField)
        fields = [field for name in sources if isinstance(field := self.field(name), DatasetField)]

        def offer() -> None:
            datasets = next(filter(None, (field.datasets() for field in fields)), ())
            names = dict.fromkeys(name for dataset in datasets for name in dataset.attributes)
            target.set_options(choice_options(declared, list(names)))

        for field in fields:
            field.changed.connect(offer)
            field.refreshed.connect(offer)

    def _unfold(self, unfolded: bool) -> None:
        self._advanced.setVisible(unfolded)
        arrow = Qt.ArrowType.DownArrow if unfolded else Qt.ArrowType.RightArrow
        self.advanced_button.setArrowType(arrow)
