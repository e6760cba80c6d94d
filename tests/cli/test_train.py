import json
import os
import signal
import subprocess
import sys
import time

import firth

TEXT = "".join(f"The {a} sat by the {b}.\n" for a in ("cat", "dog", "bird") for b in ("door", "fire")) * 20


def test_from_standard_input_to_inference(shell, tmp_path):
    done = shell(
        "train", "-", "-o", tmp_path / "a.firth", "--method", "doc2vec", "--dim", 8, "--json", input=TEXT
    )
    assert json.loads(done.stdout)["documents"] == len(firth.open(tmp_path / "a.firth")) == 120
    [vector] = json.loads(shell("infer", tmp_path / "a.firth", "the cat", "--json").stdout)["vectors"]
    assert len(vector) == 8


def test_the_corpus_is_never_taken_for_the_output(shell, tmp_path):
    (tmp_path / "a.txt").write_text(TEXT)
    assert "does not end in .firth" in shell("train", "a.txt", "-o", "a.txt", code=1, cwd=tmp_path).stderr
    assert (tmp_path / "a.txt").read_text() == TEXT


def test_ctrl_c_leaves_only_the_checkpoint(tmp_path):
    (tmp_path / "a.txt").write_text(TEXT * 100)
    options = ["train", "a.txt", "-o", "a.firth", "--epochs", "100000", "--checkpoint", "0.1"]
    with subprocess.Popen([sys.executable, "-m", "firth_cli", *options], cwd=tmp_path) as process:
        while not (tmp_path / "a.firth.checkpoint").exists() and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
    assert {path.name for path in tmp_path.iterdir()} == {"a.txt", "a.firth.checkpoint"}


def test_help_needs_no_numba(shell):
    done = shell("train", "--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "--max-words" in done.stdout
    assert "pydantic" in done.stderr
    assert "numba" not in done.stderr


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "double.py").write_text(
        "from firth.runtime.compiling import kernel\n@kernel\ndef double(x): return 2 * x\n"
        "assert double(2) == 4 and double.stats.cache_path is None"
    )
    (tmp_path / "__pycache__").touch()  # a file where the folder would go stops even root
    blocked = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(tmp_path / "__pycache__"))
    subprocess.run([sys.executable, tmp_path / "double.py"], env=os.environ | blocked, check=True)


def test_a_cached_kernel_runs_without_loading_the_compiler(tmp_path):
    (tmp_path / "rest.py").write_text(
        "import sys, numpy\nfrom firth.runtime.compiling import kernel\n"
        "@kernel\ndef rest(x): return x[1:]\n"
        "print(len(rest(numpy.ones(3))), 'numba.np.linalg' in sys.modules)"
    )
    runs = [subprocess.check_output([sys.executable, tmp_path / "rest.py"], text=True) for _ in range(2)]
    assert runs == ["2 True\n", "2 False\n"]


def test_a_function_compiled_in_two_ways_has_two_caches():
    """Loading the one without a wrapper for Python in the other's place crashed the process."""
    from firth.runtime.compiling import inlined, kernel

    def cache_name(compile_as):
        def double(x):
            return 2 * x

        return compile_as(double).py_func.__qualname__

    assert cache_name(kernel) == cache_name(kernel) != cache_name(inlined)
