"""The record of what one column of a user's table stands for."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

# Of these, `name` holds the names that signal groups, and `labels` holds categories, even if they
# are written as numbers. A `field` is an ordinary fact about an applicant, with no special role.
Kind = Literal["id", "name", "group", "count", "weight", "labels", "number", "field"]

# What `--id`, `--cue` and `--weight` take to say that no column has that role.
NO_COLUMN = "none"

_MEANINGS: dict[Kind, str] = {
    "id": "an id",
    "name": "a name",
    "group": "a group",
    "count": "a count of people",
    "weight": "a sampling weight, with one person a row",
    "labels": "labels",
    "number": "a number",
    "field": "an ordinary field",
}


@dataclass(frozen=True)
class Role:
    """A Role says what one column stands for, and how that was settled.

    Attributes:
        column: The column's name.
        kind: What it stands for.
        basis: How that was settled, such as `by its values`. It quotes no cell.
        unknown: In a column of groups, the labels that mean that the group is not known.
    """

    column: str
    kind: Kind
    basis: str = "as stated"
    unknown: tuple[str, ...] = ()


def describe_roles(roles: Sequence[Role]) -> list[str]:
    """Return a note that lists the roles, in a list that is empty if there are none.

    Example:
        >>> describe_roles([Role("Freq", "count", "by its values")])
        ["Column roles: 'Freq' is read as a count of people (by its values)."]
    """
    clauses = [f"{r.column!r} is read as {_MEANINGS[r.kind]} ({r.basis})" for r in roles]
    return [f"Column roles: {'; '.join(clauses)}."] if clauses else []


def option(name: str, *values: str) -> str:
    """Return an option with its values, quoted so that it can be pasted into a shell.

    Example:
        >>> print(option("--weight", "# of files"), option("--unknown", "U", "ZZ"))
        --weight '# of files' --unknown U,ZZ
    """
    return f"{name} {shlex.quote(','.join(values))}"


def columns_with(roles: Sequence[Role], kind: Kind) -> list[str]:
    """Return the names of the columns that have one kind of role."""
    return [role.column for role in roles if role.kind == kind]
