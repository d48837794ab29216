"""Uploads and the files of jobs, by key: in a folder, or in an S3 bucket."""

import errno
import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Protocol

from spdnas_backend.store.errors import ServiceError

# Ceph, MinIO and Backblaze each have words of their own for it.
_FULL = re.compile("quota|storage ?full|insufficient ?(storage|capacity)|cap ?exceeded", re.I)


class Files(Protocol):
    """Every failure is an OSError, and a ConnectionError if it may pass by itself."""

    def prepare(self) -> None:
        """Make the place if it is missing."""

    def put(self, key: str, source: Path) -> None:
        """Take over a local file. It appears under its key whole, or not at all."""

    def read(self, key: str) -> bytes: ...

    def on_disk(self, key: str) -> AbstractContextManager[Path]:
        """A local path to read the file from, with its name, until the block ends."""

    def version(self, key: str) -> object:
        """Changes if the file is replaced by hand, where that can be told without a request."""

    def keys(self, folder: str) -> list[str]: ...

    def remove(self, key: str) -> None: ...

    def remove_folder(self, folder: str) -> None: ...


def open_files(place: str) -> Files:
    if place.startswith("s3://"):
        return _Bucket(place.removeprefix("s3://").strip("/"))
    if "://" in place:
        raise ServiceError("SPDNAS_FILES must be a folder, or s3://BUCKET/PREFIX")
    return _Folder(Path(place).absolute())


def try_writing(files: Files) -> None:
    with TemporaryDirectory(prefix="spdnas-probe-") as folder:
        (source := Path(folder, f"probe-{secrets.token_hex(8)}")).write_bytes(bytes(4096))
        files.put(source.name, source)
        files.remove(source.name)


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

    def version(self, key: str) -> object:
        status = (self._root / key).stat()
        return status.st_ino, status.st_mtime_ns, status.st_size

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
            self._s3 = fsspec.filesystem(
                "s3",
                use_listings_cache=False,
                skip_instance_cache=True,
                # botocore itself reads only AWS_DEFAULT_REGION.
                client_kwargs={"region_name": os.environ.get("AWS_REGION")},
            )
        except ImportError:
            raise ServiceError("files in S3 need the extra `s3`: pip install '.[s3]'") from None

    def prepare(self) -> None:
        """By a write under the prefix, since the credentials may allow nothing else."""
        try:
            try_writing(self)
        except FileNotFoundError:
            self._create()
        except OSError as error:
            if error.errno != errno.ENOSPC:  # The service must start, so that users can delete.
                raise

    def _create(self) -> None:
        region = self._s3.s3.meta.region_name
        # S3 refuses the name of its first region.
        is_first = region in (None, "us-east-1", "aws-global")
        place = {} if is_first else {"CreateBucketConfiguration": {"LocationConstraint": region}}
        with _as_os_errors(), suppress(FileExistsError):
            self._s3.call_s3("create_bucket", Bucket=self._root.partition("/")[0], **place)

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

    def version(self, key: str) -> object:
        return None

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
    except Exception as error:
        reply = getattr(error.__cause__ or error, "response", None) or {}
        status = reply.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
        cause = " ".join(str(reply.get("Error", {}).get(key, "")) for key in ("Code", "Message"))
        if status == 507 or _FULL.search(cause):
            raise OSError(errno.ENOSPC, f"the S3 bucket is full ({cause.strip()})") from error
        is_full_here = getattr(error, "errno", None) == errno.ENOSPC  # In a download.
        if is_full_here or isinstance(error, FileNotFoundError | PermissionError):
            raise
        if 300 <= status < 500 and status not in (408, 409, 429) and "Timeout" not in cause:
            raise OSError(errno.EIO, f"S3 refused ({cause.strip()})") from error
        raise ConnectionError(f"S3 is out of reach: {error}") from error
