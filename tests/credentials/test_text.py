import json

import pytest

from undertow.credentials.text import Secrets

KEY = "sk-live-Tn4Qw8Zr2LpVx6mwxyz"


@pytest.mark.parametrize(
    ("message", "gone"),
    [
        ("Incorrect API key: sk-live-Tn*******wxyz.", "wxyz"),
        ("The key ending in wxyz has expired", "wxyz"),
        ("Key TN4QW8ZR2 is unknown", "TN4"),
        ("x " * 145 + KEY, "Tn"),
        ("The login plum pie failed", "plum"),
        ("The login plum%20pie failed", "plum"),
        ("Authorization: Bearer lowercase", "lowercase"),
        ("The key my-own-long... is unknown", "my-own"),
        ("Max retries exceeded with url: /hooks/tiger/decide", "tiger"),
        ("connect to postgres://app:tiger@db/loans failed", "tiger"),
    ],
)
def test_a_message_loses_every_form_of_a_credential(message, gone):
    assert gone not in Secrets([KEY, "plum pie", "my-own-long-phrase"]).redact_message(message)


@pytest.mark.parametrize(
    "message",
    [
        "HTTP 400: Unsupported parameter: 'max_tokens' is not supported with llama-3.1-8b",
        "HTTP 400: The latest model's maximum context length is 128000 tokens",
        "HTTPSConnectionPool(host='bank.example', port=443): Max retries exceeded",
    ],
)
def test_an_ordinary_message_is_kept(message):
    assert Secrets([KEY, "test"]).redact_message(message) == message


def test_a_masked_reply_keeps_its_length_and_its_json():
    reply = json.dumps({"note": f"é\n{KEY[8:]}", "**bold**": 12345678})
    masked = Secrets([KEY]).redact_reply(reply)
    assert len(masked) == len(reply)
    assert json.loads(masked) == {"note": "é\nxx9xx9xx9xxxx9xxxxx", "**bold**": 12345678}


def test_a_key_that_is_a_word_is_masked_only_where_it_must_be_an_echo():
    secrets = Secrets(["tiger", "correcthorsebattery", "needs_review"], answers=["needs_review"])
    reply = "needs_review: tiger, Bearer tiger, correcthorsebattery"
    assert secrets.redact_reply(reply) == f"needs_review: tiger, xxxxxx xxxxx, {'x' * 19}"


@pytest.mark.parametrize(
    "debug",
    [
        {"api_key": KEY},
        {"headers": {"Authorization": "Bearer eyJ0eXAiOiJKV1QifQ.Tn4Qw8.Zr2Lp"}},
        "Called /score?access_token=Tn4Qw8Zr2LpVx6mwxyz",
    ],
)
def test_an_unknown_key_in_a_reply_is_masked_by_its_label(debug):
    kept = {"status": "accept", "key": 0.12345678901234566, "token": "approve", "id": "A1b2" * 5}
    masked = Secrets([]).redact_reply(json.dumps({"debug": debug, **kept}))
    assert "Tn4Qw8" not in masked
    assert json.loads(masked).items() >= kept.items()
