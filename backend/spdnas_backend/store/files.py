"""Uploads and the files of jobs, by key: in a folder, or in an S3 bucket."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Protocol

from spdnas_backend.store.errors import ServiceError


class Files(Protocol):
    """Every failure is an OSError, and a ConnectionError if it may pass by itself."""

    def prepare(self) -> None:
        """Make the place if it is missing."""

    def put(self, key: str, source: Path) -> None:
        """Take over a local file. It appears under its key whole, or not at all."""

    def read(self, key: str) -> bytes: ...

    def on_disk(self, key: str) -> AbstractContextManager[Path]:
        """A local path to read the file from, with its name, until the block ends."""

    def keys(self, folder: str) -> list[str]: ...

    def remove(self, key: str) -> None: ...

    def remove_folder(self, folder: str) -> None: ...


def open_files(place: str) -> Files:
    if place.startswith("s3://"):
        return _Bucket(place.removeprefix("s3://").strip("/"))
    if "://" in place:
        raise ServiceError("SPDNAS_FILES must be a folder, or s3://BUCKET/PREFIX")
    return _Folder(Path(place).absolute())


class _Folder:
    """Not fsspec's local file system, which neither syncs nor leaves a `*` in a path alone."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def prepare(self) -> None:
        self._root.mkdir(parents=True, exist_ok=True)

    def put(self, key: str, source: Path) -> None:
        target = self._root / key
        partial = target.with_name(f"{target.name}.partial")
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            shutil.move(source, partial)
            _sync(partial)
            partial.replace(target)
            _sync(target.parent)
        finally:
            partial.unlink(missing_ok=True)

    def read(self, key: str) -> bytes:
        return (self._root / key).read_bytes()

    @contextmanager
    def on_disk(self, key: str) -> Iterator[Path]:
        path = self._root / key
        path.stat()  # A missing file raises here, as in a bucket.
        yield path

    def keys(self, folder: str) -> list[str]:
        return [
            Path(parent, name).relative_to(self._root).as_posix()
            for parent, _, names in os.walk(self._root / folder)
            for name in names
        ]

    def remove(self, key: str) -> None:
        (self._root / key).unlink(missing_ok=True)

    def remove_folder(self, folder: str) -> None:
        shutil.rmtree(self._root / folder, ignore_errors=True)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class _Bucket:
    """The address and the credentials come from the AWS_* variables."""

    def __init__(self, root: str) -> None:
        import fsspec

        self._root = root
        try:
            # Other processes write too, so a remembered listing would be wrong.
            self._s3 = fsspec.filesystem("s3", use_listings_cache=False, skip_instance_cache=True)
        except ImportError:
            raise ServiceError("files in S3 need the extra `s3`: pip install '.[s3]'") from None

    def prepare(self) -> None:
        with _as_os_errors():
            self._s3.makedirs(self._root.partition("/")[0], exist_ok=True)

    def put(self, key: str, source: Path) -> None:
        with _as_os_errors():
            self._s3.put_file(str(source), f"{self._root}/{key}")

    def read(self, key: str) -> bytes:
        with _as_os_errors():
            return bytes(self._s3.cat_file(f"{self._root}/{key}"))

    @contextmanager
    def on_disk(self, key: str) -> Iterator[Path]:
        with TemporaryDirectory(prefix="spdnas-copy-") as folder:
            path = Path(folder, PurePosixPath(key).name)
            with _as_os_errors():
                self._s3.get_file(f"{self._root}/{key}", str(path))
            yield path

    def keys(self, folder: str) -> list[str]:
        with _as_os_errors():
            paths = self._s3.find(f"{self._root}/{folder}")
        keys = (path.removeprefix(f"{self._root}/") for path in paths)
        return [key for key in keys if key != folder]  # Some servers list an empty folder itself.

    def remove(self, key: str) -> None:
        with _as_os_errors():
            self._s3.rm_file(f"{self._root}/{key}")

    def remove_folder(self, folder: str) -> None:
        for key in self.keys(folder):
            self.remove(key)


@contextmanager
def _as_os_errors() -> Iterator[None]:
    """All but a clear refusal counts as an outage, so that a finished run waits for S3."""
    try:
        yield
    except (FileNotFoundError, PermissionError):
        raise
    except Exception as error:
        if getattr(error, "errno", None) == errno.ENOSPC:  # Of this machine, in a download.
            raise
        raise ConnectionError(f"S3 is out of reach: {error}") from error
