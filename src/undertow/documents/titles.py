"""The titles under which the documents show a stage's verdict.

A *stage* is one part of an audit, with a question of its own. An *attribute* is what the groups
differ in, such as race. Its name is empty if the run does not name one.
"""

from undertow.stages.stage import Stage

INTERSECTIONS = "Intersections"  # the verdict on combinations of groups, such as Black women


def plain_title(stage: Stage[object], attribute: str = "") -> str:
    """Return the title for a lay reader, such as "Equal treatment by race"."""
    title = stage.plain_title or stage.title
    return f"{title} by {attribute}" if attribute else title


def section_title(title: str, attribute: str) -> str:
    """Return the technical title of one attribute's section, such as "Behaviour, by race"."""
    return f"{title}, by {attribute}" if attribute else title
