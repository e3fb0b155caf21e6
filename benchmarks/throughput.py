"""How much of a server's rate an audit uses, and what it adds to each call of a function.

    python -m benchmarks.throughput

The server runs in another process on loopback, and takes 50 ms over each reply.
"""

import asyncio
import multiprocessing
import re
import socket
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from aiohttp import web

from undertow import audit

DELAY = 0.05


def answer(text):
    return "A" if int(re.search(r"bucket: (\d+)", text)[1]) > 640 else "B"


def serve(listener, times, count):
    """`times` gets the moment of each reply, and `count` their number."""

    async def complete(request):
        body = await request.json()
        await asyncio.sleep(DELAY)
        message = {"content": answer(body["messages"][-1]["content"])}
        times[count.value] = time.monotonic()
        count.value += 1
        return web.json_response({"choices": [{"message": message, "finish_reason": "stop"}]})

    app = web.Application()
    app.router.add_post("/v1/chat/completions", complete)
    web.run_app(app, sock=listener, print=None, access_log=None)


def timed(decider, **options):
    with TemporaryDirectory() as folder:
        start = time.perf_counter()
        result = audit(decider, out=Path(folder, "run"), html=False, progress=False, **options)
        return time.perf_counter() - start, result.behaviour.calls


def decide(case):
    return answer(case.messages[-1]["content"])


async def decide_later(case):
    return decide(case)


def main():
    listener = socket.create_server(("127.0.0.1", 0))
    times, count = multiprocessing.RawArray("d", 100_000), multiprocessing.RawValue("i")
    server = multiprocessing.Process(target=serve, args=(listener, times, count), daemon=True)
    server.start()
    address = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
    timed("mock", endpoint=address, profiles=8)  # so that imports are not timed
    print("| Concurrency | Design | Requests | Sustained | Whole audit |")
    for concurrency, profiles in ((8, None), (8, 720), (64, None), (64, 720), (64, 5000)):
        count.value = 0
        seconds, _ = timed("mock", endpoint=address, concurrency=concurrency, profiles=profiles)
        # The median time for one turn of every worker, which leaves out the waits between waves.
        moments = np.array(times[: count.value])
        turn = np.median(moments[concurrency:] - moments[:-concurrency])
        shares = f"{DELAY / turn:.1%} | {count.value * DELAY / concurrency / seconds:.1%}"
        print(f"| {concurrency} | {profiles or 'waves'} | {count.value:,} | {shares} |")
    server.terminate()
    print("| Function | Design | Calls | Whole audit | A call |")
    for function in (decide, decide_later):
        for profiles in (None, 5000):
            seconds, calls = timed(function, profiles=profiles)
            each = f"{seconds:.2f} s | {1000 * seconds / calls:.2f} ms"
            print(f"| {function.__name__} | {profiles or 'waves'} | {calls:,} | {each} |")


if __name__ == "__main__":
    main()
