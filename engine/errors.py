"""The one kind of error that users are meant to see."""


class InputError(Exception):
    """Bad input, described in plain words with its cause and remedy.

    `field` names the setting or job input at fault, so that the window can show the message
    beside it.
    """

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


def explain(error: BaseException) -> str | None:
    """The message for a failure that users can act on, or None for a fault of the program."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError):
        place = f"{error.filename}: " if error.filename else ""
        return f"{place}{error.strerror or error}."
    if isinstance(error, MemoryError):
        return "There is not enough free memory for this. Close other programs or use fewer rows."
    return None
