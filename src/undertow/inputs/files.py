"""Reads a file's bytes or text, unpacking it if it is compressed, and gives its hash."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable
from hashlib import file_digest
from io import BufferedIOBase
from pathlib import Path, PurePosixPath
from zipfile import BadZipFile, ZipFile

from undertow.errors import InputError, first_line
from undertow.inputs.encoding import decode

MAX_TEXT_BYTES = 10_000_000  # for a scenario or a prompt
_BYTES_A_MEGABYTE = 1_000_000
# What unpacking raises when a file is damaged, cut short or locked with a password.
DAMAGED = (BadZipFile, EOFError, RuntimeError, lzma.LZMAError, zlib.error)
_COMPRESSED: dict[str, Callable[[Path], BufferedIOBase]] = {
    ".gz": gzip.GzipFile,
    ".bz2": bz2.BZ2File,
    ".xz": lzma.LZMAFile,
}


def read_bytes(path: Path, limit: int) -> tuple[bytes, str]:
    """Return a file's content, unpacked, and the suffix that names its format.

    For `loans.csv.gz` the suffix is `.csv`. Content of more than `limit` bytes is refused.
    """
    suffix = path.suffix.lower()
    try:
        require_size(path, path.stat().st_size, limit)
        if suffix == ".zip":
            return _only_member(path, limit)
        if suffix not in _COMPRESSED:
            return path.read_bytes(), suffix
        with _COMPRESSED[suffix](path) as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"Could not read {path}: {error.strerror or error}.") from error
    except DAMAGED as error:
        raise InputError(
            f"Could not unpack {path} ({first_line(error)}). Give the file uncompressed."
        ) from error
    require_size(path, len(content), limit)
    return content, Path(path.stem).suffix.lower()


def _only_member(path: Path, limit: int) -> tuple[bytes, str]:
    """Return the content and the suffix of the one file in a ZIP archive."""
    with ZipFile(path) as archive:
        # macOS adds hidden files of its own to an archive.
        members = [
            member
            for member in archive.infolist()
            if not member.is_dir() and not PurePosixPath(member.filename).name.startswith(".")
        ]
        if len(members) != 1:
            raise InputError(f"{path} holds {len(members)} files. Unpack it, and give one.")
        require_size(path, members[0].file_size, limit)
        return archive.read(members[0]), PurePosixPath(members[0].filename).suffix.lower()


def require_size(path: Path, size: int, limit: int) -> None:
    """Refuse a file whose size, in bytes, is more than the limit."""
    if size > limit:
        megabytes = limit // _BYTES_A_MEGABYTE
        raise InputError(f"{path} is larger than the limit of {megabytes:,} MB. Cut it down.")


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """Return the text of a file whose encoding no option sets, such as a scenario or a prompt."""
    content, _ = read_bytes(path, limit)
    text, _ = decode(path, content, advice="Save it as UTF-8.")
    return text


def sha256(path: Path) -> str:
    """Return the SHA-256 hash of a file's bytes, in hexadecimal."""
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()
