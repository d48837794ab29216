"""The folder that a run writes into."""

import os
from pathlib import Path

from spdcore.errors import SpdnasError
from spdcore.spec import ARCHITECTURE_FILE, MODEL_FILE, RESULT_FILE, Result


def claim(folder: Path) -> None:
    """Finds out before the work, not after it, whether the results can be kept."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SpdnasError(f"The output folder cannot be made: {error.strerror}") from error
    if not os.access(folder, os.W_OK):
        raise SpdnasError("The output folder is not writable.")


def write(folder: Path, model: bytes, result: Result) -> None:
    """result.json comes last, so a folder that has it has all three."""
    files = {
        ARCHITECTURE_FILE: result.architecture.model_dump_json(indent=2).encode(),
        MODEL_FILE: model,
        RESULT_FILE: result.model_dump_json(indent=2).encode(),
    }
    write_whole(folder, files)


def write_whole(folder: Path, files: dict[str, bytes]) -> None:
    """All files are whole on disk before any takes its name."""
    drafts = {name: folder / f".{name}.{os.getpid()}.part" for name in files}
    try:
        for name, content in files.items():
            with drafts[name].open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        for name, draft in drafts.items():
            draft.replace(folder / name)
    except OSError as error:
        raise SpdnasError(f"The results cannot be written: {error.strerror}") from error
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
