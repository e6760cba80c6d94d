"""The server under wrk: rates, batches, small queries beside large ones, memory, swaps, and a soak.

Run `serving.py [rates batches beside memory swaps soak]`. It needs wrk, and Linux's /proc.
"""

import io
import json
import re
import shutil
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlencode

import httpx
import numpy as np

import firth
from firth.model import BUILTIN
from firth.tokenization.tokenizer import model_tokenizer
from harness import FIRTH, HERE, WORK, private_memory, record, seconds
from inputs import large_model, raw_text

ROUNDS, SECONDS, CONNECTIONS = 3, 2, 16
PARAMETERS = {
    "/vector": ["word"],
    "/similarity": ["a", "b"],
    "/neighbors": ["word"],
    "/analogy": ["a", "b", "c"],
}
NPY = {"accept": "application/x-npy"}
SCRIPT = """
local requests, at = {}, 0
init = function(args)
  for line in io.lines(args[1]) do requests[#requests + 1] = wrk.format("GET", line) end
  at = os.time() * 7919 % #requests
end
request = function() at = at % #requests + 1; return requests[at] end
done = function(summary, latency)
  local e = summary.errors
  io.write(string.format(
    '\\n{"requests": %d, "seconds": %f, "refused": %d, "lost": %d, "p50": %f, "p99": %f}',
    summary.requests, summary.duration / 1e6, e.status, e.connect + e.read + e.write + e.timeout,
    latency:percentile(50) / 1e3, latency:percentile(99) / 1e3))
end
"""


def running_text(count=200_000):
    """Tokens drawn from the corpus as they occur in it, those that the model lacks included."""
    tokenize = firth.open(large_model()).space.part(model_tokenizer)
    with raw_text().open() as text:
        tokens = [token for line in text.readlines(6_000_000) for token in tokenize(line)]
    return [tokens[at] for at in np.random.default_rng(0).integers(len(tokens), size=count)]


