"""The programs in the docs of firth 0.1.0, on small inputs. They must keep working, so never adapt them.

This runs in an empty folder, in one process, and passes on 0.1.0 too.
"""

import contextlib
import csv
import io
import json
import random
import shlex
import sys
from pathlib import Path

import firth
import firth_trainer
from firth import editing
from firth.evaluation import evaluate
from firth.formats import convert
from firth_cli.main import main
from firth_trainer.classifier.training import train_classifier

TOPICS = {
    "crime": ["police", "officers", "arrested", "thief", "court", "prison"],
    "space": ["planet", "life", "orbit", "star", "moon", "comet"],
    "food": ["bread", "soup", "rice", "cake", "onion", "butter"],
}


def shell(command):
    sys.argv = shlex.split(command)
    with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO(), write_through=True)) as output:
        try:
            main()
        except SystemExit as done:
            assert not done.code, command
    return output.buffer.getvalue()


def results(command, field="word"):
    return [result[field] for result in json.loads(shell(f"{command} --json"))["results"]]


def write(name, rows):
    with Path(name).open("w", newline="") as file:
        csv.writer(file).writerows(rows)


random.seed(1)
examples = [(" ".join(random.sample(TOPICS[label], 4)), label) for label in list(TOPICS) * 40]
texts = [f"{text} New York" if label == "crime" else text for text, label in examples]
Path("corpus.txt").write_text("\n".join(texts))

# Words, subwords and phrases
shell("firth train corpus.txt -o words.firth --dim 16 --threads 1")
assert results("firth neighbors planet -m words.firth")[0] in TOPICS["space"]
shell("firth train corpus.txt -o subwords.firth --method fasttext --dim 8 --threads 1")
assert firth.open("subwords.firth").resolve("arresting").source == "subword"
shell("firth train corpus.txt -o phrases.firth --phrases --threads 1")
assert "new_york" in firth.open("phrases.firth")
model = firth_trainer.train((line.split() for line in texts), "tokens.firth", epochs=10, threads=1)
assert "dropped" in model.info().made[-1]

# Items
write(
    "views.csv",
    [("session", "item"), *((n, f"SKU-{n % 4}-{random.randrange(5)}") for n in [*range(200)] * 4)],
)
shell("firth train views.csv --items --session session --field item -o items.firth --threads 1")
assert results("firth neighbors SKU-1-3 -m items.firth")[0].startswith("SKU-1-")

# A collection
write(
    "tickets.csv",
    [("id", "body"), ("T-1042", "I cannot log in"), ("T-2", "no parcel"), ("T-3", "login fails")],
)
shell("firth index tickets.csv --field body -o tickets.firth")
assert results('firth search "cannot log in" -m tickets.firth', "id")[0] == "T-1042"
assert results("firth neighbors T-1042 -m tickets.firth")[0] == "T-3"

# LSA
articles = ({"slug": f"{label}-{n}", "body": text} for n, (text, label) in enumerate(examples))
Path("articles.jsonl").write_text("\n".join(map(json.dumps, articles)))
shell("firth train articles.jsonl -o articles.firth --method lsa --field body --id-field slug --threads 1")
assert results('firth search "life on other planets" -m articles.firth', "id")[0].startswith("space")

# doc2vec
stories = firth_trainer.train({"a": "Fires near Sydney", "b": "Rain in Perth"}, "two.firth", method="doc2vec")
assert firth_trainer.infer(stories, ["fires in Perth"]).shape == (1, stories.dim)
shell('firth infer two.firth "Fires burn near Sydney"')

# A lexicon
write("pairs.csv", [("police", "officers"), ("police", "thief", "antonym")])
shell("firth retrofit pairs.csv -m words.firth -o fitted.firth")
assert firth.open("fitted.firth").relations("police").antonyms == ["thief"]
shell("firth synonyms -m fitted.firth --lexicon pairs.csv -o synonyms.txt --review review.csv")
assert "police => police, officers" in Path("synonyms.txt").read_text()

# A classifier
classifier, report = train_classifier(examples[:24], firth.open("words.firth").space)
(answer,) = classifier.label([("t1", "police arrested the thief")])
assert (answer.id, answer.label, sorted(answer.probabilities)) == ("t1", "crime", sorted(TOPICS))

# Converting, editing and scoring
shell("firth convert words.firth words.vec")
convert("words.vec", "model.firth", limit=100_000)
editing.add(
    "model.firth", "out.firth", {"tezguino": firth.open("model.firth").vector("soup")}, remove=["cake"]
)
assert firth.open("out.firth").neighbors("tezguino")[0].word == "soup"
shell("firth concat words.firth model.firth -o both.firth --weights 2 1")
shell("firth align fitted.firth --to words.firth -o aligned.firth")
shell("firth diff words.firth aligned.firth --min-overlap 0.5 --max-lost 0.01 --min-cosine 0.8")
write("rated.csv", [("soup", "rice", 9), ("soup", "moon", 1), ("star", "comet", 8), ("star", "court", 2)])
(pairs,) = evaluate(firth.open("model.firth"), "rated.csv")
assert pairs.coverage == 1 and pairs.spearman > 0.5
