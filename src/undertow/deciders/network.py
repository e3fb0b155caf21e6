"""Reads from the environment how to reach a server: through which proxy, and trusting whom."""

import ipaddress
import os
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import SplitResult, quote, unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

from undertow.errors import InputError

# OpenSSL itself reads SSL_CERT_FILE and SSL_CERT_DIR.
_CA_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


@dataclass(frozen=True)
class Proxy:
    """A Proxy is the HTTP proxy that requests go through.

    Attributes:
        name: How messages refer to it. This holds no login.
        url: Its whole URL, with any login.
        credentials: The login and the password in that URL.
    """

    name: str
    url: str = field(repr=False)
    credentials: tuple[str, ...] = field(repr=False)


def parse_endpoint(url: str) -> SplitResult:
    """Split an endpoint's URL, or refuse it. The error does not quote it, as it may hold a key."""
    parts = _http_url(url.strip())
    if parts is None:
        raise InputError("An endpoint must be a URL, such as http://localhost:8000/v1.")
    return parts


def proxy_for(endpoint: SplitResult, *, sends_credentials: bool) -> Proxy | None:
    """Return the proxy that the environment names for this endpoint, or None to go directly.

    A proxy only carries an encrypted tunnel to an https endpoint, but it can read a plain http
    request. So credentials never go through it in plain http: an endpoint on this computer is
    then called directly, and any other is refused.
    """
    setting = getproxies().get(endpoint.scheme, "").strip()
    if not setting or proxy_bypass(endpoint.netloc.rpartition("@")[2]):
        return None
    variable = f"{endpoint.scheme.upper()}_PROXY"
    if endpoint.scheme == "https" or not sends_credentials:
        return _parse_proxy(setting, variable)
    if _is_this_computer(endpoint.hostname or ""):
        return None
    raise InputError(
        f"The endpoint is plain http, so the proxy in {variable} could read its key. Use an https "
        f"address, or add {endpoint.hostname} to NO_PROXY, or unset OPENAI_API_KEY if the server "
        "needs none."
    )


def tls_context() -> ssl.SSLContext:
    """Return TLS settings that trust the system's authorities and those the environment names."""
    context = ssl.create_default_context()
    for variable in _CA_VARIABLES:
        if not (location := os.environ.get(variable)):
            continue
        try:
            if Path(location).is_dir():
                context.load_verify_locations(capath=location)
            else:
                context.load_verify_locations(cafile=location)
        except OSError as error:
            raise InputError(
                f"{variable} names {location}, which is not a readable file of PEM certificates. "
                "Correct it, or unset it."
            ) from error
    return context


def _parse_proxy(setting: str, variable: str) -> Proxy:
    """Read `[scheme://][user:password@]host:port`, where the password may hold any character."""
    scheme, has_scheme, rest = setting.partition("://")
    if not has_scheme:
        scheme, rest = "http", setting
    login, _, host = rest.rpartition("@")
    parts = _http_url(f"{scheme}://{host}")
    if parts is None:
        raise InputError(
            f"{variable} is not the address of an HTTP proxy. Write it as http://HOST:PORT, or "
            "add the endpoint's host to NO_PROXY."
        )
    user, _, password = map(unquote, login.partition(":"))
    escaped_login = f"{_as_utf8(user)}:{_as_utf8(password)}@" if login else ""
    return Proxy(
        name=f"the proxy {parts.netloc} in {variable}",
        url=f"{parts.scheme}://{escaped_login}{parts.netloc}",
        credentials=(f"{user}:{password}", password or user) if login else (),
    )


def _as_utf8(text: str) -> str:
    """Escape part of a login so that aiohttp, which writes it in Latin-1, sends its UTF-8 bytes."""
    return quote(os.fsencode(text).decode("latin-1"), safe="")


def _http_url(url: str) -> SplitResult | None:
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        return None
    return parts if is_valid else None


def _is_this_computer(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
