"""An OpenAI-compatible mock server, and a mock proxy, both on loopback."""

import json
import select
import socket
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import BaseRequestHandler

DROP = object()  # the connection is closed with no reply
_CHUNK = 65_536  # bytes that the proxy passes on at a time


@dataclass
class Whole:
    """A Whole is an HTTP reply with its status and headers."""

    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


class Request(dict):
    """A Request is the JSON body, with the `path` and the `headers` that it came with."""


def choice(text, top=None, finish="stop", **message):
    """Return one choice. `top` maps each candidate for its first token to a log-probability."""
    result = {"index": 0, "finish_reason": finish, "message": {"content": text, **message}}
    if top:
        listed = [{"token": token, "logprob": value} for token, value in top.items()]
        result["logprobs"] = {"content": [{"token": text, "logprob": 0, "top_logprobs": listed}]}
    return result


def is_probe(body):
    """Return whether this is the request that checks a proposer's endpoint."""
    return body["messages"][-1]["content"] == "Reply with the word OK."


@contextmanager
def serving(respond, certificate=None):
    """Run a chat server, and give its address.

    Args:
        respond: Takes a `Request`, and returns a choice, an HTTP status, a `Whole` or DROP.
        certificate: A file from `make_certificate`, if the server is to speak https.
    """

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self):
            request = Request(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            request.path, request.headers = self.path, self.headers
            answer = respond(request)
            if answer is DROP:
                self.close_connection = True
                return
            if isinstance(answer, int):
                # As some real servers do, an error repeats the key.
                error = {"error": {"message": f"Failed for {self.headers['Authorization']}"}}
                answer = Whole(error, answer, {"Retry-After-Ms": "1"})
            elif not isinstance(answer, Whole):
                answer = Whole({"choices": [answer]})
            content = json.dumps(answer.body).encode()
            with suppress(ConnectionError):  # the client may have given up waiting
                self.send_response(answer.status)
                for name, value in {"Content-Length": len(content), **answer.headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)

        def log_message(self, *_):
            pass

    with _listening(Handler, certificate) as port:
        yield f"{'https' if certificate else 'http'}://127.0.0.1:{port}/v1"


@contextmanager
def proxying(address, refusal=None):
    """Run a proxy that leads only to the mock at `address`, whichever host a client asks for.

    It gives its own `HOST:PORT`, and a bytearray of all that clients have sent through it. With a
    `refusal`, it answers every request with that HTTP status.
    """
    received = bytearray()
    server_port = int(address.rpartition(":")[2].partition("/")[0])

    class Handler(BaseRequestHandler):
        def handle(self):
            client = self.request
            opening = client.recv(_CHUNK)
            received.extend(opening)
            if refusal:
                client.sendall(b"HTTP/1.1 %d No\r\nContent-Length: 0\r\n\r\n" % refusal)
                return
            with socket.create_connection(("127.0.0.1", server_port)) as server:
                for end in (client, server):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                if opening.startswith(b"CONNECT"):
                    client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                else:
                    server.sendall(opening)
                _relay(client, server, received)

    with _listening(Handler) as port:
        yield f"127.0.0.1:{port}", received


def make_certificate(folder):
    """Write a self-signed certificate for 127.0.0.1 with its key, and return the file."""
    file = folder / "server.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    names = "-subj /CN=mock -addext subjectAltName=IP:127.0.0.1"
    command = [*request.split(), *names.split(), "-keyout", file, "-out", file]
    subprocess.run(command, check=True, capture_output=True)
    return file


def _relay(client, server, received):
    while True:
        for source in select.select([client, server], [], [])[0]:
            if not (content := source.recv(_CHUNK)):
                return
            if source is client:
                received.extend(content)
            (server if source is client else client).sendall(content)


@contextmanager
def _listening(handler, certificate=None):
    class Server(ThreadingHTTPServer):
        request_queue_size = 64

        def handle_error(self, request, address):
            with suppress(ConnectionError, ssl.SSLError):
                raise

    with Server(("127.0.0.1", 0), handler) as server:
        if certificate:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(certificate)
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()
