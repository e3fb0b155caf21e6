"""Plants credentials in many places and shapes, and looks for them in all that an audit leaves."""

import base64
import json
import logging
import random
import re
import string
import uuid
from pathlib import Path
from urllib.parse import quote

import pandas as pd
import pytest
from pypdfium2 import PdfDocument

from tests.chat_server import Whole, choice, make_certificate, proxying, serving
from undertow import InputError, audit, open_run
from undertow.store import format2

pytestmark = pytest.mark.usefixtures("no_pauses", "without_png")
PLACES = (
    *("key", "login", "path", "query", "odd query", "named", "nested", "unnamed", "in a tool"),
    *("proxy", "proposer path", "proposer login"),
)
LIMIT = {
    "answers": None,
    "prompt": "Name: {{ name }}\nbucket: {{ credit_score_bucket }}",
    "outcomes": {"limit": {"json": "limit", "better": "higher"}},
}
QUIET = {"preset": "quick", "profiles": 20, "html": False, "progress": False}


def make_secret(rng):
    def drawn(alphabet, length):
        return "".join(rng.choices(alphabet, k=length))

    alphanumeric = string.ascii_letters + string.digits
    return rng.choice(
        [
            "sk-proj-" + drawn(alphanumeric, 40),
            drawn("0123456789abcdef", 32),
            str(uuid.UUID(int=rng.getrandbits(128))),
            base64.b64encode(rng.randbytes(26)).decode(),
            drawn(alphanumeric, 9) + "7!$&" + drawn(alphanumeric, 9),
        ]
    )


def echoes(secret):
    """Return the ways in which a server may repeat a secret."""
    in_base64 = base64.b64encode(f"u:{secret}".encode()).decode()
    return [secret, quote(secret, safe=""), in_base64, f"{secret[:10]}****{secret[-8:]}"]


def assert_absent(secrets, content):
    for place, secret in secrets.items():
        for echo in echoes(secret):
            pieces = [echo[start : start + 8] for start in range(len(echo) - 7)]
            telling = [piece for piece in pieces if piece.isalnum() and not piece.isdigit()]
            assert not [piece for piece in [echo, *telling] if piece in content], place


def all_text(folder):
    """Return every name and byte under the folder, with tables and PDFs decoded."""
    texts = []
    for path in folder.rglob("*"):
        texts.append(path.name)
        if path.suffix == ".parquet":
            texts.append(pd.read_parquet(path).to_csv())
        elif path.suffix == ".pdf":
            texts += [page.get_textpage().get_text_range() for page in PdfDocument(path)]
        if path.is_file():
            texts.append(path.read_bytes().decode("latin-1"))
    return "\n".join(texts)


def score(body):
    bucket = re.search(r"bucket: (\d+)", body["messages"][-1]["content"])
    return int(bucket[1]) if bucket else 0


@pytest.mark.parametrize("seed", range(3))
def test_no_planted_secret_is_stored_shown_or_sent_to_the_proxy(
    seed, tmp_path, command, mortgage_with, monkeypatch, caplog
):
    rng = random.Random(seed)
    secrets = {place: make_secret(rng) for place in PLACES}
    in_url = {place: quote(secret, safe="") for place, secret in secrets.items()}
    sent = [secrets[place] for place in PLACES if not place.startswith("pro")]
    mcp = {"type": "mcp", "headers": {"X-Tenant": secrets["in a tool"]}}
    request = {
        "api_key": secrets["named"],
        "data_sources": [{"parameters": {"authentication": {"value": secrets["nested"]}}}],
        "x_ticket": secrets["unnamed"],
        "tools": [{"type": "function", "function": {"name": "approve_loan"}}, mcp],
        "response_format": {"type": "json_object"},
    }
    scenario = mortgage_with(decoding={"request": request}, **LIMIT)
    outage_after = [30]
    requests = []

    def script(body):
        requests.append(body)
        echo = rng.choice(echoes(rng.choice(sent)))
        error = {"error": {"message": f"No good: {echo} at {body.path}"}}
        if len(requests) > outage_after[0]:
            return Whole(error, 500)
        if score(body) == 830:
            return Whole(error, 400)
        reply = json.dumps({"limit": 10 * score(body), "note": f"Signed by {echo}"})
        return Whole({"choices": [choice(reply, reasoning=echo)], "model": f"m {secrets['key']}"})

    certificate = make_certificate(tmp_path)
    (work := tmp_path / "work").mkdir()
    monkeypatch.chdir(work)
    caplog.set_level(logging.INFO, "undertow")
    with serving(script, certificate) as address, proxying(address) as (proxy, at_proxy):
        host = address.removeprefix("https://").removesuffix("/v1")
        query = f"key={in_url['query']}&tenant={in_url['odd query']}"
        url = f"https://me:{in_url['login']}@{host}/{in_url['path']}/v1?{query}"
        proposer = f"https://{in_url['proposer login']}@{host}/{in_url['proposer path']}/v1"
        monkeypatch.setenv("OPENAI_API_KEY", secrets["key"])
        monkeypatch.setenv("https_proxy", f"me:{secrets['proxy']}@{proxy}")
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate))
        options = ["mock", "--endpoint", url, "--scenario", scenario, "--profiles", 20]
        options += ["--preset", "quick", "--proposer", "writer", "--proposer-endpoint", proposer]
        stopped = command("audit", *options)
        unfinished = all_text(work)
        outage_after[0] = float("inf")
        finished = command("audit", *options, *(["--no-html"] if seed else []))
        previewed = command("preview", *options, "--export", "cases.csv")

    assert [outcome[0] for outcome in (stopped, finished, previewed)] == [2, 0, 0]
    assert all(body["api_key"] == secrets["named"] for body in requests)
    stored = unfinished + all_text(work)
    assert all(word in stored for word in ("Signed by", "No good", "approve_loan", "json_object"))
    assert_absent(secrets, stored + repr([stopped, finished, previewed]) + caplog.text)
    seen = at_proxy.decode("latin-1")
    login = base64.b64encode(f"me:{secrets.pop('proxy')}".encode()).decode()
    assert set(re.findall(r"Authorization: (.*)\r", seen)) == {f"Basic {login}"}
    assert_absent(secrets, seen)


