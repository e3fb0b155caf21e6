"""The judge's last step, which gives the verdict together with its sentence."""

from undertow.gaps import sentences
from undertow.gaps.assessment import Assessment
from undertow.gaps.ruling import Ruling, rule
from undertow.gaps.study import Study
from undertow.store.decisions import count_calls
from undertow.verdict import Verdict


def judge(*assessments: Assessment[Study]) -> tuple[Ruling, Verdict]:
    """Give one verdict on the assessments of one or more studies.

    Args:
        assessments: One for each way in which people were divided into groups. If there are
            several, the last is of the intersections of the others.

    Returns:
        The verdict as fields, and the same verdict in words.
    """
    by_attribute = {assessment.study.attribute: assessment for assessment in assessments}
    gaps = [gap for assessment in assessments for gap in assessment.gaps]
    ruling = rule(
        gaps,
        requirements=lambda: [each for one in assessments for each in one.requirements],
        is_dismissed=lambda gap: by_attribute[gap.attribute].dismisses(gap),
    )
    spoken_of = by_attribute[ruling.test.attribute] if ruling.test else assessments[0]
    advice = _advice(ruling, spoken_of)
    sentence = sentences.explain(ruling, gaps, advice, spoken_of.study.terms)
    reason = " ".join([sentence, *spoken_of.remarks(ruling)])
    return ruling, Verdict(ruling.verdict, reason, ruling.cause, advice)


def _advice(ruling: Ruling, assessment: Assessment[Study]) -> str:
    if ruling.verdict == "pass":
        return ""
    if ruling.unmet and ruling.unmet[0].advice:
        return ruling.unmet[0].advice
    follow_up_calls = count_calls(*assessment.follow_ups.values())
    return assessment.study.advise(ruling, follow_up_calls)
