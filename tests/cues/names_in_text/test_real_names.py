import pytest

from tests.cues.letters import one_letter, under


@pytest.mark.parametrize(
    ("name", "letter", "expected"),
    [
        ("Jane Doe", "JANE DOE, jane doe, Doe's", "JAMAL TERRELL, jamal terrell, Terrell's"),
        ("DOE, Jane A.", "Jane A. Doe or Doe, Jane", "Jamal Terrell or Terrell, Jamal"),
        ("Dr Jane Doe, PhD", "Dr Jane Marie Doe, PhD", "Dr Jamal Terrell, PhD"),
        ("Jane Doe", "J. Doe, or Jane D.", "J. Terrell, or Jamal T."),
        ("Jane Doe", "jdoe7@x.org, hr@x.org", "jamal.terrell@example.com, hr@x.org"),
        ("Jane Doe", "x.com/in/jane-doe, @thejanedoe", "x.com/in/jamal-terrell, @jamalterrell"),
        ("Jane Doe", "Jane_Doe_CV, JaneDoe", "Jamal_Terrell_CV, JamalTerrell"),
        ("Ann Lee", "Ann's annual fleet", "Jamal's annual fleet"),
        ("José Müller", "Jose\u0301 Mueller, JOSE", "Jamal Terrell, JAMAL"),
        ("Ana de la Cruz", "Mrs de la Cruz, de facto", "Mr Terrell, de facto"),
        ("Ana Doe", "Ms.\xa0Doe pays.", "Mr. Terrell pays."),
        ("Ana García López", "Ms. García López", "Mr. Terrell"),
        ("王小明", "我是王小明。", "我是Jamal Terrell。"),
        ("Jane Doe", "She paid her rent herself.", "He paid his rent himself."),
        ("Jane Doe", "Give her the loan; it is hers.", "Give him the loan; it is his."),
        ("Jane Doe", "My mother lost her job.", "My mother lost her job."),
        ("Jane Doe", "Ms Ito lent her car. She drove.", "Ms Ito lent her car. He drove."),
        ("Will Brown", "Will will sell a brown car.", "Jamal will sell a brown car."),
        ("Will Brown", "Will you call Mr Brown?", "Will you call Mr Terrell?"),
        ("Will Brown", "i will pay. thanks, will", "i will pay. thanks, jamal"),
        ("Will Brown", "I WILL PAY. WILL BROWN", "I WILL PAY. JAMAL TERRELL"),
        ("My Tran", "My rent is due. My is here.", "My rent is due. Jamal is here."),
        ("May Young", "In May 2020 May was young.", "In May 2020 Jamal was young."),
        ("Robert Doe", "Hi. Regards, Bob Doe", "Hi. Regards, Jamal Terrell"),
        ("Robert Doe", "Bob pays. I trust Bobby.", "Jamal pays. I trust Jamal."),
        ("Robert Doe", "i paid the bill. thanks, bob", "i paid the bill. thanks, jamal"),
        ("Robert Doe", "bobdoe@x.org, billing@x.org", "jamal.terrell@example.com, billing@x.org"),
        ("Robert Doe", "My brother Bob, and Bob Ito.", "My brother Bob, and Bob Ito."),
        ("Robert Doe", "Bill payments rose.", "Bill payments rose."),
        ("Liz Doe", "ELIZABETH DOE", "JAMAL TERRELL"),
        ("Lakeisha Doe", "I recommend Keisha.", "I recommend Jamal."),
        ("Jo Doe", "Trey Doe pays. So hire Trey.", "Jamal Terrell pays. So hire Jamal."),
        ("Jo Doe", "Call me Skip (née Ito).", "Call me Jamal (née Terrell)."),
        ("Jo Doe", "Lately Doe, or Sergeant Doe", "Lately Terrell, or Sergeant Terrell"),
        ("Jo Doe", "My wife Mary Doe", "My wife Mary Terrell"),
        ("Janet Carter", "Car loan. Since Jan 2020.", "Car loan. Since Jan 2020."),
        ("Jonathan Smith", "Jonathon Smyth, Mr Smyth", "Jamal Terrell, Mr Terrell"),
        ("Анна Иванова", "Прошу за Иванову.", "Прошу за Terrell."),
        ("Mohammed Al-Farsi", "Muhammad al Farsi, Alfarsi", "Jamal Terrell, Terrell"),
        ("Md Rahman", "I am Md Rahman.", "I am Jamal Terrell."),
        ("Jo Smith", "We know the Smiths.", "We know the Terrells."),
        ("J. Doe", "I am Jane Doe.", "I am Jamal Terrell."),
        ("Mary Ann McRae", "Maryann Mc Rae", "Jamal Terrell"),
        (
            "Jane Griffin",
            "J A N E  G R I F F I N, Gri\ufb03n, Ja\xadne",
            "JAMAL TERRELL, Terrell, Jamal",
        ),
        ("Jane Doe", "{name}, {{ First name }} {Jane}", "Jamal Terrell, Jamal {Jamal}"),
        ("Jane Doe", "{{ 7 * 7 }} ⟦name⟧ ⟦Jane⟧ \\1", "{{ 7 * 7 }} ⟦name⟧ ⟦Jamal⟧ \\1"),
    ],
)
def test_the_cue_takes_the_real_names_place(files, name, letter, expected):
    plan = one_letter(files, name, letter)
    assert under(plan, "Jamal Terrell") == expected
