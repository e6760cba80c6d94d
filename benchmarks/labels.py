"""Intent classification and abstention, beside TF-IDF with logistic regression."""

import csv
import json
from functools import cache

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import firth
from emails import FORMS, HELD_OUT, TUNING, email
from firth.labels.classifier import classifier_of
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


def examples_of(intents, most=None):
    return tuple(pair for intent in intents for pair in [one for one in TRAIN if one[1] == intent][:most])


@cache
def trained(examples):
    """The seconds that training took, the classifier as its file holds it, and the peer."""
    taken, (classifier, _) = seconds(train_classifier, examples, firth.open())
    classifier.save(WORK / "intents.firth")
    peer = make_pipeline(TfidfVectorizer(sublinear_tf=True), LogisticRegression(C=20, max_iter=200))
    peer.fit(*zip(*examples, strict=True))
    return taken, classifier_of(firth.open(WORK / "intents.firth").space), peer


def labelled(classifier, texts):
    return list(classifier.label((("", text) for text in texts), k=1))


def accuracy(labels, due):
    return f"{np.mean([label == truth for label, truth in zip(labels, due, strict=True)]):.3f}"


def rejected(classifier, others):
    return f"{np.mean([one.label is None for one in labelled(classifier, others)]):.0%}" if others else ""


def measure(count, most):
    intents = INTENTS[:count]
    texts, due = zip(*(pair for pair in TEST if pair[1] in intents), strict=True)
    taken, classifier, peer = trained(train := examples_of(intents, most))
    answers = labelled(classifier, texts)
    return {
        "intents": str(count),
        "examples": f"{len(train):,}",
        "training": f"{taken:.0f} s",
        "firth": accuracy([answer.label for answer in answers], due),
        "never abstaining": accuracy([next(iter(answer.probabilities), None) for answer in answers], due),
        "TF-IDF": accuracy(peer.predict(texts), due),
        "rejects other subjects": rejected(classifier, everyday()),
        "rejects other intents": rejected(classifier, [text for text, label in TEST if label not in intents]),
    }


def measure_emails():
    random, (requests, due) = np.random.default_rng(0), zip(*TEST, strict=True)
    _, classifier, peer = trained(examples_of(INTENTS))
    mailed = [(email(text, random.choice(FORMS[:4]), TUNING, random), label) for text, label in TRAIN]
    from_emails, _ = train_classifier(mailed, firth.open())
    for form in FORMS:
        texts, others = (
            [email(text, form, HELD_OUT, random) for text in some] for some in (requests, everyday())
        )
        yield {
            "email": form,
            "firth": accuracy([answer.label for answer in labelled(classifier, texts)], due),
            "firth, trained on emails": accuracy(
                [answer.label for answer in labelled(from_emails, texts)], due
            ),
            "TF-IDF": accuracy(peer.predict(texts), due),
            "rejects other subjects": rejected(classifier, others),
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
    record(
        "labels-emails",
        "Classifying whole emails",
        "The same test questions and other subjects, inside model-written greetings, signatures and "
        "disclaimers that had no part in training or in choosing a constant. The classifiers learn all 77 "
        "intents from bare questions, except for one that learns from emails with other signatures. One "
        "disclaimer in four is itself about bank transfers.",
        list(measure_emails()),
    )
