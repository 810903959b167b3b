"""The box at the top of a form that says which gallery is open, and opens or saves one."""

from PySide6.QtWidgets import QFrame, QHBoxLayout, QVBoxLayout

from engine.core.wording import counted
from engine.gallery.gallery import Gallery
from gui.gallery.session import GallerySession
from gui.widgets.fields import FormField
from gui.widgets.job_bar import JobBar
from gui.widgets.text import label, tool_button, tooltip


class GalleryField(FormField):
    def __init__(self, session: GallerySession) -> None:
        super().__init__()
        self._session = session
        self._title, self._status = label(role="heading"), label(role="faint")
        buttons = QHBoxLayout()
        buttons.setSpacing(4)
        self._new = tool_button("New", "Start an empty gallery, in memory until you save it.")
        self._open = tool_button("Open…", "Open a gallery file. You can also drop one here.")
        self._save = tool_button("Save…", "Write the gallery to an encrypted file.")
        self._leave = tool_button("Leave sample", "Go back to your own gallery.")
        actions = session.new, session.leave_sample, session.browse, session.save_as
        for tool, act in zip(
            (self._new, self._leave, self._open, self._save), actions, strict=True
        ):
            tool.clicked.connect(act)
            buttons.addWidget(tool)
        buttons.addStretch()
        card = QFrame()
        card.setProperty("role", "card")
        column = QVBoxLayout(card)
        column.setContentsMargins(9, 6, 9, 8)
        column.setSpacing(3)
        column.addWidget(self._title)
        column.addWidget(self._status)
        column.addLayout(buttons)
        column.addWidget(JobBar(session.runner))
        self.hold(card)
        self.setFocusProxy(self._open)
        session.switched.connect(self.changed)
        session.changed.connect(self._describe)
        self._describe()

    def value(self) -> Gallery:
        return self._session.gallery

    def _describe(self) -> None:
        gallery, sample = self._session.gallery, self._session.showing_sample
        people = counted(
            len(gallery.contents.people) if gallery.contents else 0, "person", "people"
        )
        place = "every change is saved" if gallery.path else "in memory only"
        self._title.setText(gallery.title)
        self._title.setToolTip(tooltip(str(gallery.path or "")))
        self._status.setText(f"{people} · {place}")
        self._new.setVisible(not sample)
        self._leave.setVisible(sample)
        self._save.setText("Save as…" if gallery.path else "Save…")
        self._save.setEnabled(gallery.contents is not None)
