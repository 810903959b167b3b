"""Takes the manual's pictures, on the synthetic sample: python -m scripts.screenshots"""

from tempfile import TemporaryDirectory

from PySide6.QtCore import QSettings

from engine.core.caches import use_user_cache
from gui.shell.application import leave, open_window, start_application
from gui.shell.self_test import Driver
from resources import MANUAL

PICTURES = {
    "enrollment": "Verify",
    "privacy": "Privacy",
    "verification": "Error rates",
    "capacity": "Generators",
}


def main() -> None:
    use_user_cache()
    with TemporaryDirectory() as scratch:
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, scratch)
        start_application()
        for name, title in PICTURES.items():
            window = open_window()
            driver = Driver(window)
            page = next(page for page in window.pages if page.title == title)
            driver.try_sample(page)
            driver.wait()
            window.grab().save(str(MANUAL / "images" / f"{name}.png"))
            window.hide()
    leave(0)


if __name__ == "__main__":
    main()
