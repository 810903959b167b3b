"""The cryptography: AES-256-GCM under a random data key, which a passphrase's key wraps."""

from __future__ import annotations

import hashlib
import os
import unicodedata

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from engine.core.progress import Progress
from engine.core.workers import run_detached
from engine.gallery.database import Damage
from engine.gallery.settings import require_strong

NONCE_BYTES = 12
OVERHEAD = NONCE_BYTES + 16
COST = 17  # scrypt's N is 2^COST, which takes 128 MB
_COSTS = range(10, 21)  # a file must not be able to ask for more than 1 GB and a few seconds
_KEY_BYTES, _SALT_BYTES, _CHECK_BYTES = 32, 16, 8
_LOCK_BYTES = 1 + _SALT_BYTES + _KEY_BYTES + OVERHEAD + _CHECK_BYTES


class Key:
    """An AES-256-GCM key. A value's `label` says where it belongs, and it decrypts nowhere else."""

    def __init__(self, secret: bytes) -> None:
        self._cipher = AESGCM(secret)

    def encrypt(self, plain: bytes, label: bytes) -> bytes:
        nonce = os.urandom(NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, plain, label)

    def decrypt(self, encrypted: bytes, label: bytes) -> bytes:
        try:
            return self._cipher.decrypt(encrypted[:NONCE_BYTES], encrypted[NONCE_BYTES:], label)
        except (InvalidTag, ValueError):
            raise Damage(f"its {label.decode()} was changed") from None


def new_key(passphrase: str, progress: Progress) -> tuple[Key, bytes]:
    """A fresh data key, and the lock from which `unlock` gets it back."""
    require_strong(passphrase)
    secret, salt = os.urandom(_KEY_BYTES), os.urandom(_SALT_BYTES)
    body = bytes([COST]) + salt + _derive(passphrase, salt, COST, progress).encrypt(secret, b"key")
    return Key(secret), body + _checksum(body)


def unlock(lock: bytes, passphrase: str, progress: Progress) -> Key | None:
    """The data key, or None if the passphrase is wrong."""
    body = lock[:-_CHECK_BYTES]
    # The checksum is no defence. It keeps damage from being blamed on the passphrase.
    if len(lock) != _LOCK_BYTES or lock[-_CHECK_BYTES:] != _checksum(body) or body[0] not in _COSTS:
        raise Damage("its key was changed")
    wrapping = _derive(passphrase, body[1 : 1 + _SALT_BYTES], body[0], progress)
    try:
        return Key(wrapping.decrypt(body[1 + _SALT_BYTES :], b"key"))
    except Damage:
        return None


def _derive(passphrase: str, salt: bytes, cost: int, progress: Progress) -> Key:
    # Keyboards differ in how they compose accents.
    typed = unicodedata.normalize("NFC", passphrase).encode(errors="surrogateescape")

    def stretch() -> bytes:
        # hashlib's scrypt releases the GIL, so the window stays alive meanwhile.
        try:
            return hashlib.scrypt(
                typed, salt=salt, n=2**cost, r=8, p=1, maxmem=2**31 - 1, dklen=_KEY_BYTES
            )
        except ValueError as error:  # the parameters are valid, so OpenSSL got no memory
            raise MemoryError from error

    return Key(run_detached(stretch, progress))


def _checksum(body: bytes) -> bytes:
    return hashlib.sha256(body).digest()[:_CHECK_BYTES]
