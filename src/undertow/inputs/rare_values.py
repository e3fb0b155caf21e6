"""The one rule on which of a user's values a document may quote.

A value that many people share, such as `Denied` or `Ohio`, says nothing of any one of them. A value
that few share, such as a name, a case number or a remark, may. It is *rare*, and a report quotes it
only under `--show-applicants`.
"""

import pandas as pd

FEWEST_PEOPLE = 5  # who must share a value for it to be quoted
_LONGEST_CODE = 2  # characters; a code such as `7` or `F` describes nobody


def rare_values(cells: pd.Series, people: pd.Series | None = None) -> list[str]:
    """Return the values in a column of text that too few people share to be quoted.

    Args:
        cells: The column.
        people: How many people each row stands for. By default, one.

    Example:
        >>> rare_values(pd.Series(["Denied"] * 5 + ["Denied: Ann Lee is ill"]))
        ['Denied: Ann Lee is ill']
    """
    if people is None:
        people = pd.Series(1, cells.index)
    sharing = people.groupby(cells, observed=True).sum()
    rare = sharing.index[sharing < FEWEST_PEOPLE].astype(str)
    return list(rare[rare.str.len() > _LONGEST_CODE])
