"""What helps a newcomer on every page: terms explained in place, and the step to take next."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QHBoxLayout, QLabel, QWidget

from engine.documents.glossary import explanations
from gui.widgets.preferences import recall, remember
from gui.widgets.text import button, label

_HIDDEN = "hide_terms"


class TermsLabel(QLabel):
    """Explains the terms of art in the texts beside it, and takes no room if there are none."""

    def __init__(self) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText, wordWrap=True)
        self.hide()
        self.setProperty("role", "terms")
        self.setMinimumWidth(1)
        self.given: list[str] = []  # the explanations here and before
        self._asked: object = None

    def explain(self, texts: Iterable[str], before: "TermsLabel | None" = None) -> None:
        """Explain the terms in `texts` that the label `before` and its forerunners have not."""
        texts, earlier = [*texts], before.given if before else []
        if (texts, earlier) == self._asked:  # a form asks all of its rows at every change
            return
        self._asked = texts, earlier
        new = explanations(texts, earlier)
        self.given = [*earlier, *new]
        self.setText(" ".join(new))
        self.follow_preference()

    def follow_preference(self) -> None:
        self.setVisible(bool(self.text()) and explains_terms())


def explains_terms() -> bool:
    """Whether the user wants the explanations, as newcomers do."""
    return not recall(_HIDDEN)


def set_explaining(window: QWidget, wanted: bool) -> None:
    """Show or hide the explanations in a window, and remember that."""
    remember(_HIDDEN, "" if wanted else "yes")
    for terms in window.findChildren(TermsLabel):
        terms.follow_preference()


@dataclass(frozen=True)
class NextStep:
    """What to do next, and optionally a button's text and action."""

    text: str
    button: str = ""
    action: Callable[[], object] = lambda: None


class NextStepBar(QFrame):
    """A band that shows a `NextStep`, and takes no room without one."""

    def __init__(self) -> None:
        super().__init__()
        self.hide()
        self.setProperty("role", "next")
        self._step = NextStep("")
        self._text, self.button = label(), button("", lambda: self._step.action())
        layout = QHBoxLayout(self)
        layout.setContentsMargins(12, 5, 12, 5)
        layout.addWidget(label("Next", "heading", wrap=False))
        layout.addWidget(self._text, 1)
        layout.addWidget(self.button)

    def show_step(self, step: NextStep | None) -> None:
        self._step = step or NextStep("")
        self._text.setText(self._step.text)
        self.button.setText(self._step.button)
        self.button.setVisible(bool(self._step.button))
        self.setVisible(step is not None)
