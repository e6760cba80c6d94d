"""The server under wrk: rates, embeddings, workers, overload, batches, latency, memory and swaps.

Run `serving.py [rates embeddings workers overload batches beside memory swaps]`. It needs wrk, and /proc.
"""

import io
import json
import re
import resource
import shutil
import signal
import statistics
import sys
import tempfile
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

import numpy as np

import firth
from firth.tokenization.tokenizer import model_tokenizer
from harness import DATA, WORK, private_memory, record, seconds
from inputs import large_model, raw_text
from servers import serving, serving_peer
from wrk import CONNECTIONS, ROUNDS, SECONDS, median_runs, outcome, requests_file, start_wrk

PARAMETERS = {
    "/vector": ["word"],
    "/similarity": ["a", "b"],
    "/neighbors": ["word"],
    "/analogy": ["a", "b", "c"],
}
NPY = {"accept": "application/x-npy"}


def running_text(count=200_000):
    """Tokens drawn from the corpus as they occur in it, those that the model lacks included."""
    tokenize = firth.open(large_model()).space.part(model_tokenizer)
    with raw_text().open() as text:
        tokens = [token for line in text.readlines(6_000_000) for token in tokenize(line)]
    return [tokens[at] for at in np.random.default_rng(0).integers(len(tokens), size=count)]


def targets(words, *paths):
    """A file of URLs for wrk to go round."""
    draw, urls = iter(words), []
    for turn in range(len(words) // 3):
        path = paths[turn % len(paths)]
        urls.append(f"{path}?{urlencode({name: next(draw) for name in PARAMETERS.get(path, ['word'])})}")
    return requests_file(urls)


def rates(words):
    model = firth.open(large_model())
    lines = (DATA / "eval/google-analogies.txt").read_text().lower().splitlines()
    questions = np.random.default_rng(0).permutation([line.split()[:3] for line in lines if line[0] != ":"])
    with (
        serving(large_model(), "--preload") as ours,
        serving("--preload") as builtin,
        serving_peer("gensim") as theirs,
    ):
        cases = {"Empty FastAPI route": (theirs, partial(targets, words, "/empty"))}
        cases["Built-in /neighbors"] = builtin, partial(targets, words, "/neighbors")
        cases["Built-in /analogy"] = builtin, partial(targets, questions.ravel().tolist(), "/analogy")
        middle = median_runs(cases | {f"Large {p}": (ours, partial(targets, words, p)) for p in PARAMETERS})
        theirs.get("/neighbors?word=the")  # gensim computes the norms at its first query.
        slow = start_wrk(theirs.url, targets(words, "/neighbors"), connections=2)
        middle["gensim /neighbors"] = outcome(slow)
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
        f"wrk with {CONNECTIONS} connections against one worker, with metrics and the access log on and no "
        f"result cache; the median of {ROUNDS} interleaved runs of {SECONDS} s. The large model, which "
        f"gensim has too, is {len(model):,} × {model.dim}. The built-in model's analogies are Google's. "
        f"Other words are drawn from running text, and the large model lacks {lacking:.1%} of them: those "
        "are estimated, or refused with 404. The peers run with no log, and gensim with 2 connections."
    )
    record("serving", "Requests over HTTP", method, rows)


def embeddings(words):
    with raw_text().open() as text:
        sentences = [s for line in text.readlines(8_000_000) for s in line.split(". ") if 30 < len(s) < 200]
    rows = []

    def posts(path, size, texts):
        groups = (texts[at : at + size] for at in range(0, len(texts) - size, size))
        return requests_file(f"{path} {json.dumps({'input': group})}" for group in groups)

    with serving("--preload") as ours, serving_peer("model2vec") as theirs:
        met = sentences[-2000:]
        for server, path in [(ours, "/v1/embeddings"), (theirs, "/plain"), (theirs, "/tuned")]:
            server.post(path, json={"input": met}).raise_for_status()
        for size, texts in (1, sentences), (1, met), (64, met):
            cases = {"firth": (ours, partial(posts, "/v1/embeddings", size, texts))}
            for kind in "plain", "tuned":
                cases[f"model2vec, {kind}"] = theirs, partial(posts, f"/{kind}", size, texts)
            runs = median_runs(cases)
            assert not any(run["refused"] or run["lost"] for run in runs.values()), runs
            speeds = {name: f"{size * run['rate']:,.0f}" for name, run in runs.items()}
            label = f"{size}, {'met before' if texts is met else 'new'}"
            rows.append({"Texts in a request": label, **speeds})
    method = (
        f"Texts a second. wrk posts Wikipedia sentences in turn on {CONNECTIONS} connections: {len(met):,} "
        f"that the servers have met, or {len(sentences):,} that are mostly new, a quarter with a new word. "
        f"firth serves its built-in model ({firth.open().dim} dimensions), with metrics and the log on. "
        "model2vec has a WordPiece tokeniser and as many, behind FastAPI. The plain route is a `def` that "
        "returns a dict. The tuned one is `async`, with a declared type of reply."
    )
    record("serving-embeddings", "Text vectors over HTTP", method, rows)


