"""Every command and query on a tiny input, a usual one, and one ten times that. Nothing was tuned on these.

The text is Wikipedia in Cyrillic letters, so no fast path for ASCII applies. The vectors have 72 dimensions.
"""

import contextlib
import csv
import statistics
import string
import tempfile
from collections import defaultdict
from pathlib import Path

import firth
from firth.queries.catalog import QUERIES
from firth_cli.main import MODULES, load
from harness import FIRTH, WORK, evict, private_memory, record, run, seconds
from inputs import large_model, raw_text
from servers import serving

CYRILLIC = str.maketrans(string.ascii_letters, "абцдефгхийклмнопщрстувшжызАБЦДЕФГХИЙКЛМНОПЩРСТУВШЖЫЗ")
# The words of text, and the words in the model.
SIZES = {"Tiny": (10_000, 200), "Usual": (200_000, 10_000), "Ten times": (2_000_000, 100_000)}
MODELS = ("m", "lexicon", "docs", "items", "labels", "rows")
REPEATS = 15
TRAIN = "train text.txt --index none --dim 72"
COMMANDS = {
    "train": f"{TRAIN} --epochs 3 -o t.firth",
    "train, fasttext": f"{TRAIN} --epochs 1 --method fasttext -o t.firth",
    "train, doc2vec": f"{TRAIN} --epochs 2 --method doc2vec -o d2v.firth",
    "train, ppmi-svd": f"{TRAIN} --method ppmi-svd -o t.firth",
    "train, unreduced": "train text.txt --index none --method ppmi-svd --dim none --columns 72 -o rows.firth",
    "train, items": "train baskets.txt --items -o items.firth",
    "infer": "infer d2v.firth стате",
    "cluster": "cluster text.txt --clusters 50 -o paths",
    "convert, to text": "convert source.firth m.vec",
    "convert, with the index": "convert m.vec m.firth",
    "add": "add m.firth --remove-list gone.txt --index none -o t.firth",
    "concat": "concat m.firth m.firth --index none -o t.firth",
    "align": "align m.firth --to source.firth --index none -o t.firth",
    "diff": "diff source.firth m.firth",
    "retrofit": "retrofit pairs.tsv -m m.firth --index none -o lexicon.firth",
    "synonyms": "synonyms -m lexicon.firth -o synonyms.txt",
    "index": "index text.txt -m m.firth -o docs.firth",
    "index, Markdown": "index article.md -m m.firth -o t.firth",
    "classify": "classify labelled.csv -m m.firth -o labels.firth",
    "classify --input": "classify --input labelled.csv -m labels.firth -o labels.jsonl",
    "encode --input": "encode --input text.txt -m m.firth -o vectors.npy",
    "neighbors --all": "neighbors --all -m m.firth -o related.csv",
    "evaluate": "evaluate m.firth rated.tsv",
    "plot": "plot --words-file gone.txt -m m.firth -o map.png",
    "verify": "verify m.firth",
    "info": "info m.firth",
}


