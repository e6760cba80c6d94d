"""Finds the command, and turns every outcome into an exit code. Help loads nothing heavy."""

import difflib
import errno
import gc
import importlib
import io
import os
import signal
import sys
import textwrap
from typing import Any, NoReturn

# Group → command → the module in `commands` that has it.
COMMANDS = {
    "Make a model": {
        "train": "train",
        "distill": "train",
        "convert": "convert",
        "index": "documents",
        "add": "editing",
        "concat": "editing",
        "align": "editing",
        "retrofit": "lexicon",
        "infer": "train",
    },
    "Serve and check": {
        "serve": "serve",
        "info": "inspect",
        "verify": "inspect",
        "evaluate": "evaluate",
        "diff": "editing",
    },
    "Ask about words": {
        "neighbors": "query",
        "recommend": "query",
        "analogy": "query",
        "senses": "query",
        "similarity": "query",
        "similarities": "query",
        "vector": "query",
        "vectors": "query",
        "resolve": "query",
        "suggest": "query",
        "odd-one-out": "query",
        "rank": "query",
        "axis": "query",
        "project": "query",
        "overview": "query",
        "relations": "query",
        "contexts": "query",
    },
    "Ask about texts": {
        "text-similarity": "query",
        "text-rank": "query",
        "text-vector": "query",
        "encode": "query",
        "search": "query",
        "expand": "query",
    },
    "Use a model": {
        "synonyms": "lexicon",
        "classify": "classify",
        "cluster": "train",
        "plot": "plot",
    },
}
MODULES = {name: module for group in COMMANDS.values() for name, module in group.items()}
# Near twins of other commands, and queries that few ask from a shell. The reference has them.
UNLISTED = {"vectors", "similarities", "suggest", "text-vector", "text-rank", "overview", "project"}
UNLISTED |= {"axis", "contexts", "infer", "odd-one-out", "rank", "relations"}
EXTRAS = {"matplotlib": "plot", "pyarrow": "parquet", "pyspark": "spark", "py4j": "spark"}
EXTRAS |= dict.fromkeys(("psutil", "scipy", "sklearn"), "train")
EXTRAS |= dict.fromkeys(("sentence_transformers", "torch", "transformers"), "distill")
INTRODUCTION = """\
usage: firth COMMAND ...    (firth COMMAND --help tells more)

Start here. Without -m MODEL, firth uses its built-in English model.
  firth neighbors coffee                      the nearest words
  firth serve                                 an HTTP API and an explorer
  firth train corpus.txt -o mine.firth        learn vectors from your text
  firth convert vectors.vec theirs.firth      import or export vectors
  firth index docs.csv -o docs.firth          make documents searchable
  firth search "red sofa" -m docs.firth       search them

The main commands (docs/reference.md has them all):"""
REFUSED, INTERRUPTED = 1, 130


def main() -> NoReturn:
    if sys.stdout is None:
        _fail("Standard output is closed, so there is nowhere to print. Send it to /dev/null instead.")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a word may be outside the terminal's encoding
    # Imports make a great many objects that live to the end. Collecting among them, as they come and
    # again at exit, would take a fifth of a short command's time.
    gc.set_threshold(100_000)
    try:
        code = _dispatch(*sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:  # `firth … | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = 128 + signal.SIGPIPE
    except KeyboardInterrupt:
        _fail("Stopped.", INTERRUPTED)
    gc.freeze()
    sys.exit(code)


def _dispatch(name: str = "--help", *arguments: str) -> int:
    if name in ("-h", "--help", "help"):
        print(overview())
    elif name == "--version":
        print("firth", importlib.import_module("importlib.metadata").version("firth"))
    elif name not in MODULES:
        close = difflib.get_close_matches(name, MODULES, 1)
        hint = f"Did you mean {close[0]}?" if close else "See firth --help."
        _fail(f"There is no command {name!r}. {hint}", 2)
    else:
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that drafts are cleaned up
        return _run(name, list(arguments))
    return 0


def overview() -> str:
    lines = [INTRODUCTION]
    for title, group in COMMANDS.items():
        listed = f"  {title:<17}{', '.join(name for name in group if name not in UNLISTED)}"
        lines += textwrap.wrap(listed, 80, subsequent_indent=" " * 19, break_on_hyphens=False)
    return "\n".join(lines)


def load(name: str) -> Any:
    """The command's `Command`."""
    from firth_cli.arguments import Command

    module = importlib.import_module(f"firth_cli.commands.{MODULES[name]}")
    function = name.replace("-", "_")
    return module.command(function) if MODULES[name] == "query" else Command.of(getattr(module, function))


def _run(name: str, arguments: list[str]) -> int:
    from firth.errors import FirthError
    from firth_cli.progress import showing_progress

    try:
        with showing_progress():
            code: int = load(name).run(name, arguments) or 0
        sys.stdout.flush()
        return code
    except FirthError as error:
        _fail(str(error))
    except BrokenPipeError:
        raise
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        advice = " Make room in the output's folder, which also holds the working files."
        _fail(f"{place}{error.strerror or error}.{advice if error.errno == errno.ENOSPC else ''}")
    except MemoryError:
        _fail("Out of memory. Give firth more, or a smaller job.")
    except ModuleNotFoundError as error:
        if (extra := EXTRAS.get((error.name or "").partition(".")[0])) is None:
            raise
        extra = name if name in ("plot", "distill") and extra != "parquet" else extra
        _fail(f'This needs the {extra} extra. In a clone of firth, run: pip install ".[{extra}]"')


def _fail(message: str, code: int = REFUSED) -> NoReturn:
    print(f"firth: {message}", file=sys.stderr)
    sys.exit(code)