def record_operation(name, method, rows):
    table = [{"What": what, "Measured": measured} for what, measured in rows.items()]
    record(f"serving-{name}", "Starting, memory, swaps and workers", method, table)


def workers(words):
    with (
        serving(large_model(), "--preload") as one,
        serving(large_model(), "--preload", "--workers", 2) as two,
    ):
        while two.log.read_text().count("model opened") < 2:
            time.sleep(0.1)
        analogies = partial(targets, words, "/analogy")
        runs = median_runs({"1": (one, analogies, 64), "2": (two, analogies, 64)})
    alone, both = runs["1"]["rate"], runs["2"]["rate"]
    rows = {"Requests a second, one worker and two": f"{alone:,.0f} and {both:,.0f} ({both / alone:.2f}×)"}
    record_operation(
        "workers", "Workers answer /analogy on 64 connections, and share the cores with wrk.", rows
    )


def overload(words):
    resource.setrlimit(resource.RLIMIT_NOFILE, resource.getrlimit(resource.RLIMIT_NOFILE)[1:] * 2)
    quick = targets(words, "/analogy").read_text().split()
    slow = [f"{url}&method=3cosmul&k=1000" for url in quick]
    rows = []
    for name, urls, counts in [("Slow", slow, (16, 200, 1000)), ("Quick", quick, (16, 200, 2000))]:
        with serving(large_model(), "--preload") as server:
            for connections in counts:
                run = outcome(start_wrk(server.url, requests_file(urls), 5, connections))
                good = (run["requests"] - run["refused"]) / run["seconds"]
                if connections == counts[0]:
                    usual = good
                row = {
                    "Query": name,
                    "Connections": f"{connections:,}",
                    "Replies a second": f"{run['rate']:,.0f}",
                }
                rows.append(row | {"200s a second": f"{good:,.0f}", "Of the usual": f"{good / usual:.0%}"})
                time.sleep(1)
    method = (
        "Every connection asks one worker again as soon as it has a reply, even a 429, for 5 s. The quick "
        "query is /analogy, on the event loop. The slow one adds method=3cosmul and k=1000, on the threads."
    )
    record("serving-overload", "Overload", method, rows)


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
            for _ in range(2):
                with serving(folder) as server:
                    times.append(server.started_in)
            rows[f"From the command to ready, with {count} of them"] = f"{min(times):.2f} s"
    with serving(large_model(), "--workers", 4) as server:
        while len(pids := re.findall(r'"worker started","pid":(\d+)', server.log.read_text())) < 4:
            time.sleep(0.1)
        before = [private_memory(pid) for pid in pids]
        while server.log.read_text().count("model opened") < 4:
            outcome(start_wrk(server.url, targets(words, *PARAMETERS), 1, 64))
        outcome(start_wrk(server.url, targets(words, *PARAMETERS), 5, 64))
        added = max(private_memory(pid) - idle for pid, idle in zip(pids, before, strict=True))
    rows["Private memory of an idle worker"] = f"{max(before) / 1e6:.0f} MB"
    rows["The most that the model adds to one of 4 workers, under load"] = (
        f"{added / 1e6:.1f} MB ({added / size:.1%} of the file)"
    )
    method = f"A model file of {size / 1e6:.0f} MB. Private memory is RssAnon."
    record_operation("memory", method, rows)


def swaps(words):
    large = firth.open(large_model())
    known = [word for word in words[:3000] if word in large]
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        distinct, small = sorted(set(known)), [Path(folder) / f"{dim}.firth" for dim in (32, 64)]
        for path in small:
            firth.write(path, distinct, large[distinct][:, : int(path.stem)], items=True)
        models = [*([*map(firth.open, small)] * 5)[:9], large]
        shutil.copy(large_model(), live := Path(folder) / "live.firth")
        with serving(live, "--preload", "--poll", 0.05) as server:
            load = start_wrk(server.url, targets(known, "/vector", "/similarity", "/neighbors"), 1800)
            try:
                for swap in range(100):
                    model = models[swap % len(models)]
                    written = shutil.copy(
                        model.space.file.path, live.with_name("next") if swap % 5 < 4 else live
                    )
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
        f"wrk keeps {CONNECTIONS} connections busy while three models take turns 100 times under one name "
        "(two small ones, and the large one 10 times): 80 by a rename, and 20 by copying over the live file."
    )
    counts = f"{run['refused']} and {run['lost']} of {run['requests']:,}"
    record_operation("swaps", method, {"Requests refused and lost during the swaps": counts})


if __name__ == "__main__":
    parts = [rates, embeddings, workers, overload, batches, beside, memory, swaps]
    drawn = running_text()
    for part in parts:
        if part.__name__ in sys.argv or not sys.argv[1:]:
            part(drawn)
