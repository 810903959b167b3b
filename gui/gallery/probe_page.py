"""Probes against the identities that they claim."""

from PySide6.QtCore import QStringListModel, Qt
from PySide6.QtWidgets import QCompleter

from engine.core.deferred import deferred
from engine.gallery.reports.verification import present_verification
from engine.gallery.settings import VerifySettings
from gui.gallery.gallery_page import MatchingPage
from gui.inputs.workspace import Workspace
from gui.widgets.fields import TextField


class ProbePage(MatchingPage):
    title = "Verify"
    purpose = (
        "Check whether a probe shows the enrolled person whom it claims to be: its score, the "
        "decision, and where the score falls among genuine and impostor scores."
    )
    action = "Verify"
    settings_type = VerifySettings
    job = staticmethod(deferred("engine.gallery.matching:verify"))
    present = staticmethod(present_verification)
    sample_rows = ("1",)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._offered: tuple[str, ...] = ()
        self._names = QStringListModel(self)
        self._completer = completer = QCompleter(self._names, self)
        completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        completer.setFilterMode(Qt.MatchFlag.MatchContains)
        claim = self.form.field("claim")
        assert isinstance(claim, TextField)
        claim.editor.setCompleter(completer)
        # Queued, since Qt opens the list only after it has announced the edit.
        claim.editor.textEdited.connect(
            self._close_needless_list, Qt.ConnectionType.QueuedConnection
        )
        self.session.changed.connect(self._offer_names)

    def _close_needless_list(self, text: str) -> None:
        """While it is open, it swallows the click on Verify."""
        settled = self._completer.completionCount() == 1 and text in self._offered
        if (settled or not text) and (popup := self._completer.popup()):
            popup.hide()

    def _offer_names(self) -> None:
        contents = self.session.gallery.contents
        names = contents.people.names if contents else ()
        if names is not self._offered:
            self._offered = names
            self._names.setStringList(list(names))
