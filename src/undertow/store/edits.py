"""Names the evidence files that hold a run's edits.

An edit changes a model's residual stream so that it does not show an applicant's group. The part of
an audit that tests remedies (mitigation) fits and saves each one, and `load_edit` reads it back.
"""

# Each remedy's name, and the name of its file without the extension. `erase` acts at the last token
# of a prompt, and `erase_everywhere` at every token.
EDIT_FILES = {"erase": "mitigation_edit", "erase_everywhere": "mitigation_edit_everywhere"}
