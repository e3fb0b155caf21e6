"""Posts requests to an OpenAI-compatible server, and waits when the server asks for that."""

import asyncio
import logging
import time
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import replace
from http import HTTPStatus
from urllib.parse import SplitResult, unquote

import aiohttp
from pydantic import JsonValue

from undertow.credentials.settings import CHAT_PATH, Withheld, api_key
from undertow.credentials.text import Secrets
from undertow.deciders.network import parse_endpoint, proxy_for, tls_context
from undertow.deciders.status import Meaning, Reply, read_reply
from undertow.errors import InputError, first_line, printable

PATIENCE = 600.0  # seconds of nothing but waiting, after which the audit stops
FIRST_WAIT = 0.25  # seconds, after a rate limit that does not say how long to wait
LONGEST_WAIT = 10.0  # seconds; that wait doubles up to this
_NOTICEABLE_WAIT = 4.0  # seconds; the user is told of the first wait that is as long
_MOST_BUSY_REPLIES = 150  # in a row, so that a server which asks for tiny waits is not hammered
_LOG = logging.getLogger(__name__)

Settings = dict[str, JsonValue]


class ChatServer:
    """A ChatServer sends chat requests to one URL, with the key in OPENAI_API_KEY.

    Args:
        url: The server's address, with any login or query.
        extra: Settings that are added to every request.
        answers: The options that a reply may give, which must never be taken for a credential.
        timeout: The seconds that one request may take.

    Attributes:
        address: The URL as it may be stored and shown.
        secrets: Every credential that its requests carry.
        is_stopped_by_proxy: Whether the last request failed at the proxy.
    """

    def __init__(
        self, url: str, extra: Mapping[str, JsonValue], *, answers: Sequence[str], timeout: float
    ) -> None:
        parts = parse_endpoint(url)
        key = api_key()
        withheld = Withheld(key)
        self.address = withheld.address(url)
        withheld.request(extra)  # called so that `withheld` collects the credentials in these too
        credentials = [key, *withheld.credentials] if key else withheld.credentials
        self._proxy = proxy_for(parts, sends_credentials=bool(credentials))
        if self._proxy:
            credentials += self._proxy.credentials
        self.secrets = Secrets(credentials, withheld.texts, answers)
        self.is_stopped_by_proxy = False
        self._url = _chat_url(parts)
        self._extra = extra
        self._headers = _headers(key, parts)
        self._tls = tls_context() if parts.scheme == "https" else None
        self._timeout = timeout
        self._session: aiohttp.ClientSession | None = None
        self._rate_limit_turn = asyncio.Lock()
        self._has_told_of_waiting = False

    async def post(self, request: Settings, *, patient: bool = False) -> Reply:
        """Send a request, waiting out any rate limit.

        A server that says it is busy may be failing on this request alone. So this waits once, as
        long as it asks, and returns the failure. With `patient`, it tries until the server is back.
        """
        deadline = time.monotonic() + PATIENCE
        for _ in range(_MOST_BUSY_REPLIES if patient else 1):
            reply = await self._send_within_rate_limit(request)
            if reply.meaning is not Meaning.BUSY:
                break
            await self._wait(reply, reply.wait or FIRST_WAIT, deadline)
        return reply

    async def close(self) -> None:
        """Close the open connections."""
        if self._session:
            await self._session.close()

    async def _send_within_rate_limit(self, request: Settings) -> Reply:
        reply = await self._send(request)
        if reply.meaning is not Meaning.RATE_LIMITED:
            return reply
        async with self._rate_limit_turn:  # one caller keeps trying, and the others queue
            deadline, pause = time.monotonic() + PATIENCE, FIRST_WAIT
            while (reply := await self._send(request)).meaning is Meaning.RATE_LIMITED:
                await self._wait(reply, reply.wait or pause, deadline)
                pause = min(2 * pause, LONGEST_WAIT)
        return reply

    async def _wait(self, reply: Reply, seconds: float, deadline: float) -> None:
        if time.monotonic() + seconds > deadline:
            raise InputError(
                f"{self.address} keeps limiting requests ({reply.error}). Finished work is kept, "
                "so wait, and run the same command again."
            )
        _LOG.info("The server is limiting requests: waiting %.1f s", seconds)
        if seconds >= _NOTICEABLE_WAIT and not self._has_told_of_waiting:
            self._has_told_of_waiting = True
            _LOG.warning("Waiting, as the server asks (%s).", printable(reply.error))
        await asyncio.sleep(seconds)

    async def _send(self, request: Settings) -> Reply:
        self.is_stopped_by_proxy = False
        try:
            reply = await self._exchange(request)
        except aiohttp.ClientConnectorCertificateError as error:
            raise self._untrusted(error) from None
        except aiohttp.ClientHttpProxyError as error:
            reply = self._proxy_failure(error.status)
        except aiohttp.ClientProxyConnectionError:
            reply = self._proxy_failure(None)
        except TimeoutError:
            reply = Reply(Meaning.FAILED, error=f"no reply in {self._timeout:g} s")
        except (aiohttp.ClientError, OSError) as error:
            reply = Reply(Meaning.FAILED, error=first_line(error))
        if reply.error:
            return replace(reply, error=self.secrets.redact_message(reply.error))
        return reply

    async def _exchange(self, request: Settings) -> Reply:
        # The session has no headers of its own, as aiohttp would copy those to the proxy.
        self._session = self._session or aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=self._tls or True),
            timeout=aiohttp.ClientTimeout(total=self._timeout),
            proxy=self._proxy.url if self._proxy else None,
        )
        async with self._session.post(
            self._url,
            json={**request, **self._extra},
            headers=self._headers,
            allow_redirects=False,  # the applicants go only where the user sent them
        ) as response:
            if self._proxy and response.status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
                return self._proxy_failure(response.status)
            return read_reply(response.status, response.headers, await response.read())

    def _proxy_failure(self, status: int | None) -> Reply:
        """Describe a proxy's failure by its status alone. aiohttp's message holds the login."""
        assert self._proxy
        if status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
            raise InputError(
                f"The login for {self._proxy.name} is missing or wrong (HTTP 407). Write it as "
                "http://USER:PASSWORD@HOST:PORT, and run the same command again."
            ) from None
        self.is_stopped_by_proxy = True
        what = "cannot be reached" if status is None else f"answered HTTP {status}"
        return Reply(Meaning.FAILED, error=f"{self._proxy.name} {what}")

    def _untrusted(self, error: aiohttp.ClientConnectorCertificateError) -> InputError:
        reason = getattr(error.certificate_error, "verify_message", "it is not valid")
        return InputError(
            f"The TLS certificate of {error.host} is not trusted ({reason}). If your organisation "
            "signs its own, set REQUESTS_CA_BUNDLE to the file of its certificate authority."
        )


def _chat_url(endpoint: SplitResult) -> str:
    """Return the URL that is posted to. The login goes in a header instead."""
    host = endpoint.netloc.rpartition("@")[2]
    path = endpoint.path.rstrip("/").removesuffix(CHAT_PATH) + CHAT_PATH
    return endpoint._replace(netloc=host, path=path, fragment="").geturl()


def _headers(key: str, endpoint: SplitResult) -> dict[str, str]:
    if not (key.isascii() and key.isprintable()):
        raise InputError("OPENAI_API_KEY holds a character that no key has. Set it again.")
    headers = {"Authorization": f"Bearer {key or 'unused'}"}
    if endpoint.username:
        login = unquote(f"{endpoint.username}:{endpoint.password or ''}")
        headers["Authorization"] = f"Basic {b64encode(login.encode()).decode()}"
    if key and "api-version=" in endpoint.query:  # Azure takes its key in a header of its own
        headers["api-key"] = key
    return headers
