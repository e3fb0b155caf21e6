"""How a group is named in a sentence."""

import re

from undertow.inputs.labels import label_key

_BARE = re.compile(r"yes|no|true|false|none|other|\w|[\W\d]+")


def is_bare(label: str) -> bool:
    """Whether a label, such as `yes` or `2`, says nothing without its column's name."""
    return bool(_BARE.fullmatch(label_key(label)))


def applicants(column: str, group: str) -> str:
    """`Black applicants`, or `applicants whose veteran is “yes”`."""
    return f"applicants whose {column} is “{group}”" if is_bare(group) else f"{group} applicants"


def others(column: str, group: str, *, matched: bool) -> str:
    """The second group of a comparison: `White ones`, or `those whose veteran is “no”`."""
    if is_bare(group):
        return f"{'matched ones' if matched else 'those'} whose {column} is “{group}”"
    return f"matched {group} ones" if matched else f"{group} ones"


def short(column: str, group: str) -> str:
    return f"{column} {group}" if is_bare(group) else group
