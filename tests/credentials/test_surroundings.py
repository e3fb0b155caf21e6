import pytest

from undertow.credentials.surroundings import secrets_around

BUREAU_PASSWORD = "fig and pear"
SIGNING_KEY = "u8Jd3Kq0Zx"
SCORE_KEY = "credit_score"


class Lender:
    def __call__(self, case):
        return "approve"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DB_PW", "elm-row"),
        ("MYSQL_PWD", "elm-row"),
        ("API_KEY_PROD", "elm-row"),
        ("WAREHOUSE", "postgres://app:elm%2Drow@db/loans"),
    ],
)
def test_a_password_in_the_environment_leaves_an_error(name, value, monkeypatch):
    monkeypatch.setenv(name, value)
    monkeypatch.setenv("PWD", "/home/loans")
    assert secrets_around().redact_message("elm-row in /home/loans") == "… in /home/loans"


@pytest.mark.parametrize("function", [lambda _: "approve", Lender(), Lender().__call__])
def test_the_functions_own_constants_are_known_and_replies_keep_their_words(function):
    secrets = secrets_around(function)
    assert "pear" not in secrets.redact_message(f"No login for ('app', '{BUREAU_PASSWORD}')")
    assert secrets.redact_reply(f"{SCORE_KEY} {SIGNING_KEY}") == "credit_score x9xx9xx9xx"
