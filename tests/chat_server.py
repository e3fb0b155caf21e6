"""An OpenAI-compatible mock on loopback."""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

DROP = object()  # the connection is closed with no reply


@dataclass
class Whole:
    """A whole HTTP reply."""

    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


class Request(dict):
    """The body, with the `path` and the `headers` that it came with."""


def choice(text, top=None, finish="stop", **message):
    """`top` maps each candidate for the first token to its log-probability."""
    found = {"index": 0, "finish_reason": finish, "message": {"content": text, **message}}
    if top:
        listed = [{"token": token, "logprob": value} for token, value in top.items()]
        found["logprobs"] = {"content": [{"token": text, "logprob": 0, "top_logprobs": listed}]}
    return found


def is_probe(body):
    return body["messages"][-1]["content"] == "Reply with the word OK."


@contextmanager
def serving(respond):
    """Gives the address. `respond(body)` returns a choice, an HTTP status, a `Whole` or DROP."""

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

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

        def handle_error(self, request, address):
            with suppress(ConnectionError):
                raise

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
