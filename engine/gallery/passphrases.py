"""The least that a new passphrase must be. Light to import."""

import unicodedata

from engine.errors import InputError

LEAST_CHARACTERS = 8
_LEAST_DIFFERENT = 4
_FIRST_GUESSES = ("01234567890", "abcdefghijklmnopqrstuvwxyz", "qwertyuiop", "password123")


def require_strong(passphrase: str) -> None:
    """Refuse a new passphrase that is among the first that anyone would try."""
    typed = unicodedata.normalize("NFC", passphrase).strip()
    if len(typed) < LEAST_CHARACTERS:
        flaw = f"has fewer than {LEAST_CHARACTERS} characters"
    elif len(set(typed)) < _LEAST_DIFFERENT or any(typed.lower() in one for one in _FIRST_GUESSES):
        flaw = "is too easy to guess"
    else:
        return
    raise InputError(f"The new passphrase {flaw}. Use several unrelated words.", "passphrase")
