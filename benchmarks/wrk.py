"""Loads a server with wrk, and reads its counts and latencies."""

import json
import subprocess
import time

from harness import WORK

ROUNDS, SECONDS, CONNECTIONS = 3, 2, 16
SCRIPT = """
local requests, at = {}, 0
init = function(args)
  for line in io.lines(args[1]) do
    local path, body = line:match("^(%S+) ?(.*)$")
    requests[#requests + 1] = body == "" and wrk.format("GET", path)
      or wrk.format("POST", path, {["Content-Type"] = "application/json"}, body)
  end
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


def requests_file(lines):
    """Each line is a URL to GET, or a URL, a space and a body to POST."""
    (file := WORK / "requests.txt").write_text("\n".join(lines))
    return file


def start_wrk(url, file, duration=SECONDS, connections=CONNECTIONS):
    (script := file.with_suffix(".lua")).write_text(SCRIPT)
    options = ["-t1", f"-c{connections}", f"-d{duration}s", "--timeout=30s", f"-s{script}"]
    return subprocess.Popen(["wrk", *options, url, "--", file], stdout=subprocess.PIPE)


def outcome(process):
    result = json.loads(process.communicate()[0].splitlines()[-1])
    return result | {"rate": result["requests"] / result["seconds"]}


def median_runs(cases):
    """`cases` has a server and a function that makes its file of requests. Their runs are interleaved."""
    runs = {name: [] for name in cases}
    for _ in range(ROUNDS):
        for name, (server, requests, *connections) in cases.items():
            runs[name].append(outcome(start_wrk(server.url, requests(), SECONDS, *connections)))
            time.sleep(CONNECTIONS / max(runs[name][-1]["rate"], 10))  # A peer finishes abandoned requests.
    return {name: sorted(found, key=lambda run: run["rate"])[ROUNDS // 2] for name, found in runs.items()}
