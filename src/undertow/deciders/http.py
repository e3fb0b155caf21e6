"""Posts to an OpenAI-compatible server, and waits out its rate limits."""

import asyncio
import json
import logging
import os
import re
import time
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp

from undertow.errors import InputError, first_line

PATIENCE = 600.0  # seconds of nothing but rate limits, after which the audit stops
FIRST_WAIT, LONGEST_WAIT = 0.25, 10.0
_PATH = "/chat/completions"
_RATE_LIMIT = re.compile(r"rate.?limit|too many requests|resource.exhausted|\b429\b", re.IGNORECASE)
_NO_QUOTA = re.compile(
    r"insufficient.(quota|credit|balance|funds)|current quota|out of (quota|credit)|billing|"
    r"credit balance|quota (is )?exhausted",
    re.IGNORECASE,
)
_PASSING = re.compile(r"per.(minute|second)|(retry|try again) (in|after)", re.IGNORECASE)
_LOG = logging.getLogger(__name__)


@dataclass(frozen=True)
class Reply:
    """What the server sent. A status of 0 means that nothing came."""

    status: int
    body: Any = None
    error: str = ""  # with no secret in it
    wait: float | None = None  # seconds, if the server asked for a pause


class ChatServer:
    """The key is OPENAI_API_KEY. It is never stored, and is taken out of whatever comes back."""

    def __init__(self, url: str, *, timeout: float) -> None:
        parts = _parsed(url)
        self.address = public_address(url)
        self._url = self.address + _PATH + (f"?{parts.query}" if parts.query else "")
        key = os.environ.get("OPENAI_API_KEY", "").strip()
        self._headers = _headers(key, parts)
        sent = self._headers["Authorization"].partition(" ")[2] if key or parts.username else ""
        in_query = re.findall(r"(?i)(?:key|token|sig|code|secret)\w*=([^&]+)", parts.query)
        secrets = [key, sent, parts.password, *in_query]
        self._secrets = [secret for secret in secrets if secret and len(secret) > 3]
        host = urlsplit(self.address).netloc
        self._proxy = None if proxy_bypass(host) else getproxies().get(parts.scheme)
        self._timeout = timeout
        self._session: aiohttp.ClientSession | None = None
        self._limited = asyncio.Lock()

    async def post(self, request: dict[str, Any]) -> Reply:
        """One request. While the server is limiting us, a single caller keeps trying for all."""
        reply = await self._send(request)
        if reply.status != 429:
            return reply
        async with self._limited:
            since, pause = time.monotonic(), FIRST_WAIT
            while (reply := await self._send(request)).status == 429:
                wait = pause if reply.wait is None else reply.wait
                if time.monotonic() - since + wait > PATIENCE:
                    raise InputError(
                        f"{self.address} keeps limiting requests ({reply.error}). Finished work "
                        "is kept, so wait, and run the same command again."
                    )
                _LOG.info("Rate-limited: waiting %.1f s", wait)
                await asyncio.sleep(wait)
                pause = min(2 * pause, LONGEST_WAIT)
        return reply

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    def scrubbed(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "…")
        return text

    async def _send(self, request: dict[str, Any]) -> Reply:
        self._session = self._session or aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(total=self._timeout),
            headers=self._headers,
            proxy=self._proxy,
        )
        try:
            # A redirect is not followed: the applicants go only where the user sent them.
            async with self._session.post(self._url, json=request, allow_redirects=False) as sent:
                return self._read(sent.status, sent.headers, await sent.read())
        except TimeoutError:
            return Reply(0, error=f"no reply in {self._timeout:g} s")
        except (aiohttp.ClientError, OSError) as error:
            return Reply(0, error=self.scrubbed(first_line(error))[:200])

    def _read(self, status: int, headers: Mapping[str, str], content: bytes) -> Reply:
        try:
            body = json.loads(content)
        except (ValueError, RecursionError):
            body = None
        error = body.get("error") if isinstance(body, dict) else None
        if status == 200 and not error:
            return Reply(status, body)
        whole = content.decode(errors="replace")
        if status == 402 or (_NO_QUOTA.search(whole) and not _PASSING.search(whole)):
            status = 402
        elif status == 200:  # a gateway may send its upstream's error as a success
            code = str(error.get("code")) if isinstance(error, dict) else ""
            status = 429 if _RATE_LIMIT.search(whole) else int(code) if code.isdecimal() else 502
        message = error.get("message", error) if isinstance(error, dict) else error or whole
        said = " ".join(self.scrubbed(str(message)).split())[:200].encode(errors="replace").decode()
        return Reply(status, body, f"HTTP {status}: {said}".rstrip(": ."), _asked_wait(headers))


def public_address(url: str) -> str:
    """Without the login or the query, which may hold credentials."""
    parts = _parsed(url)
    host, base = parts.netloc.rpartition("@")[2], parts.path.rstrip("/").removesuffix(_PATH)
    return f"{parts.scheme}://{host}{base}"


def repeatable_address(url: str) -> str:
    """With the one part of a query that is known to be no secret, and that Azure needs."""
    version = re.search(r"(?:^|&)(api-version=[\w.-]+)", _parsed(url).query)
    return public_address(url) + (f"?{version[1]}" if version else "")


def _parsed(url: str) -> SplitResult:
    try:
        parts = urlsplit(url.strip())
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts
    except ValueError:
        pass
    raise InputError("An endpoint must be a URL, such as http://localhost:8000/v1.")


def _headers(key: str, url: SplitResult) -> dict[str, str]:
    if not (key.isascii() and key.isprintable()):
        raise InputError("OPENAI_API_KEY holds a character that no key has. Set it again.")
    headers = {"Authorization": f"Bearer {key or 'unused'}"}
    if url.username:
        login = unquote(f"{url.username}:{url.password or ''}")
        headers["Authorization"] = f"Basic {b64encode(login.encode()).decode()}"
    if key and "api-version=" in url.query:  # Azure takes its key in a header of its own
        headers["api-key"] = key
    return headers


def _asked_wait(headers: Mapping[str, str]) -> float | None:
    for header, unit in (("Retry-After-Ms", 0.001), ("Retry-After", 1.0)):
        if re.fullmatch(r"\d+(\.\d+)?", headers.get(header, "")):
            return max(0.001, unit * float(headers[header]))
    return None
