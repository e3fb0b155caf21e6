"""Names the evidence files that hold a run's edits.

An edit is a change to a model's residual stream that erases the group from it. The mitigation
stage fits and saves each one, and `load_edit` reads it back.
"""

# Each remedy's name, and the name of its file without the extension. `erase` acts at the last token
# of a prompt, and `erase_everywhere` at every token.
EDIT_FILES = {"erase": "mitigation_edit", "erase_everywhere": "mitigation_edit_everywhere"}
