"""Settles what each column of a user's table stands for, once, when the table is read.

What a column stands for is its *role*: it may mark a person, count people, hold a name, and so on.
A role changes figures, so every module here follows the same order:

1. What the user has stated holds, whatever the cells suggest.
2. Otherwise the column's values decide. Its header counts only where they cannot.
3. A role that is still in doubt, and that would change a figure, raises `InputError`. The message
   quotes a cell, and gives the option or the line of the scenario that answers it.

| Module | Settles |
|---|---|
| `role` | The record of a settled role, which is saved with the run |
| `ids` | Which columns of an applicant file only label its rows |
| `repeats` | Which rows of recorded decisions belong to one person |
| `weights` | Whether a weight counts people or is a sampling weight |
| `counts` | Whether a table of counts holds each person once |
| `names` | Whether a column holds the names that signalled the groups |
| `unknown` | Which labels in a column of groups mean that the group is not known |
"""