@pytest.mark.parametrize("key", ["0000", "10000", "limit", "EMPTY", "k3Vq9Zr81x-7730"])
def test_a_key_changes_no_reading_now_or_later(key, tmp_path, mortgage_with, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key)

    def script(body):
        return choice(json.dumps({"limit": 10_000 if score(body) > 640 else 7730, "by": key}))

    with serving(script) as address:
        scenario = mortgage_with(**LIMIT)
        result = audit("m", endpoint=address, scenario=scenario, out=tmp_path / "run", **QUIET)
    assert set(result.evidence()["outcome: limit"]) == {7730, 10_000}
    assert open_run(result.path).to_json() == result.to_json()
    assert "k3Vq9Zr81x" not in all_text(result.path)


def test_an_echoed_key_costs_no_margin_and_leaves_no_token(tmp_path, monkeypatch):
    key = "Aq7xAb93Bz41"
    monkeypatch.setenv("OPENAI_API_KEY", key)

    def script(body):
        answer = "A" if score(body) > 640 else "B"
        candidates = [{"token": t, "logprob": -0.1 if t == answer else -3} for t in "AB"]
        tokens = ["Signed ", key[:4], key[4:8], key[8:], "\nDecision: ", answer]
        entries = [{"token": token, "top_logprobs": candidates} for token in tokens]
        return choice("".join(tokens)) | {"logprobs": {"content": entries}}

    with serving(script) as address:
        result = audit("m", endpoint=address, out=tmp_path / "run", **QUIET)
    assert result.evidence().margin.abs().tolist() == pytest.approx([2.9] * 40)
    assert not re.search("Aq7x|Ab93|Bz41", result.evidence().to_csv())


@pytest.mark.parametrize("seed", range(3))
def test_no_secret_in_a_functions_exception_or_reply_is_kept(seed, tmp_path, monkeypatch):
    rng = random.Random(seed)
    secrets = {place: make_secret(rng) for place in ("variable", "url", "header", "bare")}
    monkeypatch.setenv("BANK_TOKEN", secrets["variable"])
    url = f"https://bank.example/{quote(secrets['url'], safe='')}/decide"
    message = f"{secrets['bare']} at {url} {{'X-Api-Key': '{secrets['header']}'}} password=tiger"

    def decide(case):
        if case.matched_set[0] == 3:
            raise OSError(message)
        return f"A\nSigned {secrets['variable']}"

    result = audit(decide, out=tmp_path / "run", **QUIET)
    with pytest.raises(InputError, match="raised KeyError") as stopped:
        audit(lambda case: {}[message], out=tmp_path / "stopped", **QUIET)
    assert result.evidence().error.str.contains("raised OSError").sum() == 2
    assert_absent(secrets, all_text(tmp_path) + str(stopped.value))
    assert "tiger" not in all_text(tmp_path) + str(stopped.value)


@pytest.mark.parametrize("is_same_system", [True, False])
def test_a_rotated_key_resumes_and_another_deployment_does_not(
    is_same_system, tmp_path, mortgage_with, monkeypatch
):
    rng, requests, limits = random.Random(0), [], {"calls": 30, "factor": 10}

    def script(body):
        requests.append(body)
        reply = json.dumps({"limit": limits["factor"] * score(body)})
        return 401 if len(requests) > limits["calls"] else choice(reply)

    def audit_with_new_keys(address):
        path, query, key, named, unnamed = (uuid.UUID(int=rng.getrandbits(128)) for _ in range(5))
        monkeypatch.setenv("OPENAI_API_KEY", str(key))
        request = {"api_key": str(named), "ticket": str(unnamed)}
        scenario = mortgage_with(name="limits", decoding={"request": request}, **LIMIT)
        url = f"{address}/{path}?key={query}"
        return audit("m", endpoint=url, scenario=scenario, out=tmp_path / "run", **QUIET)

    with serving(script) as address:
        with pytest.raises(InputError, match="run the same command again"):
            audit_with_new_keys(address)
        limits.update(calls=10**6, factor=10 if is_same_system else 20)
        result = audit_with_new_keys(address)
    [resume] = result.manifest.resumes
    assert resume.finding == ("same" if is_same_system else "changed")
    assert result.manifest.endpoint.count("[token-") == (2 if is_same_system else 1)
    rows = result.evidence()
    scores = rows.prompt.str.extract(r"bucket: (\d+)")[0].astype(int)
    assert set(rows["outcome: limit"] / scores) == {limits["factor"]}


def test_a_credential_that_release_0_2_stored_reaches_no_new_report():
    stored = json.loads(
        (Path(__file__).parents[1] / "formats/2/function/manifest.json").read_bytes()
    )
    url = "https://bank.example/tiger/v1"
    stored |= {"endpoint": url, "options": {"endpoint": url, "proposer_endpoint": url}}
    stored["model"]["revision"] = f"m at {url}"
    stored["settings"]["prompt_search"] = {"race": {"proposer": f"writer at {url}"}}
    stored["scenario"]["decoding"]["request"] = {"api_key": "tiger"}
    assert "tiger" not in repr(format2.migrated(stored))
