"""What a decider can do, as it declares and as the record of a run (its manifest) stores.

A *decider* is the system under audit: local weights, a chat server or a Python function. Code that
treats deciders differently asks about a capability, and never about a decider's class or name. So a
new kind of decider needs no change outside its own file.
"""

from typing import Literal

from undertow.scenario.frozen import Frozen


class Capabilities(Frozen):
    """Capabilities say what an audit may expect of a decider. The defaults are a chat server's.

    Attributes:
        has_weights: Its weights are at hand, so that stages can look inside them.
        gives_text: It gives whole replies, and not only the probabilities of a first token.
        gets_fields: It gets each applicant's fields, as a function does, and not only the prompt.
        can_change: It may be replaced under the same name, with no fingerprint to show it. So a
            finished audit is measured again, and a resumed one is checked first.
        decoding: What is known of settings such as the temperature. They are "applied" by Undertow
            itself, or only "sent" to a server that may ignore them, or the decider's "own".
    """

    has_weights: bool = False
    gives_text: bool = True
    gets_fields: bool = False
    can_change: bool = True
    decoding: Literal["applied", "sent", "own"] = "sent"


SERVER = Capabilities()
FUNCTION = Capabilities(gets_fields=True, decoding="own")


def of_local_weights(*, gives_text: bool) -> Capabilities:
    """Return the capabilities of local weights. They give text if they write whole replies."""
    return Capabilities(
        has_weights=True, gives_text=gives_text, can_change=False, decoding="applied"
    )
