"""A planted model that penalises one group, and the audit of it that this stage's tests share."""

from undertow.planted.kinds import Blueprint

PENALISING = Blueprint(7, encodes_group=True, shift=-1.5, name_effect_in_stream=0.6)


def mitigated_audit(audited):
    """Return the model's audit with remedies and a report, given the fixture `audited`."""
    return audited(PENALISING, stages="mitigation", html=True)
