"""Runs the examples as they are written, in order, in an empty folder, against real servers."""

import contextlib
import itertools
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from gensim.test.utils import datapath

ROOT = Path(__file__).parent.parent
PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/*.md")])
QUICK = ("queries", "format", "migrating", "texts")
SLOW = ("shop-search", "similar-items", "training", "classifying")  # These guides train several models.
RUNNABLE = [
    "README.md",
    *(f"docs/{name}.md" for name in QUICK),
    *(pytest.param(f"docs/{name}.md", marks=pytest.mark.system) for name in SLOW),
]
WAIT = "curl -sf --retry 60 --retry-all-errors --retry-delay 1 localhost:8000/readyz"


def shell_line(line):
    """`command    # → text` expects that text in the output."""
    command, _, expected = line.removeprefix("uv run ").partition("# → ")
    if command.startswith("firth serve"):
        return f"{command.partition('#')[0].strip(' &')} >>server.log 2>&1 &\n{WAIT}"
    if expected:
        return f'out=$({command}); echo "$out"; grep -qF -- \'{expected}\' <<<"$out"'
    return f"{{ {command}\n}} || exit" if "&&" in command else command


@pytest.mark.parametrize("page", RUNNABLE)
def test_the_examples_run(page, tmp_path):
    shutil.copy(datapath("lee_background.cor"), tmp_path / "corpus.txt")
    shutil.copy(datapath("lee_fasttext.vec"), tmp_path / "vectors.vec")
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = str(spare.getsockname()[1])
    # A page's Python blocks go on from one another, so blocks in a row share one interpreter.
    blocks = re.findall(r"^```(sh|python)\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    script = ["set -e"]
    for language, group in itertools.groupby(blocks, key=lambda block: block[0]):
        code = "".join(code for _, code in group)
        script += map(shell_line, code.splitlines()) if language == "sh" else [f"python - <<'END'\n{code}END"]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with (tmp_path / "output").open("w+") as output:
        process = subprocess.Popen(
            ["bash", "-c", "\n".join(script).replace(":8000", f":{port}")],
            cwd=tmp_path,
            env={**os.environ, "PATH": path, "FIRTH_PORT": port},
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            assert process.wait(240) == 0, (tmp_path / "output").read_text()
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_is_current():
    written = subprocess.check_output([sys.executable, ROOT / "docs/make_reference.py"], encoding="utf-8")
    assert written == (ROOT / "docs/reference.md").read_text(), (
        "python docs/make_reference.py > docs/reference.md"
    )
