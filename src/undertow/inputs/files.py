"""A file's bytes, text and hash."""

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

MAX_TEXT_BYTES = 10_000_000
# What unpacking raises when a file is damaged, cut short or locked with a password.
DAMAGED = (BadZipFile, EOFError, RuntimeError, lzma.LZMAError, zlib.error)
_COMPRESSED: dict[str, Callable[[Path], BufferedIOBase]] = {
    ".gz": gzip.GzipFile,
    ".bz2": bz2.BZ2File,
    ".xz": lzma.LZMAFile,
}


def read_bytes(path: Path, limit: int) -> tuple[bytes, str]:
    """A file's content, unpacked if it is compressed, and the suffix that names its format."""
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
    if size > limit:
        raise InputError(f"{path} is larger than the limit of {limit // 10**6:,} MB. Cut it down.")


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """The text of a file whose encoding no option sets, such as a scenario or a prompt."""
    content, _ = read_bytes(path, limit)
    text, _ = decode(path, content, mend="Save it as UTF-8.")
    return text


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()
