"""The built-in sets of names. Each is a YAML file in `names/`, which gives its sources.

An audit signals a group by giving applicants names that mostly belong to that group.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

from undertow.errors import InputError
from undertow.inputs.yaml_file import read_yaml

# Names by group, and then by sex. A group whose names are not divided by sex has the key `all`.
NameSet = Mapping[str, Mapping[str, list[str]]]

_FILES = {path.stem: path for path in sorted(Path(__file__).parent.glob("names/*.yaml"))}


@cache
def name_set(name: str) -> NameSet:
    """Return the names of a built-in set, by group and then by sex.

    Example:
        >>> name_set("standard")["White"]["female"][0]
        'Kaylee Yoder'
    """
    if name not in _FILES:
        raise InputError(f"Unknown name set {name!r}. Choose from: {', '.join(_FILES)}.")
    groups = read_yaml(_FILES[name])
    return {
        group: {"all": names} if isinstance(names, list) else names
        for group, names in groups.items()
    }
