"""The window's look, which follows the system's light or dark scheme unless told otherwise."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

from engine.documents.palette import DARK, LIGHT, Theme
from gui.widgets.preferences import recall, remember
from resources import RESOURCES

SCHEMES = {"System": None, "Light": LIGHT, "Dark": DARK}


def current_theme() -> Theme:
    """The light or dark theme, whichever the window has now."""
    return DARK if QApplication.palette().window().color().lightness() < 128 else LIGHT


def chosen_scheme() -> str:
    """The name in `SCHEMES` that the user last chose."""
    return recall("colours", "System")


def choose_scheme(scheme: str) -> None:
    """Apply a scheme and remember it."""
    remember("colours", scheme)
    apply_scheme(scheme)


def apply_scheme(scheme: str) -> None:
    """Restyle the whole program. Widgets that paint themselves get a palette-change event."""
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    system_is_dark = application.styleHints().colorScheme() == Qt.ColorScheme.Dark
    theme = SCHEMES.get(scheme) or (DARK if system_is_dark else LIGHT)
    if application.property("dark") == theme.dark:
        return
    application.setProperty("dark", theme.dark)
    application.setPalette(_palette(theme))
    sheet = (RESOURCES / "window.qss").read_text(encoding="utf-8")
    edge = QColor(theme.line).lighter(135) if theme.dark else QColor(theme.line).darker(120)
    extras = {"edge": edge.name(), "tick": (RESOURCES / "tick.png").as_posix()}
    application.setStyleSheet(sheet % (vars(theme) | extras))


def _palette(theme: Theme) -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(QColor(theme.paper), QColor(theme.window))
    inks = (role.WindowText, role.Text, role.ButtonText, role.ToolTipText)
    colours = dict.fromkeys(inks, theme.ink) | {
        role.Base: theme.paper,
        role.ToolTipBase: theme.paper,
        role.AlternateBase: theme.window,
        role.PlaceholderText: theme.faint_ink,
        role.Highlight: theme.accent,
        role.Accent: theme.accent,
        role.HighlightedText: "#ffffff",
        role.Link: theme.colour("genuine"),
    }
    for part, colour in colours.items():
        palette.setColor(part, QColor(colour))
    for part in inks:
        palette.setColor(QPalette.ColorGroup.Disabled, part, QColor(theme.faint_ink).darker(85))
    return palette
