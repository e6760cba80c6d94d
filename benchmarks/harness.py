"""What the benchmark scripts share: where the data is, timing, and recording a table."""

import json
import os
import platform
import subprocess
import sys
import time
from pathlib import Path

os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # a timed process must not compile its libraries
HERE = Path(__file__).parent
DATA = Path(os.environ.get("FIRTH_BENCH_DATA", HERE / "data"))  # corpus/ and eval/; see docs/benchmarks.md
WORK = Path(os.environ.get("FIRTH_BENCH_WORK", HERE / "work"))  # inputs that are made once and reused
RESULTS = HERE / "results"
FIRTH = [sys.executable, "-m", "firth_cli"]


def seconds(function, *args, **kwargs):
    """How long the call took, and its result."""
    start = time.perf_counter()
    result = function(*args, **kwargs)
    return time.perf_counter() - start, result


def run(*command):
    """Run a program to its end. Gives its seconds, and the peak of its private memory in bytes."""
    start, peak = time.perf_counter(), 0
    process = subprocess.Popen([str(part) for part in command], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        peak = max(peak, private_memory(process.pid))
        time.sleep(0.02)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - start, peak


def private_memory(pid="self"):
    status = Path(f"/proc/{pid}/status").read_text()
    return 1024 * int(status.partition("RssAnon:")[2].split()[0]) if "RssAnon:" in status else 0


def evict(path):
    """Drop a file from the page cache."""
    with path.open("rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def record(name, title, method, rows):
    """Keep one table for docs/benchmarks.md. `rows` are dicts of column → text."""
    described = Path("/proc/cpuinfo").read_text()
    cpu = described.partition("model name")[2].split("\n")[0].strip("\t :")
    cpu += " with AVX-512" if "avx512f" in described else " with AVX2" if "avx2" in described else ""
    machine = f"{cpu or platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}"
    table = {"title": title, "method": method, "machine": machine, "rows": rows}
    RESULTS.mkdir(exist_ok=True)
    (RESULTS / f"{name}.json").write_text(json.dumps(table, indent=1, ensure_ascii=False) + "\n")
    print(title, *rows, sep="\n")
