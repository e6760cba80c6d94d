"""The programs that the docs of firth 0.2.0 added, on small inputs. Never adapt them: they must keep working.

This runs in an empty folder, in one process, and passes on 0.2.0 too.
"""

import contextlib
import csv
import io
import json
import pickle
import random
import shlex
import sys
from pathlib import Path

import firth
from firth_cli.main import main
from firth_trainer.classifier.training import train_classifier


def shell(command):
    sys.argv = shlex.split(command)
    with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO(), write_through=True)) as output:
        try:
            main()
        except SystemExit as done:
            assert not done.code, command
    return output.buffer.getvalue().decode()


def write(name, rows):
    with Path(name).open("w", newline="") as file:
        csv.writer(file).writerows(rows)


# Words
model = firth.open()
assert "couch" in [word for word, score in model.neighbors("sofa", k=3)]
assert model.resolve("missispi").based_on == ["mississippi"]
assert model[["cat", "dog"]].shape == (2, model.dim)
assert model.analogy("man", "king", "woman", method="3cosmul")[0].word == "queen"
vectors, lengths = model.vectors([["a", "black", "cat"], ["hello"]])
assert vectors.shape == (2, 3, model.dim)
assert model.neighbors(model.vector("king"))[0].word == "king"
assert len(model.neighbors(["red", "green"])) == 10
assert model.neighbors(positive=["bank", "river"], negative=["money"], weights=[1, 1, 0.5])
assert model.neighbors("king", min_score=0.5, min_count=1000, exclude=["queen"])
found = model.neighbors("sofa", k=1, within=["chair", "engine", "SKU-1"])
assert (found[0].word, found.missing) == ("chair", ["SKU-1"])
answer = model.ask("similarity", "Paris", "missispi")
assert [word.source for word in answer.inputs] == ["normalized", "spelling"]
answers = model.batch("neighbors", [{"word": "cat", "exact": True}, {"word": "qzxvkj"}])
assert isinstance(answers[1], firth.UnknownWordError)
assert pickle.loads(pickle.dumps(model)).version == model.version
assert model.senses("bank") and model.neighbors("bank", context="we fished from the river bank")

# Texts
cards, theft, parcel = model.encode(["my card was stolen", "how do I report a theft", "the parcel is late"])
assert cards @ theft > cards @ parcel
assert not model.encode(iter([None, ""])).any()
answer = model.ask("encode", ["the goverment", "INV-88123"])
assert (answer.tokens[0], answer.coverage[0]) == (2, 0.5)
assert model.text_rank("flight delayed", ["a recipe for bread", "the plane left late"])[0].index == 1
assert len(json.loads(shell('firth encode "one text" another --json'))["vectors"]) == 2
assert "vector" in json.loads(shell('firth text-vector "one text" --json'))
assert "score" in shell('firth text-similarity "A man plays the guitar" "Someone is playing an instrument"')

# A collection
TOPICS = {
    "billing": ["invoice", "receipt", "payment", "bill", "refund", "charge", "subscription", "fee"],
    "delivery": ["parcel", "package", "shipment", "courier", "delivery", "order", "box", "postman"],
}
words = [word for listed in TOPICS.values() for word in listed]
firth.write("small.firth", [*words, "where", "is", "my"], model[[*words, "where", "is", "my"]])
tickets = [
    ("T-1", "Refund", "my invoice is wrong"),
    ("T-2", "Late", "no parcel came"),
    ("T-3", "Late", "no parcel came"),
]
write("tickets.csv", [("id", "subject", "body"), *tickets])
fields = "--field subject --field body"
shell(f"firth index tickets.csv {fields} -m small.firth -o tickets.firth --duplicates copies.csv")
assert Path("copies.csv").read_text("utf-8-sig").splitlines()[1].startswith("T-3,T-2,")
(hit,) = firth.open("tickets.firth").search("invoise", k=1, within=["T-1", "T-2"], min_score=0.01, exact=True)
assert hit.id == "T-1" and "invoice" in hit.text and hit.score <= 1

# Items
random.seed(1)
views = [(f"s{n}", f"SKU-{n % 4}-{random.randrange(6)}") for n in range(200) for _ in range(5)]
write("views.csv", [("session", "item"), *views])
shell("firth train views.csv --items -o items.firth --threads 1")
offers = firth.open("items.firth").recommend(["SKU-1-1", "SKU-99"], k=3, exclude=["SKU-1-2"])
assert [item[:5] for item, score in offers] == ["SKU-1"] * 3
assert (offers.skipped, offers.fallback) == (["SKU-99"], False)
assert "co-occurrence" in shell("firth evaluate items.firth views.csv")

# A classifier
frames = ["where is my {}", "my {}", "{} is"]
examples = [(frame.format(word), label) for label in TOPICS for word in TOPICS[label] for frame in frames]
classifier, report = train_classifier(examples, firth.open("small.firth"))
classifier.save("topics.firth")
answer = firth.open("topics.firth").classify("where is my parcel")
assert answer.label == "delivery" and list(answer.probabilities) == ["delivery", "billing"]
assert "delivery" in shell('firth classify "where is my parcel" -m topics.firth')
write("test.csv", [("text", "label"), ("where is my parcel", "delivery"), ("my invoice", "billing")])
shell("firth classify test.csv --using topics.firth -o labels.csv")
rows = list(csv.DictReader(Path("labels.csv").read_text("utf-8-sig").splitlines()))
assert [(row["label"], row["text"]) for row in rows] == [
    ("delivery", "where is my parcel"),
    ("billing", "my invoice"),
]
assert float(rows[0]["p(delivery)"]) == float(rows[0]["probability"]) > 0.5
assert "commonest label" in shell("firth evaluate topics.firth test.csv")
