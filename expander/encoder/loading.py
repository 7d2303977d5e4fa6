"""Finding the encoder that `--model` names, and installing it in the home directory on first use."""

import hashlib
import logging
import os
import re
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

lazy import huggingface_hub
lazy from filelock import FileLock
lazy from huggingface_hub import constants

from expander.encoder.model import METADATA_FILE, Encoder
from expander.errors import ExpanderError, StoreError
from expander.storage.home import find_home
lazy from expander.encoder.conversion import MODEL_FILES, WEIGHTS_FILE, convert_model

type ModelSource = str | os.PathLike[str] | Encoder | None
"""A name on the Hugging Face Hub, a directory, `none`, a loaded encoder, or None for the default."""

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_CONNECT_TIMEOUT_SECONDS = 4
_MAX_METADATA_TIMEOUT_SECONDS = 3600
_RETRY_INTERVAL_SECONDS = 24 * 3600

_logger = logging.getLogger("expander")
_unavailable_reasons: dict[str, str] = {}
_open_encoder = cache(Encoder)


def load_encoder(
    model: ModelSource = None, home: str | os.PathLike[str] | None = None, *, retry: bool = False
) -> Encoder | None:
    """Return the encoder for `model`, which defaults to `EXPANDER_MODEL` and then to `DEFAULT_MODEL`.

    Return None for `none`, and for a model that is unavailable: that is logged once, and
    `get_unavailable_reason` gives the cause. A failed download is not repeated for a day, unless `retry`.
    """
    if isinstance(model, Encoder):
        return model
    name = _resolve_model_name(model)
    if name.lower() == "none":
        return None
    try:
        encoder = _open_encoder(_ensure_converted(name, find_home(home) / "models", retry=retry))
    except (ExpanderError, OSError) as error:
        reason = f"The encoder {name} is unavailable: {str(error).rstrip('.')}."
        if not isinstance(error, _RecentFailureError) and _unavailable_reasons.get(name) != reason:
            _logger.warning("%s Continuing without it, so fewer words are added.", reason)
        _unavailable_reasons[name] = reason
        return None
    _unavailable_reasons.pop(name, None)
    return encoder


def get_unavailable_reason(model: ModelSource = None) -> str | None:
    """Return why `load_encoder(model)` last returned None. None if it succeeded, or `model` is `none`."""
    return None if isinstance(model, Encoder) else _unavailable_reasons.get(_resolve_model_name(model))


class _RecentFailureError(StoreError):
    """An earlier process failed to download the model, and has logged that."""


def _resolve_model_name(model: str | os.PathLike[str] | None) -> str:
    return os.fspath(model or os.environ.get("EXPANDER_MODEL") or DEFAULT_MODEL)


def _ensure_converted(name: str, models_directory: Path, *, retry: bool) -> Path:
    """Return the directory of the converted model, creating it atomically if it is missing."""
    source = Path(name).expanduser()
    if (source / METADATA_FILE).is_file():
        return source.resolve()
    if is_local := source.is_dir():
        # Keyed by the files' sizes and times, so that a retrained model is converted again.
        versions = sorted((file.name, file.stat().st_size, file.stat().st_mtime) for file in source.iterdir())
        target = models_directory / hashlib.sha256(f"{source.resolve()}{versions}".encode()).hexdigest()[:16]
    elif _HUB_NAME.fullmatch(name):
        target = models_directory / name.replace("/", "--")
    else:
        raise StoreError("it is neither a directory nor a Hugging Face name of the form OWNER/MODEL")
    if target.is_dir():
        return target

    models_directory.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{target}.lock"):
        if not target.is_dir():
            staging = Path(f"{target}.partial")
            try:
                (staging / "converted").mkdir(parents=True, exist_ok=True)
                if is_local:
                    convert_model(name, source, staging / "converted")
                else:
                    with _remember_failure(Path(f"{target}.failed"), retry=retry):
                        _download_model(name, staging)
                        convert_model(name, staging, staging / "converted")
                (staging / "converted").rename(target)
            finally:
                shutil.rmtree(staging, ignore_errors=True)
    return target


@contextmanager
def _remember_failure(failure_path: Path, *, retry: bool) -> Iterator[None]:
    """Record an error of the block in `failure_path`, and raise a recent one instead of running it again."""
    failure_time = failure_path.stat().st_mtime if failure_path.exists() else 0
    if not retry and time.time() - failure_time < _RETRY_INTERVAL_SECONDS:
        raise _RecentFailureError(failure_path.read_text("utf-8"))
    try:
        yield
    except ExpanderError as error:
        message = f"{error}. Pass --model DIRECTORY for a local copy, or delete {failure_path} to retry today"
        failure_path.write_text(message, "utf-8")
        raise StoreError(message) from error
    failure_path.unlink(missing_ok=True)


def _download_model(name: str, directory: Path) -> None:
    # A very large HF_HUB_ETAG_TIMEOUT overflows the socket timeout of some httpcore releases.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _MAX_METADATA_TIMEOUT_SECONDS)
    try:
        # One request with no retries comes first: offline, the download itself retries for minutes.
        weights = huggingface_hub.get_hf_file_metadata(
            huggingface_hub.hf_hub_url(name, WEIGHTS_FILE), timeout=_CONNECT_TIMEOUT_SECONDS
        )
        print(f"Downloading the encoder {name} ({(weights.size or 0) / 1e6:.0f} MB), once.", file=sys.stderr)
        huggingface_hub.snapshot_download(name, allow_patterns=list(MODEL_FILES), local_dir=directory)
    except Exception as error:  # The hub client passes on the errors of its HTTP and Xet libraries.
        cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        raise StoreError(f"the download failed ({cause})") from error