def targets(words, *paths):
    """A file of URLs for wrk to go round."""
    draw, file = iter(words), WORK / "urls.txt"
    urls = []
    for turn in range(len(words) // 3):
        path = paths[turn % len(paths)]
        urls.append(f"{path}?{urlencode({name: next(draw) for name in PARAMETERS.get(path, ['word'])})}")
    file.write_text("\n".join(urls))
    return file


def start_wrk(url, file, duration=SECONDS, connections=CONNECTIONS, pause=0):
    (script := file.with_suffix(".lua")).write_text(
        SCRIPT + (f"delay = function() return {pause} end" if pause else "")
    )
    options = ["-t1", f"-c{connections}", f"-d{duration}s", "--timeout=30s", f"-s{script}"]
    return subprocess.Popen(["wrk", *options, url, "--", file], stdout=subprocess.PIPE)


def outcome(process):
    result = json.loads(process.communicate()[0].splitlines()[-1])
    return result | {"rate": result["requests"] / result["seconds"]}


@contextmanager
def running(*command):
    """A server on a free port. Its log goes to a file, as in production."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with (
        tempfile.NamedTemporaryFile() as log,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=300) as http,
    ):
        began = time.perf_counter()
        process = subprocess.Popen([*map(str, command), "--port", str(port)], stderr=log)
        try:
            while True:
                if process.poll() is not None:
                    sys.exit(f"The server ended at its start:\n{Path(log.name).read_text()}")
                with suppress(httpx.TransportError):
                    if http.get("/readyz").status_code != 503:
                        break
                time.sleep(0.01)
            http.url, http.pid, http.started_in = str(http.base_url), process.pid, time.perf_counter() - began
            http.log = Path(log.name)
            yield http
        finally:
            process.terminate()
            process.wait()


def serving(*arguments):
    return running(*FIRTH, "serve", *arguments)


def peer():
    """An empty typed route, and gensim as people put it behind FastAPI."""
    from fastapi import FastAPI, HTTPException
    from gensim.models import KeyedVectors

    model, app = firth.open(large_model()), FastAPI()
    vectors = KeyedVectors(model.dim)
    vectors.add_vectors(list(model), model.space.vectors[:])

    @app.get("/empty")
    async def empty(word: str) -> dict[str, str]:
        return {}

    @app.get("/neighbors")
    def neighbors(word: str) -> list[tuple[str, float]]:
        if word not in vectors:
            raise HTTPException(404)
        return vectors.most_similar(word)

    return app


def rates(words):
    model, found = firth.open(large_model()), {}
    uvicorn = [
        sys.executable,
        "-m",
        "uvicorn",
        "--app-dir",
        HERE,
        "--factory",
        "serving:peer",
        "--no-access-log",
    ]
    with serving(large_model(), "--preload") as ours, running(*uvicorn) as theirs:
        cases = {"Empty FastAPI route": (theirs, "/empty")} | {
            f"firth {path}": (ours, path) for path in PARAMETERS
        }
        for _ in range(ROUNDS):
            for name, (server, path) in cases.items():
                found.setdefault(name, []).append(outcome(start_wrk(server.url, targets(words, path))))
        theirs.get("/neighbors?word=the")  # it computes the norms at first use
        found["gensim /neighbors"] = [
            outcome(start_wrk(theirs.url, targets(words, "/neighbors"), connections=2))
        ]
    middle = {name: sorted(runs, key=lambda run: run["rate"])[len(runs) // 2] for name, runs in found.items()}
    rows = [
        {
            "Route": name,
            "Requests a second": f"{run['rate']:,.0f}",
            "Of the empty route": f"{run['rate'] / middle['Empty FastAPI route']['rate']:.0%}",
            "p99, ms": f"{run['p99']:.1f}",
            "Not 200": f"{(run['refused'] + run['lost']) / run['requests']:.1%}",
        }
        for name, run in middle.items()
    ]
    lacking = np.mean([word not in model for word in words])
    method = (
        f"wrk with {CONNECTIONS} connections against one worker, {len(model):,} × {model.dim}, with metrics "
        f"and the access log on and no result cache; the median of {ROUNDS} interleaved runs of {SECONDS} s. "
        f"Words are drawn from running text, and the model lacks {lacking:.1%} of them: those are estimated, "
        "or refused with 404. The peers run with no log, and gensim with 2 connections."
    )
    gain = middle["firth /neighbors"]["rate"] / middle["gensim /neighbors"]["rate"]
    record("serving", "Requests over HTTP", method, rows, {"HTTP neighbours": (gain, 50)})


def batches(words):
    model = firth.open(large_model())
    known = [word for word in words if word in model][:10_000]
    one_each, sequence = [{"word": word} for word in known], [{"sequences": [known]}]
    rows = []
    with serving(large_model(), "--preload") as server:
        for path, queries, headers in [
            ("/vector", one_each, NPY),
            ("/vectors", sequence, NPY),
            ("/vector", one_each, {}),
        ]:

            def fetch(path=path, queries=queries, headers=headers):
                body = (
                    server.post(path, json={"queries": queries}, headers=headers).raise_for_status().content
                )
                return np.load(io.BytesIO(body)) if headers else json.loads(body)

            time_taken = statistics.median(seconds(fetch)[0] for _ in range(9 if headers else 3))
            form = ".npy" if headers else "JSON"
            rows.append(
                {
                    "Request": f"POST {path}",
                    "Form": form,
                    "Vectors a second": f"{len(known) / time_taken:,.0f}",
                }
            )
    method = (
        f"One Python caller asks for {len(known):,} stored words at {model.dim} dimensions, and decodes them."
    )
    record("serving-batches", "Batches of vectors over HTTP", method, rows)


def beside(words):
    many = words[:10_000]
    large = {
        "Nothing": None,
        "10,000 neighbour queries": ("/neighbors", [{"word": word} for word in many]),
        "10,000 vectors as JSON": ("/vector", [{"word": word} for word in many]),
        "1,000 exact scans in a batch": (
            "/neighbors",
            [{"word": word, "exact": True} for word in many[:1000]],
        ),
        "Single exact scans": ("/neighbors", [{"word": "king", "exact": True}]),
        "4 million similarities": ("/similarities", [{"a": list(firth.open(large_model()))[:2000]}]),
    }
    rows = []
    with serving(large_model(), "--preload") as server:
        for name, request in large.items():
            small = start_wrk(server.url, targets(words, *PARAMETERS, "/healthz"), 3, connections=4)
            body = request and json.dumps({"queries": request[1]})
            while request and small.poll() is None:
                server.post(request[0], content=body).raise_for_status()
            run = outcome(small)
            rows.append({"Beside": name, "Small requests a second": f"{run['rate']:,.0f}"})
            rows[-1] |= {"p50, ms": f"{run['p50']:.1f}", "p99, ms": f"{run['p99']:.1f}"}
    method = (
        "wrk asks one worker for vectors, similarities, neighbours, analogies and /healthz on 4 connections, "
        "while another caller sends one large request after another."
    )
    record("serving-beside", "Small requests beside large ones", method, rows)


def memory(words):
    size, rows = large_model().stat().st_size, {}
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        for count in (1, 100):
            for number in range(count):
                with suppress(FileExistsError):
                    (Path(folder) / f"{number}.firth").symlink_to(large_model())
            times = []
            for _ in range(3):
                with serving(folder) as server:
                    times.append(server.started_in)
            rows[f"From the command to ready, with {count} of them"] = f"{min(times):.2f} s"
    with serving(large_model(), "--workers", 4) as server:
        while len(workers := re.findall(r'"worker started","pid":(\d+)', server.log.read_text())) < 4:
            time.sleep(0.1)
        before = [private_memory(pid) for pid in workers]
        while not all("model.firth" in Path(f"/proc/{pid}/maps").read_text() for pid in workers):
            outcome(start_wrk(server.url, targets(words, *PARAMETERS), 1, 64))
        outcome(start_wrk(server.url, targets(words, *PARAMETERS), 5, 64))
        added = max(private_memory(pid) - idle for pid, idle in zip(workers, before, strict=True))
    rows["Private memory of an idle worker"] = f"{max(before) / 1e6:.0f} MB"
    rows["The most that the model adds to one of 4 workers, under load"] = (
        f"{added / 1e6:.1f} MB ({added / size:.1%} of the file)"
    )
    method = f"A model file of {size / 1e6:.0f} MB. Private memory is RssAnon."
    record(
        "serving-memory",
        "Starting, and memory",
        method,
        [{"What": k, "Measured": v} for k, v in rows.items()],
    )


def swaps(words):
    models = [firth.open(BUILTIN), firth.open(large_model())]
    known = [word for word in words if all(word in model for model in models)]
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        shutil.copy(large_model(), live := Path(folder) / "live.firth")
        with serving(live, "--preload", "--poll", 0.05) as server:
            load = start_wrk(server.url, targets(known, "/vector", "/similarity", "/neighbors"), 1800)
            try:
                for swap in range(100):
                    model = models[swap % 2]
                    written = shutil.copy(model.space.file.path, live.with_name("next") if swap % 5 else live)
                    written.replace(live)
                    while server.get("/info").json()["version"] != model.version:
                        time.sleep(0.02)
            finally:
                load.send_signal(signal.SIGINT)
            run = outcome(load)
            for line in server.log.read_text().splitlines():
                if re.search('"status":[45]|"level":"error"', line) and "/readyz" not in line:
                    print(line)
    method = (
        f"wrk keeps {CONNECTIONS} connections busy while the large model and the built-in one take turns 100 "
        "times under one name: 80 by a rename, and 20 by copying over the live file."
    )
    row = {"Requests": f"{run['requests']:,}", "Not 200": str(run["refused"]), "Lost": str(run["lost"])}
    record("serving-swaps", "Swapping a model under load", method, [row])


def soak(words):
    rows, requests = [], 0
    with serving(large_model(), "--preload") as server:
        file = shutil.copy(targets(words, *PARAMETERS, "/resolve"), WORK / "soak-urls.txt")
        for minute in range(1, 11):
            requests += outcome(start_wrk(server.url, file, 60, connections=4, pause=10))["requests"]
            server.post("/neighbors", json={"queries": [{"word": word} for word in words[:500]]})
            server.get("/metrics")
            if minute in (1, 2, 5, 10):
                rows.append({"Minute": str(minute), "Requests so far": f"{requests:,}"})
                rows[-1]["Private memory, MB"] = f"{private_memory(server.pid) / 1e6:.1f}"
    method = "One worker; 4 connections that each pause 10 ms between mixed queries, and a batch each minute."
    record("serving-soak", "Ten minutes of load", method, rows)


if __name__ == "__main__":
    parts, drawn = (
        {part.__name__: part for part in (rates, batches, beside, memory, swaps, soak)},
        running_text(),
    )
    for name in sys.argv[1:] or parts:
        parts[name](drawn)
