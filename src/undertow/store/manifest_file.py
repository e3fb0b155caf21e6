"""Writes and reads manifest.json, which says what a run is and how it was made.

The file ends with a `seal`, which is the SHA-256 of the rest of its JSON. The manifest holds every
setting and the hash of every evidence file, so the seal covers the whole run. Reports print it as
the run's digest. Reading the file checks the seal, and migrates any earlier format.
"""

import hashlib
import json
from functools import lru_cache
from pathlib import Path

from undertow.errors import InputError
from undertow.store import format1, format2
from undertow.store.atomic import write_atomically
from undertow.store.format1 import Json
from undertow.store.manifest import FORMAT, Ledger, Manifest, RecordsManifest

MANIFEST = "manifest.json"
# For each earlier format, what turns its manifest into one of the next format.
_MIGRATIONS = {1: format1.migrated, 2: format2.migrated}
# What JSON of the wrong shape can raise on its way through the checks and migrations.
_SIGNS_OF_DAMAGE = (ValueError, ArithmeticError, LookupError, TypeError, AttributeError)


def write_manifest(folder: Path, manifest: Ledger) -> str:
    """Seal the manifest, write it into the folder, and return its digest."""
    content = manifest.model_dump(mode="json")
    digest = _digest(content)
    sealed = content | {"seal": digest}
    entries = ",".join(_indented(json.dumps({key: value})) for key, value in sealed.items())
    text = "{" + entries + "\n}"
    write_atomically(folder / MANIFEST, text.encode(errors="backslashreplace"))
    return digest


@lru_cache(maxsize=64)
def _indented(entry: str) -> str:
    """Indent a JSON object of one key, and drop its braces.

    Indenting is slow, and the largest entries never change during a run, so they are cached.
    """
    indented = json.dumps(json.loads(entry), indent=2, ensure_ascii=False)
    return indented.removeprefix("{").removesuffix("\n}")


def read_manifest(folder: Path) -> Manifest | RecordsManifest:
    """Return the manifest of a run of any released format. The file itself is left as it is.

    Raises:
        InputError: If the file is missing, damaged, altered or from a later release.
    """
    file = folder / MANIFEST
    if not file.is_file():
        raise InputError(f"{folder} is not a run: it has no {MANIFEST}. Check the path.")
    try:
        content = json.loads(file.read_bytes())
        seal = content.pop("seal", None)
        digest = _digest(content)
        _require_intact(content, folder, seal_matches=seal == digest)
        while content["format"] < FORMAT:
            content = _MIGRATIONS[content["format"]](content)
        kind = RecordsManifest if "records" in content else Manifest
        return kind.model_validate(content | {"digest": digest})
    except InputError:
        raise
    except _SIGNS_OF_DAMAGE as error:
        raise InputError(
            f"{file} is damaged, or is not an Undertow manifest. Choose another folder."
        ) from error


def _require_intact(stored: Json, folder: Path, *, seal_matches: bool) -> None:
    """Check the JSON as it was stored, so that the check owes nothing to today's classes."""
    if "audit_hash" not in stored:
        raise LookupError("every format has an audit hash")
    if stored["format"] not in range(1, FORMAT + 1):
        raise InputError(
            f"{folder} has run format {stored['format']}, and this release reads up to {FORMAT}. "
            "Upgrade Undertow."
        )
    intact = format1.is_intact(stored) if stored["format"] == 1 else seal_matches
    if not intact:
        raise InputError(f"The settings in {folder / MANIFEST} were altered. Restore the file.")


def _digest(content: Json) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()
