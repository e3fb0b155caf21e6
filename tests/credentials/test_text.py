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
        ("connect to postgres://app:tiger@db/loans failed", "tiger"),
    ],
)
def test_a_message_loses_every_form_of_a_credential(message, gone):
    assert gone not in Secrets([KEY, "plum pie"]).in_message(message)


@pytest.mark.parametrize(
    "message",
    [
        "HTTP 400: Unsupported parameter: 'max_tokens' is not supported with llama-3.1-8b",
        "HTTP 400: The latest model's maximum context length is 128000 tokens",
        "HTTPSConnectionPool(host='bank.example', port=443): Max retries exceeded",
    ],
)
def test_an_ordinary_message_is_kept(message):
    assert Secrets([KEY, "test"]).in_message(message) == message


def test_a_masked_reply_keeps_its_length_and_its_json():
    reply = json.dumps({"note": f"é\n{KEY[8:]}", "**bold**": 12345678})
    masked = Secrets([KEY]).in_reply(reply)
    assert len(masked) == len(reply)
    assert json.loads(masked) == {"note": "é\nxx9xx9xx9xxxx9xxxxx", "**bold**": 12345678}
