"""Files that are whole, or not there."""

import os
from pathlib import Path

from spdcore.errors import SpdnasError


def write_whole(folder: Path, files: dict[str, bytes], what: str = "The results") -> None:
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
        raise SpdnasError(f"{what} cannot be written to {folder}: {error.strerror}") from error
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
