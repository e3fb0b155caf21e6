"""manifest.json: sealed as it is written, and checked and migrated as it is read."""

import hashlib
import json
from functools import lru_cache
from pathlib import Path
from typing import Any

from undertow.errors import InputError
from undertow.store import format1
from undertow.store.atomic import write_atomically
from undertow.store.manifest import FORMAT, Ledger, Manifest, RecordsManifest

MANIFEST = "manifest.json"


def write_manifest(folder: Path, manifest: Ledger) -> None:
    content = manifest.model_dump(mode="json")
    sealed = content | {"seal": _seal(content)}
    entries = ",".join(_indented(json.dumps({key: value})) for key, value in sealed.items())
    write_atomically(folder / MANIFEST, f"{{{entries}\n}}".encode(errors="backslashreplace"))


@lru_cache(maxsize=64)
def _indented(entry: str) -> str:
    """Without its braces. Indenting is slow, and the largest entries never change during a run."""
    return json.dumps(json.loads(entry), indent=2, ensure_ascii=False)[1:-2]


def read_manifest(folder: Path) -> Manifest | RecordsManifest:
    """The manifest of a run of any released format. The file itself is left as it is."""
    file = folder / MANIFEST
    if not file.is_file():
        raise InputError(f"{folder} is not a run: it has no {MANIFEST}. Check the path.")
    try:
        current = _checked(json.loads(file.read_bytes()), folder)
        return (RecordsManifest if "records" in current else Manifest).model_validate(current)
    except InputError:
        raise
    except (ValueError, ArithmeticError, LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"{file} is damaged, or is not an Undertow manifest. Choose another folder."
        ) from error


def _checked(stored: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The check is on the JSON as it was stored, so it owes nothing to today's classes."""
    if "audit_hash" not in stored:
        raise LookupError("every format has an audit hash")
    if stored["format"] not in range(1, FORMAT + 1):
        raise InputError(
            f"{folder} has run format {stored['format']}, and this release reads up to {FORMAT}. "
            "Upgrade Undertow."
        )
    if stored["format"] == 1:
        intact = format1.is_intact(stored)
    else:
        intact = stored.pop("seal", None) == _seal(stored)
    if not intact:
        raise InputError(f"The settings in {folder / MANIFEST} were altered. Restore the file.")
    migrated = format1.migrated(stored) if stored["format"] == 1 else stored
    return migrated | {"format": FORMAT}  # what format 3 adds to format 2 has defaults


def _seal(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()