def prepare(text_words, model_words):
    source, lines, count = firth.open(large_model()).space, [], 0
    for line in raw_text().open():
        if len(line) > 100 and count < text_words:
            lines.append(line.translate(CYRILLIC))
            count += len(line.split())
    Path("text.txt").write_text("".join(lines))
    Path("article.md").write_text("".join(f"# {line.split()[0]}\n\n{line}\n" for line in lines))
    with Path("labelled.csv").open("w", newline="") as file:
        rows = [(line[:150].strip(), 3 * n // len(lines)) for n, line in enumerate(lines)]
        csv.writer(file).writerows([("text", "label"), *rows[::4]])
    Path("baskets.txt").write_text("".join(" ".join(line.split()[:10]) + "\n" for line in lines[::4]))
    known = {}
    for row in range(model_words):
        known.setdefault(source.words[row].translate(CYRILLIC), row)
    words, rows = list(known), list(known.values())
    vectors, counts = source.vectors[rows][:, :72], source.frequency.counts[rows]
    firth.write("source.firth", words, vectors, counts=counts, index="none")
    pairs = list(zip(words[::4], words[1::4], strict=False))
    Path("pairs.tsv").write_text("".join(f"{a}\t{b}\n" for a, b in pairs))
    Path("rated.tsv").write_text("".join(f"{a}\t{b}\t{n % 10}.5\n" for n, (a, b) in enumerate(pairs)))
    Path("gone.txt").write_text("\n".join(words[100:130]))
    return words, lines


def questions(words, lines, models, n):
    """Label → the query, its model, and its parameters. Each `n` gives other words."""
    a, b, c = (words[(n * 7919 + k * 104_729) % len(words)] for k in (1, 2, 3))
    long = [word for word in words[:3000] if len(word) > 5 and word.isalpha()]
    typo = (lambda word: word[:3] + word[2:])(long[n % len(long)])
    some, text = words[n : n + 50], lines[n][:200]
    plain = {
        "vector": {"word": a},
        "vectors": {"sequences": [" ".join(some)]},
        "similarity": {"a": a, "b": b},
        "similarities": {"a": some},
        "neighbors": {"word": a},
        "analogy": {"a": a, "b": b, "c": c},
        "odd_one_out": {"words": [a, b, c]},
        "rank": {"a": a, "b": b},
        "resolve": {"word": typo},
        "suggest": {"word": typo[:2]},
        "axis": {"words": some, "negative": [a], "positive": [b]},
        "project": {"words": some},
        "senses": {"word": a},
        "overview": {"k": 100},
        "expand": {"text": f"{typo} {a} {b}"},
        "encode": {"texts": [line[:200] for line in lines[n : n + 20]]},
        "text_vector": {"text": text},
        "text_similarity": {"a": text, "b": lines[n + 1][:200]},
        "text_rank": {"text": text, "candidates": [line[:200] for line in lines[n : n + 20]]},
    }
    return {name: (name, "m", given) for name, given in plain.items()} | {
        "neighbors, exact": ("neighbors", "m", {"word": a, "exact": True}),
        "neighbors, distinct": ("neighbors", "m", {"word": a, "distinct": True}),
        "neighbors of a term": ("neighbors", "m", {"word": f"{a} {b}"}),
        "neighbors, within 50": ("neighbors", "m", {"word": a, "within": some}),
        "relations": ("relations", "lexicon", {"word": words[4 * n]}),
        "recommend": ("recommend", "items", {"items": lines[4 * n].split()[:5]}),
        "contexts": ("contexts", "rows", {"words": [models["rows"].space.words[20 + n]]}),
        "classify": ("classify", "labels", {"text": text}),
        "search": ("search", "docs", {"text": text}),
    }


def as_command(name, model, given):
    """The shell's arguments for a query."""
    name, flags, positional = name.replace("_", "-"), ["-m", f"{model}.firth"], []
    if name == "classify":  # This command also trains, so its parameters are not the query's.
        return [name, *flags, "--", given["text"]]
    for option in load(name).options():
        value = given.get(option.name, [])
        values = value if isinstance(value, list) else [value]
        if option.positional:
            positional += values
        else:
            flags += [option.flags[-1] if v is True else f"{option.flags[-1]}={v}" for v in values]
    return [name, *flags, "--", *positional]


def time_queries(words, lines, url):
    """Label → seconds in Python, over HTTP and in the shell."""
    models, times = {name: firth.open(f"{name}.firth") for name in MODELS}, defaultdict(list)
    clients = {name: firth.connect(url, model=name) for name in MODELS}
    for n in range(REPEATS):
        asked = questions(words, lines, models, n)
        for label, (name, model, given) in asked.items():
            times[label].append([seconds(ask, side[model], name, given)[0] for side in (models, clients)])
    assert {name for name, _, _ in asked.values()} == set(QUERIES)
    return {
        label: [*map(statistics.median, zip(*times[label], strict=True)), run(*FIRTH, *as_command(*query))[0]]
        for label, query in asked.items()
    }


def ask(model, name, given):
    """An unknown word may be refused, which is timed like an answer."""
    with contextlib.suppress(firth.UnknownWordError):
        model.ask(name, **given)


def time_commands(first):
    """Label → seconds and bytes."""
    times = {}
    for label, command in COMMANDS.items():
        if first:
            run(*FIRTH, *command.split())  # The first run may compile.
        times[label] = run(*FIRTH, *command.split())
    evict(Path("m.firth"))
    times["neighbors, from disk"] = run(*FIRTH, "neighbors", "стате", "-m", "m.firth")
    return times


def main():
    named = {command.split()[0] for command in COMMANDS.values()} | {n.replace("_", "-") for n in QUERIES}
    assert set(MODULES) - named == {"serve", "distill"}
    commands, queries = defaultdict(list), defaultdict(list)
    for size, (text_words, model_words) in SIZES.items():
        with tempfile.TemporaryDirectory(dir=WORK) as folder, contextlib.chdir(folder):
            words, lines = prepare(text_words, model_words)
            for label, found in time_commands(first=size == "Tiny").items():
                commands[label].append(found)
            if size == "Tiny":
                compiling, _ = run("env", f"NUMBA_CACHE_DIR={folder}", *FIRTH, *COMMANDS["train"].split())
            with serving(*(f"{name}.firth" for name in MODELS)) as client:
                commands["serve, until ready"].append((client.started_in, private_memory(client.pid)))
                for label, found in time_queries(words, lines, client.url).items():
                    queries[label].append(found)

    sizes = "; ".join(f"{text:,} words of text and a model of {words:,}" for text, words in SIZES.values())
    method = (
        f"Each cell is tiny / usual / ten times that: {sizes}. The text is Wikipedia in Cyrillic letters, "
        "and vectors have 72 dimensions. Times are of whole processes, and memory is the peak of what is "
        f"private. The very first `train` also compiles, and takes {compiling:.0f} s. The time of `distill` "
        "is its teacher's."
    )
    columns = {"Seconds": (1, 1), "MB": (1e-6, 0)}
    record("scaling-commands", "Every command, at three sizes", method, table("Command", commands, columns))
    method = (
        f"The same three sizes. Python and HTTP (`firth.connect`) are medians of {REPEATS} different "
        "questions. The queries take turns, so the processor's caches are cold. The shell is a whole process."
    )
    columns = {"Python, ms": (1e3, 2), "HTTP, ms": (1e3, 1), "Shell, s": (1, 1)}
    record("scaling-queries", "Every query, at three sizes", method, table("Query", queries, columns))


def table(heading, measured, columns):
    """`measured` has each label's figures at each size. A column has a factor and a number of decimals."""
    return [
        {heading: label}
        | {
            column: " / ".join(f"{factor * figures[place]:.{decimals}f}" for figures in by_size)
            for place, (column, (factor, decimals)) in enumerate(columns.items())
        }
        for label, by_size in measured.items()
    ]


if __name__ == "__main__":
    main()
