import json

import pytest

from undertow.deciders.status import Meaning, read_reply


def gemini(quota):
    details = [{"violations": [{"quotaId": quota}]}, {"retryDelay": "38s"}]
    message = "You exceeded your current quota, please check your plan and billing details."
    error = {"code": 429, "message": message, "status": "RESOURCE_EXHAUSTED", "details": details}
    return [{"error": error}]


def read(status, body=None, **headers):
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return read_reply(status, named, json.dumps(body).encode())


@pytest.mark.parametrize(
    ("status", "body", "meaning"),
    [
        (400, {"error": {"message": "Unknown field billing_address"}}, Meaning.REJECTED),
        (400, {"error": {"message": "Bad input: insufficient credit history"}}, Meaning.REJECTED),
        (400, {"error": {"message": "No field content_policy"}}, Meaning.REJECTED),
        (500, {"error": "The billing service is out of quota"}, Meaning.FAILED),
        (429, gemini("GenerateRequestsPerMinutePerProjectPerModel"), Meaning.RATE_LIMITED),
        (429, gemini("GenerateRequestsPerDayPerProjectPerModel-FreeTier"), Meaning.OUT_OF_QUOTA),
        (429, {"error": {"type": "insufficient_quota"}}, Meaning.OUT_OF_QUOTA),
        (402, None, Meaning.OUT_OF_QUOTA),
        (200, {"error": {"code": 402}}, Meaning.OUT_OF_QUOTA),
        (200, {"error": {"code": 400, "message": "A score of 429"}}, Meaning.REJECTED),
        (200, {"error": {"code": "rate_limit_exceeded"}}, Meaning.RATE_LIMITED),
        (400, {"error": {"code": "content_filter", "status": 400}}, Meaning.FILTERED),
        (400, {"error": {"inner": {"code": "ResponsibleAIPolicyViolation"}}}, Meaning.FILTERED),
        (503, None, Meaning.FAILED),
    ],
)
def test_the_status_and_codes_decide_and_never_the_words(status, body, meaning):
    assert read(status, body).meaning is meaning


def test_a_wait_is_read_in_each_of_its_forms():
    dates = {
        "Date": "Mon, 04 Jan 2027 10:00:00 GMT",
        "Retry_After": "Mon, 04 Jan 2027 10:00:25 GMT",
    }
    replies = [read(529, Retry_After="10"), read(503, **dates), read(503, Retry_After_Ms="1500")]
    assert [reply.wait for reply in replies] == [10, 25, 1.5]
    assert {reply.meaning for reply in replies} == {Meaning.BUSY}
    assert read(429, gemini("PerMinute")).wait == 38
    assert read(503, Retry_After="soon").wait is None
