"""The report's last section, which says how the run was made, and how to repeat and check it."""

from undertow.documents.presenters import presenter_of
from undertow.report.blocks import Block, Code, Section, Table
from undertow.result import Analysis, Result


def section(result: Result | Analysis, *appendix: Block) -> Section:
    """Return the section, with any blocks of an `appendix` at its end."""
    table = Table("How this run was made", [], [list(row) for row in facts(result).items()])
    blocks = [table, Code("The command that repeats it", command(result)), *appendix]
    return Section("Provenance", "How can this be repeated and checked?", None, blocks)


def facts(result: Result | Analysis) -> dict[str, str]:
    """Return the rows of the section's table, as a text for each label."""
    manifest = result.manifest
    return presenter_of(result).provenance().facts | {
        "Started": manifest.created,
        "Run digest": manifest.digest,
        "To check it": "The digest covers every setting and all the evidence. Run `undertow "
        f"report` on the run's folder, which must print “Run {manifest.short_digest}”.",
        "Evidence": f"{len(manifest.evidence)} files, checked against the manifest's hashes",
        "Versions": "; ".join(f"{name} {version}" for name, version in manifest.versions.items()),
    }


def command(result: Result | Analysis) -> str:
    """Return the lines that repeat the run, for a POSIX shell in the folder of the user's files."""
    return presenter_of(result).provenance().command
