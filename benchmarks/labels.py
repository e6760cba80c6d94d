"""Intent classification and abstention, beside TF-IDF with logistic regression."""

import csv
import json

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import firth
from firth.labels.examples import read_examples
from firth_trainer.classifier.training import train_classifier
from harness import DATA, WORK, record, seconds

TRAIN, TEST = (read_examples(DATA / f"tasks/labels/banking77-{part}.csv") for part in ("train", "test"))
INTENTS = np.random.default_rng(1).permutation(sorted({label for _, label in TRAIN})).tolist()
# The number of intents that are learnt, and the most examples of each.
CASES = [(77, None), (77, 10), (60, None), (2, None)]


def everyday():
    """Sentences and questions on other subjects, on which no constant was chosen."""
    with (DATA / "eval/stsb-en-train.csv").open(newline="") as file:
        sentences = [row[0] for row in csv.reader(file)][::12]
    questions = (DATA / "tasks/search/xquad-en/queries.jsonl").read_text().splitlines()[700:]
    return sentences + [json.loads(line)["text"] for line in questions]


def measure(count, most):
    intents = INTENTS[:count]
    train = [pair for intent in intents for pair in [one for one in TRAIN if one[1] == intent][:most]]
    texts, due = zip(*(pair for pair in TEST if pair[1] in intents), strict=True)
    taken, (classifier, _) = seconds(train_classifier, train, firth.open())
    classifier.save(WORK / "intents.firth")
    model = firth.open(WORK / "intents.firth")
    answers = list(map(model.classify, texts))
    peer = make_pipeline(TfidfVectorizer(sublinear_tf=True), LogisticRegression(C=20, max_iter=200))
    peer.fit(*zip(*train, strict=True))

    def accuracy(labels):
        return f"{np.mean([label == truth for label, truth in zip(labels, due, strict=True)]):.3f}"

    def rejected(others):
        return f"{np.mean([model.classify(text).label is None for text in others]):.0%}" if others else ""

    return {
        "intents": str(count),
        "examples": f"{len(train):,}",
        "training": f"{taken:.0f} s",
        "firth": accuracy(answer.label for answer in answers),
        "never abstaining": accuracy(next(iter(answer.probabilities), None) for answer in answers),
        "TF-IDF": accuracy(peer.predict(texts)),
        "rejects other subjects": rejected(everyday()),
        "rejects other intents": rejected([text for text, label in TEST if label not in intents]),
    }


if __name__ == "__main__":
    WORK.mkdir(exist_ok=True)
    record(
        "labels",
        "Classifying texts",
        "Accuracy on banking77's test questions (Casanueva et al. 2020), where abstaining counts as wrong, "
        "beside TF-IDF with logistic regression. Other subjects are sentences of STS and questions of XQuAD. "
        "Other intents are the banking questions whose intents were left out of training.",
        [measure(*case) for case in CASES],
    )
