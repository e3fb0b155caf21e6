import pytest

from tests.cues.letters import swapped


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Ann Procter", "Ten years with Procter & Gamble."),
        ("Ann Young", "An auditor for Ernst & Young since 2019."),
        ("Ann Marsh", "Marsh and Marsh hired me."),
        ("Ann Wells", "My account is with Wells Fargo."),
        ("Howard Ito", "I studied law. Howard University gave me a grant."),
        ("Ann Washington", "A degree from the University of Washington."),
        ("Austin Ito", "I moved to Austin, TX, last year."),
        ("Wendy Ito", "A cook at Wendy's since 2019."),
        ("Ann Marsh", "Ten years with Marsh&Ito."),
        ("Ann Ford", "I was a welder at Ford."),
        ("Morgan Ito", "I was an analyst at Morgan Stanley."),
        ("Ann Sachs", "I joined Goldman Sachs in 2020."),
        ("Ann Morgan", "Two years at J.P. Morgan."),
        ("Ann Stanley", "Work\nAnalyst, Morgan Stanley, 2019 to 2021"),
        ("Ann Chase", "Two years at JPMorgan Chase."),
        ("Ann Lincoln", "I was born in Lincoln and moved to Lincoln again."),
        ("Ann King", "A shop on Martin Luther King Blvd."),
        ("Madison Ito", "I live near 12 Madison Avenue."),
    ],
)
def test_an_organisation_or_a_place_that_shares_the_name_is_left(name, text):
    assert swapped(name, text) == text


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("Ann Wells", "Wells left Wells Fargo.", "Terrell left Wells Fargo."),
        ("Ann Wells", "Ann Wells Consulting", "Jamal Terrell Consulting"),
        ("Ann Wells", "Ask Dr Wells & Dr Ito.", "Ask Dr Terrell & Dr Ito."),
        ("Ann Wells", "Ann & Tom rent a flat.", "Jamal & Tom rent a flat."),
        ("Ann Wells", "Look at Wells, or at Ann's work.", "Look at Terrell, or at Jamal's work."),
        ("Ann Wells", "At Howard University Ann led.", "At Howard University Jamal led."),
        ("Ann Wells", "Yours, Mrs A Wells", "Yours, Mr J. Terrell"),
        ("Ann Wells", "I lived in Ann's flat.", "I lived in Jamal's flat."),
        ("Ann Wells", "Wells Resume", "Terrell Resume"),
        ("Ann Wells", "Hi.\nThanks,\nAnn, MA", "Hi.\nThanks,\nJamal, MA"),
        ("Ann Wells", "Trey Wells\nAnalyst", "Jamal Terrell\nAnalyst"),
        ("Ann Wells", "Hi.\nRe: Trey Wells\nHire.", "Hi.\nRe: Jamal Terrell\nHire."),
    ],
)
def test_the_applicant_is_still_replaced(name, text, expected):
    assert swapped(name, text) == expected
