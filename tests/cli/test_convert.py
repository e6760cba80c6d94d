import json
import resource
import signal
import subprocess
import sys

import numpy as np
import pytest

import firth
from firth.formats import convert

ROWS = "".join(
    f"w{n} {' '.join(map(str, row))}\n" for n, row in enumerate(np.random.default_rng(0).random((400, 30)))
)


def test_from_a_pipe_to_a_gate(shell, tmp_path):
    def run(line, **options):
        done = shell(*line.split(), cwd=tmp_path, **options)
        assert "UserWarning" not in done.stderr
        return done.stdout

    assert json.loads(run("convert - a.firth --index none --json", input=ROWS))["words"] == 400
    run("add a.firth -o b.firth --remove w1 w2 --index none")
    run("align b.firth --to a.firth -o b.firth --index none")
    run("concat a.firth b.firth -o c.firth --weights 1 2 --index none")
    assert (len(joined := firth.open(tmp_path / "c.firth")), joined.dim) == (398, 60)
    assert "w1, w2" in run("diff a.firth c.firth --max-lost 0.001", code=1)
    (tmp_path / "pairs").write_text("w3 w3 9\nw3 w4 1\nw1 w3 5\n")
    assert "66.7%" in run("evaluate c.firth pairs")


@pytest.mark.parametrize(
    ("name", "room"), [("old.firth", 10_000), ("old.firth", 55_000), ("old.tsv", 55_000)]
)
def test_a_full_disk_leaves_the_old_output(shell, tmp_path, name, room):
    firth.write(old := tmp_path / "old.firth", ["old"], [[1.0]], index="none")
    convert(old, tmp_path / name)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    options = ["--precision", "float32"] * name.endswith("firth")
    done = shell("convert", "-", tmp_path / name, *options, input=ROWS, preexec_fn=limit, code=1)
    assert f"{name}: File too large" in done.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_an_interruption_leaves_the_old_output(tmp_path):
    firth.write(tmp_path / "old.firth", ["old"], [[1.0]], index="none")
    command = [sys.executable, "-m", "firth_cli", "convert", "-", tmp_path / "old.firth"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        process.stdin.write(ROWS.encode() * 20)  # more than a pipe holds, so the reading has begun
        process.send_signal(signal.SIGTERM)
        process.stdin.close()
        assert process.wait(60) == 130
    assert {path.name: list(firth.open(path)) for path in tmp_path.iterdir()} == {"old.firth": ["old"]}
