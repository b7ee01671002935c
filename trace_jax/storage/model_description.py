"""model.json: what a model folder holds, with a checksum of each of its files."""

import json
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from trace_jax.storage.digests import digest, file_digest
from trace_jax.storage.files import read_json, write_json
from trace_jax.terminal.errors import InputError, MissingFileError

DESCRIPTION = "model.json"
PARAMS = "params"
NEWEST_FORMAT = 3
# Orbax writes its timings here, so the file differs between two savings of one model.
TIMINGS = "_CHECKPOINT_METADATA"


def write_description(folder: Path, description: dict[str, Any]) -> None:
    """Call it last: the checksums cover the files that the folder has by then."""
    paths = sorted(path for path in folder.rglob("*") if path.is_file() and path.name != TIMINGS)
    checksums = {path.relative_to(folder).as_posix(): file_digest(path) for path in paths}
    write_json(folder / DESCRIPTION, description | {"checksums": {DESCRIPTION: _checksum(description)} | checksums})


@contextmanager
def opened_description(folder: Path) -> Generator[dict[str, Any]]:
    """Verifies the folder. Whatever goes wrong while the caller reads the rest is reported as the folder's fault."""
    for part in (folder, folder / DESCRIPTION):
        if not part.exists():
            raise _missing(folder, part)
    try:
        description = read_json(folder / DESCRIPTION)
        if description["format_version"] > NEWEST_FORMAT:
            raise ValueError(f"its format, version {description['format_version']}, needs a newer trace-jax")
        if "decoder" in description and not (folder / PARAMS).exists():
            raise _missing(folder, folder / PARAMS)
        _verify(folder, description.pop("checksums", {}), description)
        yield description
    except MissingFileError:
        raise
    except Exception as error:  # Orbax raises plain Exception for a damaged array.
        is_garbled = isinstance(error, json.JSONDecodeError | UnicodeError | KeyError)
        reason = f"its description is damaged ({error})" if is_garbled else str(error).partition("\n")[0]
        raise InputError(f"The model in {folder} cannot be opened: {reason[:300]}") from error


def _missing(folder: Path, part: Path) -> MissingFileError:
    return MissingFileError(f"There is no saved model checkpoint in {folder}: {part} does not exist.")


def _verify(folder: Path, checksums: dict[str, str], description: dict[str, Any]) -> None:
    """Orbax reads a changed weight without complaint. Models from before 0.3.0 have no checksums."""
    for name, checksum in checksums.items():
        path = folder / name
        found = _checksum(description) if name == DESCRIPTION else path.is_file() and file_digest(path)
        if found != checksum:
            raise ValueError(f"{name} is missing, damaged or changed. Restore it from a copy, or train again.")


def _checksum(description: dict[str, Any]) -> str:
    """Of the content, so that other line ends or indents are no damage."""
    return digest(json.dumps(description, sort_keys=True).encode())
