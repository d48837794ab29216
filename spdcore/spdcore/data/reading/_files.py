"""Files on disk and in archives behind one face, and the limits on reading them."""

import gzip
import io
import os
import posixpath
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import IO, Any, Literal, Self

from charset_normalizer import from_bytes

from spdcore.data.reading._recording import UncutRecording
from spdcore.data.samples import AmbiguousDataError, Limits, as_trained, enforce, printable
from spdcore.errors import DataError, SpdnasError
from spdcore.spec import DataSettings, Packing, TaskName

_ENTRY_BYTES = 512
_ENCRYPTED = 0x1
_ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252"]


@dataclass(frozen=True, slots=True)
class File:
    name: str
    """Within its archive or folder, with forward slashes. It is never used as a path."""
    size: int
    open: Callable[[], IO[bytes]]

    @property
    def suffix(self) -> str:
        return posixpath.splitext(self.name)[1].lower()

    @property
    def stem(self) -> str:
        return posixpath.splitext(posixpath.basename(self.name))[0]

    @property
    def folders(self) -> list[str]:
        return [folder for folder in self.name.split("/")[:-1] if folder not in ("", ".", "..")]


@dataclass
class Reading:
    """The state of one `read_dataset` call."""

    settings: DataSettings
    given_limits: Limits | None = None
    notes: list[str] = field(default_factory=list)
    unpacked: int = 0
    packing: Packing = "auto"
    beside: Callable[[File], Sequence[File]] = lambda _: ()
    """The files in the folder of this one, where a recording may keep its data or its events."""
    above: Callable[[File], Sequence[Sequence[File]]] = lambda _: ()
    """Those in each folder above it, the outermost first, where BIDS may keep its tables."""
    task: TaskName = "auto"
    watch: Callable[[UncutRecording], None] | None = None
    """Is shown each recording, even one that the settings then fail to cut."""

    @cached_property
    def limits(self) -> Limits:
        return self.given_limits or Limits.from_environment()

    @property
    def wants_labels(self) -> bool:
        """True for training, adapting and explaining, and false for predictions."""
        return self.settings.read.strict or as_trained(self.settings.epochs).by_labels

    def amended(self, part: Literal["read", "epochs"], **values: Any) -> Self:
        """With other `values` in this part of the settings. It shares the notes."""
        changed = getattr(self.settings, part).model_copy(update=values)
        return replace(self, settings=self.settings.model_copy(update={part: changed}))

    def reserve(self, size: int, cause: str = "") -> None:
        """Call before taking `size` bytes. A `cause` starts the refusal, and names a setting."""
        self.unpacked += size
        what = cause + "it unpacks to {} bytes or more"
        enforce(self.limits, "max_unpacked_bytes", self.unpacked, what)


@contextmanager
def blamed_on(name: str) -> Iterator[None]:
    """Put a file's name before its errors, and keep the libraries' own errors from the user."""
    name = printable(name)
    try:
        yield
    except AmbiguousDataError as error:
        error.cause = f"{name}: {error.cause}"
        error.args = error.cause, *error.args[1:]
        raise
    except SpdnasError as error:
        raise type(error)(f"{name}: {error}") from error.__cause__
    except PermissionError as error:
        raise DataError(f"{name}: there is no permission to read it") from error
    except MemoryError as error:
        raise DataError(f"{name}: it does not fit into memory") from error
    except Exception as error:  # parsers raise every kind of error on a damaged file
        raise DataError(
            f"{name}: it is damaged, cut short, or not of the format that its suffix says"
        ) from error


def text_of(file: File) -> io.TextIOWrapper:
    with file.open() as stream:
        content = stream.read()
    if content.isascii() and b"\0" not in content:  # Guessing the encoding is slow.
        return io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")
    if (found := from_bytes(content, cp_isolation=_ENCODINGS, threshold=1).best()) is None:
        raise DataError("it is damaged, or its text is not UTF-8, UTF-16 or Windows-1252")
    return io.TextIOWrapper(io.BytesIO(found.output()), "utf-8-sig", newline="")


def gunzipped(file: File, reading: Reading) -> File:
    """What a .gz file holds, and any other file as it is."""
    if file.suffix != ".gz":
        return file
    content = io.BytesIO()
    with file.open() as stream, gzip.open(stream) as packed:
        while piece := packed.read(2**20):
            reading.reserve(len(piece))
            content.write(piece)
    return File(file.name[: -len(".gz")], content.tell(), partial(io.BytesIO, content.getvalue()))


def zip_files(stream: IO[bytes], limits: Limits) -> list[File]:
    """The members, to be read from `stream` in place. Nothing is extracted."""
    # Opening an archive parses every entry, so the end record's figures are checked first.
    if end := zipfile._EndRecData(stream):  # type: ignore[attr-defined]
        entries = max(end[4], end[5] // _ENTRY_BYTES)
        enforce(limits, "max_files", entries, "it holds {} files")
    archive = zipfile.ZipFile(stream)
    members = [member for member in archive.infolist() if not member.is_dir()]
    enforce(limits, "max_files", len(members), "it holds {} files")
    unpacked = sum(member.file_size for member in members)
    enforce(limits, "max_unpacked_bytes", unpacked, "it unpacks to {} bytes")
    for member in members:
        if member.flag_bits & _ENCRYPTED:
            raise DataError("it is encrypted; zip it without a password")
        # zipfile puts no bound on what the other methods unpack at once.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise DataError("it uses an unusual compression; zip it with the standard, deflate")
    open_member = archive.open
    return [
        File(member.filename.replace("\\", "/"), member.file_size, partial(open_member, member))
        for member in members
    ]


def folder_files(folder: Path, limits: Limits) -> list[File]:
    files: list[File] = []
    visited, total = set(), 0
    for parent, children, names in os.walk(folder, onerror=_raise, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:
            children.clear()
            continue
        visited.add(real)
        children[:] = sorted(child for child in children if not child.startswith("."))
        enforce(limits, "max_files", len(files) + len(names), "it holds {} files or more")
        for path in filter(Path.is_file, (Path(parent, name) for name in names)):
            size = path.stat().st_size
            total += size
            files.append(File(path.relative_to(folder).as_posix(), size, partial(_open, str(path))))
        enforce(limits, "max_bytes", total, "its files have {} bytes or more")
    return files


def _open(path: str) -> IO[bytes]:
    return Path(path).open("rb")


def _raise(error: OSError) -> None:
    raise error
