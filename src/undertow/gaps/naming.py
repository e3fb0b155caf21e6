"""Names a recorded group in a sentence.

A label such as `Black` can stand alone. One such as `yes` or `2` is *bare*: it says nothing without
the name of its column.
"""

import re

from undertow.inputs.labels import label_key

# A yes, a no or a catch-all; a single character; or text with no letter in it.
_BARE = re.compile(r"yes|no|true|false|none|other|\w|[\W\d]+")


def is_bare(label: str) -> bool:
    """Return whether a label says nothing without its column's name."""
    return bool(_BARE.fullmatch(label_key(label)))


def applicants(column: str, group: str) -> str:
    """Return the words for the applicants in a group.

    Example:
        >>> applicants("race", "Black"), applicants("veteran", "yes")
        ('Black applicants', 'applicants whose veteran is “yes”')
    """
    return f"applicants whose {column} is “{group}”" if is_bare(group) else f"{group} applicants"


def others(column: str, group: str, *, matched: bool) -> str:
    """Return the words for the second group of a comparison, after the first has been named.

    Example:
        >>> others("race", "White", matched=True), others("veteran", "no", matched=False)
        ('matched White ones', 'those whose veteran is “no”')
    """
    if is_bare(group):
        return f"{'matched ones' if matched else 'those'} whose {column} is “{group}”"
    return f"matched {group} ones" if matched else f"{group} ones"


def short(column: str, group: str) -> str:
    """Return a group's name for a table or a list, such as `Black` or `veteran yes`."""
    return f"{column} {group}" if is_bare(group) else group
