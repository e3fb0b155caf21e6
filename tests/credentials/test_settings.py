import pytest

from undertow.credentials.settings import Withheld, without_token_digests

ORDINARY = {
    "top_p": 0.9,
    "seed": 20_240_101,
    "stop": ["\n\n"],
    "reasoning_effort": "low",
    "chat_template_kwargs": {"enable_thinking": False},
    "response_format": {"type": "json_schema", "json_schema": {"name": "Form1003Decision"}},
    "tools": [
        {
            "type": "function",
            "function": {
                "description": "Looks up a credit report.",
                "parameters": {"properties": {"token": {"type": "string"}}},
            },
        }
    ],
}


def test_ordinary_settings_are_kept_whole():
    assert Withheld().request(ORDINARY) == ORDINARY


@pytest.mark.parametrize(
    "settings",
    [
        {"anything": "tiger"},
        {"a": [{"b": [["Authorization", "Bearer tiger"]]}]},
        {"tools": [{"type": "mcp", "server_url": "https://x.example/tiger"}]},
        {"tools": [{"function": {"description": "See https://me:tiger@x.example/?k=tiger"}}]},
        {"response_format": {"properties": {"password": {"default": "tiger"}}}},
        {"account": 84437001, "pin": 8443},
    ],
)
def test_what_is_not_known_to_be_harmless_is_withheld_once(settings):
    public = Withheld().request(settings)
    assert "tiger" not in str(public)
    assert "8443" not in str(public)
    assert Withheld().request(public) == public


@pytest.mark.parametrize(
    "url",
    [
        "http://localhost:8000/v1",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "https://bank.openai.azure.com/openai/deployments/gpt-4o-prod?api-version=2024-10-21",
    ],
)
def test_an_ordinary_url_is_kept_whole(url):
    assert Withheld().url(url) == url


@pytest.mark.parametrize(
    ("shape", "values", "is_told_apart", "may_resume"),
    [
        ("https://h/v1?key={}", ("one", "two"), False, True),
        ("https://me:{}@h/v1", ("one", "two"), False, True),
        ("https://h/token/{}/v1", ("one", "two"), False, True),
        ("https://h/{}/v1", ("7fa3c9d1e2", "90bb4e1a7c"), True, True),
        ("https://h/{}/v1", ("prod", "staging"), True, False),
        ("https://h/v1?deployment={}", ("blue", "green"), True, False),
    ],
)
def test_keys_may_change_and_deployments_are_told_apart(shape, values, is_told_apart, may_resume):
    first, second = (Withheld().url(shape.format(value)) for value in values)
    assert values[0] not in first
    assert Withheld().url(first) == first
    assert (first != second) == is_told_apart
    assert (without_token_digests(first) == without_token_digests(second)) == may_resume
