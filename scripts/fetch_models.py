"""Fetch the default face models from the Hugging Face hub, by name and checksum.

This is set-up, and no part of the program, which opens no connection. It needs only the standard
library. HF_ENDPOINT names a mirror, and HF_HUB_OFFLINE=1 forbids fetching.
"""

import hashlib
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from resources.default_models import DEFAULT_MODELS, DefaultModel, models_folder

_TIMEOUT_SECONDS = 15
_MAX_BYTES = 100_000_000
_TRIED = "tried"  # a file in the models' folder


def fetch_once(models: Sequence[DefaultModel] = DEFAULT_MODELS) -> None:
    """Fetch what is missing, unless that has failed before."""
    missing = [model for model in models if not model.installed]
    tried = models_folder() / _TRIED
    if missing and not tried.exists() and not fetch(missing, "python -m scripts.fetch_models"):
        with suppress(OSError):
            tried.touch()


def fetch(models: Sequence[DefaultModel], command: str) -> bool:
    """Whether all these models are now there. If not, one line says why, and names `command`."""
    from http.client import HTTPException  # late: most starts have nothing to fetch

    failures: dict[str, object] = {}
    for model in models:
        try:
            model.path.parent.mkdir(parents=True, exist_ok=True)
            if not (model.installed and _is_genuine(model, model.path.read_bytes())):
                _save(model.path, _download(model))
        except (OSError, HTTPException, ValueError) as error:
            failures[model.title] = getattr(error, "reason", None) or error
    if failures:
        reasons = "; ".join(dict.fromkeys(" ".join(str(one).split()) for one in failures.values()))
        print(
            f"Could not fetch {' and '.join(failures)} ({reasons}). All else works, and photos do "
            f"with models of your own. To try again: {command}",
            file=sys.stderr,
        )
    else:
        (models_folder() / _TRIED).unlink(missing_ok=True)
    return not failures


def _download(model: DefaultModel) -> bytes:
    from urllib.request import urlopen  # late, as above

    if os.environ.get("HF_HUB_OFFLINE", "").lower() in ("1", "on", "yes", "true"):
        raise ValueError("HF_HUB_OFFLINE is set")
    hub = (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")
    address = f"{hub}/{model.repository}/resolve/main/{model.file}"
    with urlopen(address, timeout=_TIMEOUT_SECONDS) as response:
        print(f"Fetching the face model {model.title}", file=sys.stderr)
        content: bytes = response.read(_MAX_BYTES)
    if not _is_genuine(model, content):
        raise ValueError("what arrived has another checksum")
    return content


def _is_genuine(model: DefaultModel, content: bytes) -> bool:
    return hashlib.sha256(content).hexdigest() == model.sha256


def _save(path: Path, content: bytes) -> None:
    """The file appears whole or not at all, since the program takes whatever has its name."""
    with TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, "draft")
        draft.write_bytes(content)
        draft.replace(path)


def main() -> int:
    """The command `antipode-fetch-models`."""
    if sys.argv[1:]:
        print(__doc__)
        return 0 if sys.argv[1] in ("-h", "--help") else 2
    command = "python -m scripts.fetch_models" if __package__ else "antipode-fetch-models"
    if not fetch(DEFAULT_MODELS, command):
        return 1
    print(f"The face models are in {models_folder()}", file=sys.stderr)
    return 0


if __name__ == "__main__":
    sys.exit(main())
