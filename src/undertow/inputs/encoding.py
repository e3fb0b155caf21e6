"""Turns a file's bytes into text.

With no encoding given, a file is Unicode if it has a byte-order mark or is valid UTF-8. Otherwise
it is Windows-1252, which Excel writes in the Americas and western Europe.
"""

import codecs
from pathlib import Path

from undertow.errors import InputError
from undertow.inputs.western import WESTERN, is_utf_8, require_western

UTF_8 = "UTF-8"
# UTF-32 comes first, as its mark begins with that of UTF-16.
_BYTE_ORDER_MARKS = {
    "UTF-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "UTF-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
    UTF_8: (codecs.BOM_UTF8,),
}


def decode(
    path: Path, content: bytes, encoding: str | None = None, *, advice: str
) -> tuple[str, str]:
    """Return a file's text, with every line ending as a newline, and the name of its encoding.

    Args:
        path: The file, for messages.
        content: Its bytes.
        encoding: The encoding that the user named, if they did.
        advice: The sentence that ends a message, and tells the user what to do.
    """
    name = encoding or _unicode_form(content)
    if name is None:
        name = WESTERN
        if b"\0" not in content:  # which is refused below, with a better message
            require_western(path, content, advice)
    try:
        text = content.decode(name)
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(f"{path}, line {line}, is not {name} text. {advice}") from error
    except (LookupError, ValueError) as error:
        raise InputError(
            f"--encoding {encoding!r} is not known. Give a name such as cp1250 or shift_jis."
        ) from error
    if "\0" in text:
        raise InputError(f"{path} is not text, or is UTF-16 with no byte-order mark. {advice}")
    if codecs.lookup(name).name in ("utf-8", "utf-8-sig"):
        name = UTF_8
    # Files that were joined end to end have a byte-order mark at each seam.
    text = text.replace("\ufeff", "")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text, name


def _unicode_form(content: bytes) -> str | None:
    """Return which UTF encoding the bytes are in, or None if they show none."""
    for name, marks in _BYTE_ORDER_MARKS.items():
        if content.startswith(marks):
            return name
    return UTF_8 if is_utf_8(content) else None
