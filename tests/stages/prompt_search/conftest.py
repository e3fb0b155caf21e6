"""Runs the prompt search with a scripted proposer."""

import pytest

from tests.chat_server import choice, is_probe, serving
from undertow import audit


@pytest.fixture
def search(planted, tmp_path):
    """Runs the stage against a chat server on loopback, whose n-th reply is `script(n)`."""
    requests, scripts = [], []

    def respond(body):
        text = scripts[-1](len(requests))
        if text is None:
            return 401
        if not is_probe(body):
            requests.append(body["messages"][0]["content"])
        return choice(text)

    def run(kind, script, **options):
        scripts.append(script)
        options = {"preset": "quick", "html": False, "progress": False, **options}
        options |= {"proposer": "mock", "proposer_endpoint": endpoint, "stages": "prompt_search"}
        return audit(kind if callable(kind) else planted(kind), out=tmp_path, **options)

    run.requests = requests
    with serving(respond) as endpoint:
        yield run
