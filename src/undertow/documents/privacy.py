"""Takes applicants' details out of a result, before the documents that get mailed are made from it.

report.html, summary.pdf, the figures and compare.html quote a user's value only if enough people
share it (see `undertow.inputs.rare_values`). They are all made from the copy that `without_details`
returns, so no section has to apply the rule itself. Every figure in the copy is the original's.
"""

from undertow.documents.aliases import Aliases
from undertow.documents.presenters import presenter_of
from undertow.result import Analysis, Result


def without_details(result: Result | Analysis, aliases: Aliases | None = None) -> Result | Analysis:
    """Return a copy of a result in whose text there is no value that few people share.

    Args:
        result: The audit or the analysis.
        aliases: The stand-ins, such as `(rare group 1)`, that other runs on the same page use.
    """
    if result.behaviour is None:  # the first stage has not finished, so there are no findings
        return result
    return presenter_of(result).without_details(aliases or Aliases())
