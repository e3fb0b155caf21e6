from base64 import b64encode
from contextlib import closing

import pytest

from tests.chat_server import choice, make_certificate, proxying, serving
from undertow import InputError
from undertow.deciders.endpoint import Endpoint
from undertow.deciders.network import parse_endpoint, proxy_for
from undertow.scenario.cases import Case
from undertow.scenario.exchange import Decoding
from undertow.scenario.prompts import Prompt

pytestmark = pytest.mark.usefixtures("no_pauses")


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for name in ("http_proxy", "https_proxy", "no_proxy"):
        monkeypatch.setenv(name, "")
    for name in ("OPENAI_API_KEY", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("tls"))


def connect(address):
    with closing(Endpoint(address, "mock", Decoding())) as endpoint:
        endpoint.connect([Case(Prompt.of("Hello"))])


@pytest.mark.parametrize("variable", ["REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"])
def test_a_private_authority_is_trusted_once_it_is_named(variable, certificate, monkeypatch):
    with serving(lambda _: choice("A"), certificate) as address:
        with pytest.raises(InputError, match=r"certificate of 127\.0\.0\.1 is not trusted"):
            connect(address)
        monkeypatch.setenv(variable, str(certificate))
        connect(address)


def test_a_missing_bundle_is_named(tmp_path, certificate, monkeypatch):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "none.pem"))
    with (
        serving(lambda _: choice("A"), certificate) as address,
        pytest.raises(InputError, match="REQUESTS_CA_BUNDLE names"),
    ):
        connect(address)


@pytest.mark.parametrize(("status", "cause"), [(407, "login for the proxy"), (502, "NO_PROXY")])
def test_a_proxys_refusal_is_named_without_its_password(status, cause, certificate, monkeypatch):
    with (
        serving(lambda _: choice("A"), certificate) as address,
        proxying(address, status) as (proxy, _),
    ):
        monkeypatch.setenv("https_proxy", f"http://me:tiger@{proxy}")
        with pytest.raises(InputError, match=cause) as error:
            connect(address)
    assert "tiger" not in str(error.value)
    assert error.value.__cause__ is None


def test_plain_http_goes_through_a_proxy_only_without_a_key(monkeypatch):
    with serving(lambda _: choice("A")) as address, proxying(address) as (proxy, received):
        monkeypatch.setenv("http_proxy", proxy)
        connect(address)
        assert b"Hello" in received
        received.clear()
        monkeypatch.setenv("OPENAI_API_KEY", "tiger")
        connect(address)
        assert not received


def test_a_key_for_another_host_is_not_sent_through_a_proxy_in_plain_http(monkeypatch):
    endpoint = parse_endpoint("http://models.example/v1")
    monkeypatch.setenv("http_proxy", "proxy.example:3128")
    with pytest.raises(InputError, match="could read its key"):
        proxy_for(endpoint, sends_credentials=True)
    monkeypatch.setenv("no_proxy", "models.example")
    assert proxy_for(endpoint, sends_credentials=True) is None


@pytest.mark.parametrize("setting", ["socks5://me:tiger@proxy.example:1", "me:tiger@proxy:port"])
def test_a_proxy_that_cannot_be_used_is_refused_without_quoting_it(setting, monkeypatch):
    monkeypatch.setenv("https_proxy", setting)
    with pytest.raises(InputError, match="HTTPS_PROXY is not") as error:
        proxy_for(parse_endpoint("https://models.example/v1"), sends_credentials=True)
    assert "tiger" not in str(error.value)


def test_a_proxys_password_may_hold_any_character(certificate, monkeypatch):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate))
    with (
        serving(lambda _: choice("A"), certificate) as address,
        proxying(address) as (proxy, received),
    ):
        monkeypatch.setenv("https_proxy", f"me:5€#é@{proxy}")
        connect(address)
    assert b64encode("me:5€#é".encode()) in received
