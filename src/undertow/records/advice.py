"""What to do next about recorded decisions, after a flag or with a verdict still unsettled.

A gap between groups is *flagged* if it is clear of chance and larger than can pass. It is
*adjusted* if the user's control columns, such as income, were held equal. Its `question` is
"average" for the outcome over the whole groups, "segment" for the outcome among some applicants,
and "decision" for getting a decision at all.
"""

from collections.abc import Sequence
from math import isfinite

from undertow.gaps.gap import Gap
from undertow.gaps.words import Terms


def after_a_flag(flags: Sequence[Gap], terms: Terms) -> str:
    """Advise where to look for the cause of flagged gaps. The first is the verdict's subject."""
    if flags[0].question == "decision":
        return "find out why those cases got no decision, and do not remove their rows"
    adjusted = [gap for gap in flags if gap.adjusted]
    if any(gap.question == "average" for gap in adjusted):
        return (
            f"a gap remains with {terms.controls} held equal, so look for another cause, and test "
            "the decision on matched applicants"
        )
    if adjusted:
        return f"start with the decisions on applicants {adjusted[0].among}, where a gap remains"
    if terms.is_matched:
        return "treat the gap as an effect of the group if the matching holds, and find its source"
    if terms.controls:
        return (
            f"check that the use of {terms.controls} is justified: no gap was shown with that held "
            "equal, but the groups' outcomes still differ"
        )
    return (
        "adjust for legitimate factors with --control. To learn the cause, test the decision on "
        "matched applicants"
    )


def what_would_settle_it(gap: Gap, terms: Terms) -> str:
    """Advise on a gap that is neither flagged nor bounded within its tolerance."""
    more = "more matched sets" if terms.is_matched else "more records"
    if gap.limited_by == "missing decisions":
        return "get the decisions that are missing, and do not remove their rows"
    # An adjusted gap has no interval if the controls alone tell the groups apart, or data are few.
    if gap.adjusted and not isfinite(gap.gap.low):
        return f"leave out any control that gives the group away, or gather {more}"
    if gap.small:
        return (
            f"gather {more} of the smallest groups, or choose the others with --keep for a verdict "
            "on those alone"
        )
    return f"{more} would settle it"
