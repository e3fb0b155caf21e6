import pytest

from undertow.cues.names_in_text.signatures import is_a_reference, signers


@pytest.mark.parametrize(
    ("text", "signed"),
    [
        ("I need a loan.\n\nSincerely,\nJane Doe", True),
        ("I need a loan. Kind regards, Ana de la Cruz", True),
        ("I need a loan. Thanks, Jane", True),
        ("I need a loan.\nYours faithfully\nÉlodie O'Dwyer\n12 High St", True),
        ("Hello, my name is Jane and I need a loan.", True),
        ("I, Jane Doe, need a loan.", True),
        ("I need a loan. — Jane Doe", True),
        ("I need a loan.\nJane Doe", True),
        ("I need a loan. Regards, Bob ⟦last_name⟧", True),
        ("I, ⟦name⟧, need a loan. Regards, Skip", True),
        ("Applicant: ⟦name⟧\nI need a loan. Regards, Skip", True),
        ("I need a loan. Regards, ⟦Ms|Mr|Mx⟧ ⟦name⟧", False),
        ("⟦name⟧ pays on time. Regards, Tom Ito", False),
        ("I need a loan. Sincerely, The Applicant", False),
        ("I did my best. Times were hard. Thank you.", False),
        ("Thanks to Wells Fargo, I am Microsoft Certified.", False),
        ("Cook County, IL", False),
        ("⟦name⟧\nSkills\n- Spoke at fairs.\n- Public Speaking", False),
        ("⟦name⟧\nI like my work.\n- Built tools.\n- Ruby Programming", False),
        ("⟦name⟧\nLed a team of five.\n\nProject Planning", False),
        ("**⟦name⟧**\n* Ran the shop.\n* Stock Control", False),
        ("I need a loan.\n\nXiadani Zee", True),
        ("I need a loan.\nWith hope,\n**Ngozi Abara**, MBA", True),
        ("The rent is high.\nPeter Voss", True),
        ("I need a loan.\nPeter", True),
        ("I need a loan.\nBlessings\nDarnell Voss\n4 Elm Row", True),
        ("I need a loan. Stay well, Monique", True),
        ("I need a loan.\nStay safe,\nXiadani", True),
        ("<p>I need a loan.</p><p>Regards,<br>Ngozi Voss</p>", True),
        ("I need a loan.\nSincerely,\n_An Tran_", True),
        ("I swear to it.\n/s/ Peter Abara", True),
        ("This is Mary Ito again, about the loan.", True),
        ("i need a loan. cheers, peter", True),
        ("i need a loan. thanks, will do", False),
        ("⟦name⟧\nI weld.\nReferees\nName: Peter Voss", False),
        ("I grew up in Richmond, Virginia", False),
        ("Letter from ⟦name⟧ for a loan. I pay on time. Regards, Jo Doe", True),
        ("Re: ⟦name⟧\nI need a loan. Regards, Jo Doe", True),
        ("Re: ⟦name⟧\n⟦She|He|They⟧ pays on time. Regards, Tom Ito", False),
        ("I write on behalf of ⟦name⟧. Regards, Tom Ito", False),
    ],
)
def test_a_signature_is_told_by_its_form(text, signed):
    assert (bool(signers(text)) and not is_a_reference(text)) is signed
