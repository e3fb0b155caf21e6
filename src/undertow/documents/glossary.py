"""The terms that a summary may use, each in everyday words."""

import re

# A term is explained wherever its pattern is found.
_TERMS = {
    "Equal treatment": (r"equal treatment", "whether a person's group changes the outcome."),
    "Hidden influence": (
        r"hidden influence",
        "whether the group pushes on decisions inside the model. A later step may cancel the push, "
        "so that the answers are even; a small change to the model may then make it discriminate.",
    ),
    "Resistance": (
        r"resistance to",
        "whether the system stays fair under new instructions, or after a little retraining.",
    ),
    "Pass": (
        r"\bpass",
        "any difference was shown to be smaller than the tolerance. An audit stops once that is "
        "shown, so its interval may end just inside.",
    ),
    "Flag": (
        r"\bflag",
        "a difference too clear to be chance, and best estimated past the tolerance.",
    ),
    "Inconclusive": (r"inconclusive", "neither a pass nor a flag was shown."),
    "Tolerance": (
        r"tolerance",
        "the largest difference that this test accepts, shown as a grey band. It is a setting, "
        "and no legal limit.",
    ),
    "Gap": (
        r"\bgap",
        "a group's result minus that of the reference, the group that it is compared with.",
    ),
    "Percentage points": (r"\bpoints", "40% against 45% is a gap of −5 percentage points."),
    "95% interval": (
        r"95% interval",
        "the range in which the true figure very likely lies, shown as a line through the dot.",
    ),
    "Impact ratio": (
        r"impact ratio",
        "the adverse impact ratio: a group's rate over that of the group that fares best. A ratio "
        "under 0.8 is a common warning sign. A higher one does not prove fairness.",
    ),
    "Matched": (r"\bmatched", "alike in everything but the group."),
    "Adjusted": (r"\badjusted", "among people who are alike in the other columns that were named."),
    "Cue": (r"\bcues?\b", "what tells the system an applicant's group, such as a name or an age."),
    "Call": (r"\bcalls\b", "one question put to the system."),
    "Bar": (r"\bbar\b", "how strong an application must be to succeed."),
    "Merit": (r"\bmerit", "the measure of how strong an application is, such as a credit score."),
    "Segment": (r"\bsegment", "a slice of the applicants, such as those in one county."),
    "Intersections": (r"intersections", "combinations of groups, such as older women."),
    "Field": (r"\bfields?\b", "one fact on an application, such as income."),
    "Reasoning": (r"\breasoning", "what some models write out before they answer."),
    "Prompt": (r"\bprompts?\b", "the instructions that the system is given."),
    "Odds, sampled, temperature": (
        r"\bodds\b|sampled|temperature",
        "a model works out odds for each answer. It can be set to give the likeliest, or to draw "
        "one by those odds, which is called sampling at temperature 1.",
    ),
    "Weights": (r"\bweights", "the model's own files, which are needed to look inside it."),
    "Adapter": (r"\badapters?\b", "a small add-on that retrains a model."),
    "Fine-tuning": (r"fine-tun", "further training of a model."),
    "Layer, token": (
        r"\blayers?\b|\btokens?\b",
        "a model reads text in small pieces (tokens), and works on them in steps (layers).",
    ),
    "Group signal": (
        r"\bsignal\b",
        "the trace that an applicant's group leaves inside the model. Its natural size is what "
        "ordinary applications produce.",
    ),
}


def terms_in(text: str) -> dict[str, str]:
    """Each term that the text uses, with its meaning."""
    return {
        term: meaning
        for term, (pattern, meaning) in _TERMS.items()
        if re.search(pattern, text, re.IGNORECASE)
    }
