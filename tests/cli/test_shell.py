import json
import subprocess
import sys

import pytest

import firth
from firth.queries.catalog import QUERIES
from firth_cli.main import MODULES, load, overview


def test_help_fits_a_screen_and_loads_no_library():
    lines = overview().splitlines()
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 80
    listed = set(overview().partition("The main commands")[2].replace(",", " ").split()) & set(MODULES)
    assert 20 <= len(listed) <= 28
    code = "import sys, firth_cli.main; print({'numpy', 'pydantic', 'firth'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_every_query_is_a_command():
    assert {name.replace("-", "_") for name, module in MODULES.items() if module == "query"} == {*QUERIES} - {
        "classify"
    }
    assert "classify" in MODULES  # Its command trains too, so it is written by hand.


@pytest.mark.parametrize("name", MODULES)
def test_every_option_has_help(name):
    command = load(name)
    assert command.description
    assert [option.name for option in command.options() if not option.description] == []


def test_the_shell_gives_pythons_answer(shell, builtin):
    answer = json.loads(shell("analogy", "man", "king", "woman", "-k", "3", "--json").stdout)
    assert (answer["model"], answer["version"]) == ("builtin", builtin.version)
    assert answer["results"] == [hit._asdict() for hit in builtin.analogy("man", "king", "woman", 3)]
    assert shell("analogy", "man", "king", "woman").stdout.splitlines()[1].split()[0] == "queen"


def test_an_estimate_is_announced_and_a_refusal_fails(shell):
    assert "spelling: mississippi" in shell("neighbors", "missispi").stderr
    refused = shell("neighbors", "missispi", "--unknown", "error", code=1)
    assert (refused.stdout, "mississippi" in refused.stderr) == ("", True)


def test_stored_words_cannot_act_on_the_terminal(shell, make_model):
    model = make_model(["a", "\x1b[2Jb\nc"])
    assert r"\x1b[2Jb\nc" in shell("neighbors", "a", "-m", model.space.file.path).stdout


def test_info_and_verify(shell, make_model):
    path = make_model(["a", "b"], precision="int8").space.file.path
    info = json.loads(shell("info", path, "--json").stdout)
    assert (info["words"], info["dim"], info["precision"]) == (2, 16, "int8")
    shell("verify", path)
    data = path.read_bytes()
    path.write_bytes(data[:-1] + bytes([data[-1] ^ 1]))
    assert "damaged" in shell("verify", path, code=1).stderr


def test_mistakes_get_a_message(shell):
    assert "Did you mean neighbors?" in shell("neighbours", "cat", code=2).stderr
    assert "-k: " in shell("neighbors", "cat", "-k", "many", code=1).stderr
    assert "nowhere.firth" in shell("info", "nowhere.firth", code=1).stderr


def test_words_and_numbers_may_begin_with_a_hyphen(shell, make_model):
    path = make_model(["-ing", "--", "b"], [[1, 0], [1, 1], [-1, 0]]).space.file.path
    assert shell("similarity", "-m", path, "--", "-ing", "--").stdout.split() == ["score", "0.7071"]
    assert shell("neighbors", "--vector", "-1e-3", "0", "-k1", "-m", path).stdout.split()[2] == "b"
    assert "put -- before it" in shell("neighbors", "-ing", code=2).stderr
    assert "Name the model with -m" in shell("neighbors", path, "b", code=2).stderr


@pytest.mark.parametrize("missing", ["psutil"])
def test_a_missing_extra_names_its_install_command(missing, tmp_path):
    code = f"import sys; sys.modules[{missing!r}] = None; from firth_cli.main import main; main()"
    command = [sys.executable, "-c", code, "train", __file__, "-o", tmp_path / "x.firth"]
    assert 'pip install ".[train]"' in subprocess.run(command, capture_output=True, text=True).stderr


def test_exports_are_listed_and_importing_is_light():
    assert all(hasattr(firth, name) for name in firth.__all__)
    code = "import sys, firth; print({'httpx', 'pyarrow', 'numba', 'fastapi'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize(
    "line",
    [
        "PYTHONIOENCODING=ascii {firth} neighbors a -m {model} | grep -F 'caf\\xe9'",
        "cp {model} $'caf\\xe9.firth' && {firth} neighbors a --json -m caf*.firth",
        "(sleep 0.3; PYTHONUNBUFFERED=1 {firth} --help) | true",
        "! {firth} neighbors a -m {model} >&-",
    ],
)
def test_odd_streams_and_names_give_no_traceback(line, make_model, tmp_path):
    line = line.format(
        firth=f"{sys.executable} -m firth_cli", model=make_model(["a", "café"]).space.file.path
    )
    done = subprocess.run(["bash", "-c", line], capture_output=True, cwd=tmp_path)
    assert (done.returncode, b"Traceback" in done.stderr) == (0, False), done.stderr
