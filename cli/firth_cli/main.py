"""Finds the command, and turns every outcome into an exit code. Help loads nothing heavy."""

import difflib
import errno
import importlib
import os
import signal
import sys
from typing import Any, NoReturn

# Group → command → (the module in `commands` that has it, or "query"; what it does).
COMMANDS = {
    "Make a model": {
        "train": ("train", "learn vectors from text"),
        "convert": ("convert", "from or to other formats"),
        "index": ("documents", "make documents searchable"),
        "add": ("editing", "add, replace, remove words"),
        "concat": ("editing", "join models side by side"),
        "align": ("editing", "rotate onto another model"),
        "retrofit": ("lexicon", "pull toward a lexicon"),
        "infer": ("train", "doc2vec for new texts"),
    },
    "Serve and check": {
        "serve": ("serve", "answer queries over HTTP"),
        "info": ("inspect", "describe a model"),
        "verify": ("inspect", "test every checksum"),
        "evaluate": ("evaluate", "score on test sets"),
        "diff": ("editing", "compare two models"),
    },
    "Ask about words": {
        "neighbors": ("query", "the nearest words"),
        "analogy": ("query", "a is to b as c is to ?"),
        "similarity": ("query", "how alike two words are"),
        "similarities": ("query", "many against many"),
        "vector": ("query", "a word's vector"),
        "vectors": ("query", "a padded batch"),
        "resolve": ("query", "how a word is understood"),
        "suggest": ("query", "complete or correct one"),
        "odd-one-out": ("query", "the word that fits least"),
        "rank": ("query", "b's place around a"),
        "axis": ("query", "words between two poles"),
        "project": ("query", "words on a map"),
        "relations": ("query", "hypernyms and antonyms"),
        "contexts": ("query", "contexts that words share"),
    },
    "Ask about texts": {
        "text-similarity": ("query", "how alike two are"),
        "text-rank": ("query", "rank them for a query"),
        "text-vector": ("query", "a text's vector"),
        "search": ("query", "find indexed documents"),
    },
    "Use the vectors": {
        "synonyms": ("lexicon", "a Solr synonyms file"),
        "classify": ("classify", "learn and apply labels"),
        "cluster": ("cluster", "Brown clusters of a corpus"),
        "plot": ("plot", "draw words as PNG or SVG"),
    },
}
MODULES = {name: module for group in COMMANDS.values() for name, (module, _) in group.items()}
EXTRAS = {"matplotlib": "plot", "pyspark": "spark", "py4j": "spark"}
EXTRAS |= dict.fromkeys(("llvmlite", "numba", "psutil", "scipy", "sklearn"), "train")
REFUSED, INTERRUPTED = 1, 130


def main() -> NoReturn:
    name, *arguments = sys.argv[1:] or ["--help"]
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
        try:
            sys.exit(_run(name, arguments))
        except KeyboardInterrupt:
            _fail("Stopped.", INTERRUPTED)
    sys.exit(0)


def overview() -> str:
    lines = ["usage: firth COMMAND ...    (firth COMMAND --help tells more)"]
    for title, group in COMMANDS.items():
        width = max(map(len, group))
        cells = [f"  {name:<{width}} {summary}".ljust(40) for name, (_, summary) in group.items()]
        lines += [f"{title}:", *("".join(cells[n : n + 2]).rstrip() for n in range(0, len(cells), 2))]
    return "\n".join(lines)


def load(name: str) -> Any:
    """The command's `Command`."""
    from firth_cli.arguments import Command

    module = importlib.import_module(f"firth_cli.commands.{MODULES[name]}")
    function = name.replace("-", "_")
    return module.command(function) if MODULES[name] == "query" else Command.of(getattr(module, function))


def _run(name: str, arguments: list[str]) -> int:
    from firth.errors import FirthError
    from firth_cli.output import show_progress

    show_progress()
    try:
        code: int = load(name).run(name, arguments) or 0
        sys.stdout.flush()
        return code
    except FirthError as error:
        _fail(str(error))
    except BrokenPipeError:  # `firth … | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        advice = " Make room in the output's folder, which also holds the working files."
        _fail(f"{place}{error.strerror or error}.{advice if error.errno == errno.ENOSPC else ''}")
    except MemoryError:
        _fail("Out of memory. Give firth more, or a smaller job.")
    except ModuleNotFoundError as error:
        if (extra := EXTRAS.get((error.name or "").partition(".")[0])) is None:
            raise
        extra = "plot" if name == "plot" else extra
        _fail(f'This needs the {extra} extra. In a clone of firth, run: pip install ".[{extra}]"')


def _fail(message: str, code: int = REFUSED) -> NoReturn:
    clear = "\r\x1b[K" if sys.stderr.isatty() else ""
    print(f"{clear}firth: {message}", file=sys.stderr)
    sys.exit(code)
