import itertools
import json
import pickle
import string
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import beta
from sklearn.linear_model import LogisticRegression

import firth
from firth import editing
from firth.evaluation.labels import score_labels
from firth.formats import convert
from firth.labels.examples import read_examples
from firth.labels.network import Layers, softmax
from firth.labels.released import read_npz
from firth.labels.spans import LEAST_GAIN, best_spans
from firth_trainer.classifier.boilerplate import without_boilerplate
from firth_trainer.classifier.calibration import LOST, least_confidence
from firth_trainer.classifier.learning import gradients, initial_layers
from firth_trainer.classifier.training import train_classifier

ANIMALS, COLOURS = ["dog", "cat", "horse", "cow"], ["red", "green", "blue", "yellow"]
TOOLS, DAYS = ["hammer", "knife", "drill", "saw"], ["monday", "friday", "sunday", "tuesday"]
TOPICS = {
    "food": ["bread", "cheese", "soup", "rice", "pasta", "salad", "butter", "beef", "apples", "cake"],
    "sport": ["football", "tennis", "golf", "rugby", "hockey", "cricket", "boxing", "cycling", "baseball"],
}
FRAMES = ["I like {}", "tell me about {}", "is {} good for you?", "where can I find {} nearby", "{} today"]
RELEASED = Path(__file__).parent.parent / "core" / "released" / "classifier-0.1.0"


def either_or(count, seed):
    """The label says whether two topics go together, which no linear function of the mean can tell."""
    random = np.random.default_rng(seed)
    fillers = ["the", "was", "very", "of", "some", "with", "about", "there", "more", "then", "only", "also"]
    examples = []
    for a, b in random.integers(0, 2, (count, 2)):
        words = [random.choice((ANIMALS, COLOURS)[a]), random.choice((TOOLS, DAYS)[b])]
        examples.append((" ".join([*words, *random.choice(fillers, 2)]), "same" if a == b else "mixed"))
    return examples


def labels_of(classifier, texts, **options):
    return [one.label for one in classifier.label((("", text) for text in texts), **options)]


def regression_accuracy(model, train, test):
    def means(examples):
        return [
            np.mean([model.vector(w) for w in text.split() if w in model] or np.zeros((1, model.dim)), 0)
            for text, _ in examples
        ]

    fitted = LogisticRegression(C=10, max_iter=500).fit(means(train), [label for _, label in train])
    return fitted.score(means(test), [label for _, label in test])


@pytest.fixture(scope="module", params=[False, True], ids=["tuned", "frozen"])
def trained(request, builtin):
    return train_classifier(either_or(300, 0), builtin.space, frozen=request.param)


def test_gradients_match_finite_differences():
    random = np.random.default_rng(0)
    layers = Layers(*(random.standard_normal(a.shape) / 9 for a in initial_layers(5, 3, random)))
    x, labels = random.standard_normal((4, 5)), np.array([0, 2, 1, 2])
    kept = 2.0 * (random.random((4, len(layers.second))) < 0.5)

    def loss():
        return -np.log(softmax(layers.forward(x, kept)[0])[range(4), labels]).mean()

    at_layers, at_x = gradients(layers, x, labels, kept)
    for array, gradient in zip([*layers, x], [*at_layers, at_x], strict=True):
        step, before = 1e-7 * random.standard_normal(array.shape), loss()
        array += step
        assert loss() - before == pytest.approx((gradient * step).sum(), rel=1e-3)


def test_it_learns_what_logistic_regression_cannot(trained, builtin):
    (classifier, report), test = trained, either_or(200, 1)
    accuracy = np.mean(np.array(labels_of(classifier, [t for t, _ in test])) == [label for _, label in test])
    assert min(accuracy, report.accuracy) > 0.95
    assert regression_accuracy(builtin, either_or(300, 0), test) < 0.7
    assert (report.examples, sum(label.examples for label in report.labels)) == (300, 300)


@pytest.mark.system
def test_it_beats_logistic_regression_on_wordnet_topics(builtin):
    lines = [line for line in Path("/usr/share/wordnet/data.noun").read_text().splitlines() if line[0] != " "]
    examples = [(line.partition("|")[2].partition('"')[0], line.split()[1]) for line in lines]
    train, test = examples[::16], examples[8::32]
    classifier, _ = train_classifier(train, builtin.space)
    accuracy = np.mean(np.array(labels_of(classifier, [t for t, _ in test])) == [label for _, label in test])
    assert accuracy > regression_accuracy(builtin, train, test) + 0.02


def test_it_abstains_on_gibberish_and_when_unsure(trained):
    random = np.random.default_rng(0)
    letters = list(string.ascii_lowercase)
    noise = [
        " ".join("".join(random.choice(letters, n)) for n in random.integers(2, 9, 4)) for _ in range(100)
    ]
    assert labels_of(trained[0], noise).count(None) >= 97
    assert labels_of(trained[0], ["", "?!", "the zzqxjk of the vvbnmq", "88123 99456"]) == [None] * 4
    assert labels_of(trained[0], ["dog hammer zzqxjk", "yelow tuseday"]) == ["same", "same"]
    (unsure,) = trained[0].label([("7", "dog hammer")], min_probability=1)
    assert (unsure.id, unsure.label) == ("7", None)
    assert sum(unsure.probabilities.values()) == pytest.approx(1, abs=1e-5)


def test_copies_do_not_flatter_the_accuracy(builtin):
    random, words = np.random.default_rng(0), list(builtin)[1000:1600]
    examples = [(" ".join(words[n : n + 3]), random.choice(["a", "b"])) for n in range(0, 600, 3)]
    classifier, report = train_classifier(examples * 5, builtin.space)
    assert report.accuracy < 0.7
    assert np.mean([one.probability for one in classifier.label([("", "a quiet river")])]) < 0.9


def test_words_that_the_model_lacks_are_learnt(builtin):
    codes = {"err4711": "disk", "err0815": "network"}
    examples = [(f"{code} {word}", label) for code, label in codes.items() for word in ANIMALS + TOOLS + DAYS]
    assert labels_of(train_classifier(examples, builtin.space)[0], codes) == list(codes.values())


@pytest.fixture(scope="module")
def topics(builtin, tmp_path_factory):
    """A saved classifier of short requests, and the classifier that wrote it."""
    path = tmp_path_factory.mktemp("labels") / "topics.firth"
    examples = [
        (frame.format(word), label) for label, words in TOPICS.items() for word in words for frame in FRAMES
    ]
    classifier, _ = train_classifier(examples, builtin)
    classifier.save(path)
    return firth.open(path), classifier


def test_the_saved_model_answers_alone(topics, make_model, tmp_path):
    (model, classifier), texts = topics, ["tell me about basketbal", "I like onion soup", "", "zzqxjk"]
    for text, before in zip(texts, classifier.label(("", text) for text in texts), strict=True):
        after = model.classify(text)
        assert after.label == before.label
        assert after.probabilities == pytest.approx(before.probabilities, abs=2e-3)
    found = model.classify(texts[0])
    assert (found.label, found.inputs[0].based_on) == ("sport", ["basketball"])
    assert list(found.probabilities.values()) == sorted(found.probabilities.values(), reverse=True)
    assert model.classify(texts[0], min_probability=1).label is None
    assert sorted(model) == sorted(TOPICS)
    with pytest.raises(firth.InputError, match="not a classifier"):
        make_model(["dog"]).classify("dog")


def test_it_abstains_on_other_subjects(topics):
    others = ["parliament rejected the tax bill", "reset my router password", "quantum field equations"]
    others += ["mortgage interest rates rose", "the compiler reported syntax errors"]
    answers = [topics[0].classify(text) for text in others]
    assert [found.label for found in answers] == [None] * len(others)
    assert all(found.probabilities for found in answers)


EMAILS = [
    "Hello, {}. Kind regards, Senior Buyer, Acme Industrial Supplies Ltd, 12 Harbour Road, Bristol.",
    "Dear Sir\r\n\r\n{}\r\n\r\nYours faithfully\r\nDr Ngozi Eze\r\nTel 020 7946 0018\r\n\r\n"
    "This message is confidential. If it reached the wrong recipient, delete it and notify the sender.",
    "morning all {} cheers ravi kapoor regional director northwind insurance brokers",
    "<p>Hi folks,</p><p style='margin:0'>{}</p><div>Thanks, Olu<br>Studio Nine Architects</div>",
]
REQUESTS = [
    (frame.format(word), label) for label in TOPICS for word in TOPICS[label] for frame in FRAMES[1:4]
]


def share_right(classifier, email):
    found = labels_of(classifier, [email.format(text) for text, _ in REQUESTS])
    return np.mean(np.array(found) == [label for _, label in REQUESTS])


@pytest.mark.parametrize("email", EMAILS, ids=["one line", "disclaimer", "no stops", "HTML"])
def test_an_email_is_judged_by_its_request(topics, email):
    model, classifier = topics
    assert share_right(classifier, email) > 0.9
    assert model.classify(email.format("tell me about rugby")).span.rstrip(".") == "tell me about rugby"
    assert model.classify("tell me about rugby").span is None
    assert model.classify(email.format("the compiler reported syntax errors")).label is None


def test_examples_may_be_whole_emails(builtin):
    classifier, _ = train_classifier([(EMAILS[1].format(text), label) for text, label in REQUESTS], builtin)
    assert min(share_right(classifier, email) for email in ("{}", *EMAILS)) > 0.9
    assert labels_of(classifier, [EMAILS[1].format("the compiler reported syntax errors")]) == [None]


def test_a_recurring_clause_stays_if_it_tells_of_the_label():
    labels = np.arange(200) % 4
    texts = [f"Hello, {'shirt' if label < 2 else 'shoe'}\nsize {n}" for n, label in enumerate(labels)]
    texts[0] = "Hello"
    assert without_boilerplate(texts, labels) == [text.removeprefix("Hello, ") for text in texts]


@given(st.lists(st.tuples(st.integers(-9, 9), st.sampled_from([0, 3])), min_size=1, max_size=12))
def test_the_best_span_is_that_of_a_full_search(chunks):
    scores, cuts = np.array([score for score, _ in chunks]), np.array([0, *(c for _, c in chunks[1:]), 0])
    spans = itertools.combinations(range(len(cuts)), 2)
    gains = {(a, b): scores[a:b].sum() - cuts[a] - cuts[b] - scores.sum() for a, b in spans}
    found = best_spans(scores, cuts)
    assert all(gain == gains[start, end] for start, end, gain in found)
    assert max([LEAST_GAIN, *(gain for _, _, gain in found)]) == max(LEAST_GAIN, *gains.values())


def test_k_keeps_the_likeliest_labels(topics):
    whole, brief = (topics[0].classify("I like golf", k) for k in (None, 1))
    assert (len(whole.probabilities), brief.probabilities) == (2, {"sport": whole.probability})


@pytest.mark.parametrize("size", [5, 50, 2000])
def test_the_threshold_costs_its_share_of_right_answers_at_any_size(size):
    random = np.random.default_rng(0)
    thresholds = [least_confidence(random.beta(4, 8, size) / 2, 10**6) for _ in range(300)]
    assert beta.cdf(2 * np.array(thresholds), 4, 8).mean() < 1.25 * LOST
    assert size < 2000 or beta.cdf(2 * min(thresholds), 4, 8) > LOST / 3


def test_evaluation(topics, tmp_path):
    path = tmp_path / "test.csv"
    rows = ["I like tennis,Sport", "I like soup,sport", "I like cheese,food", "zzqxjk,food"]
    path.write_text("\n".join(["text,label", *rows, "quantum field equations,", "I like golf,other"]))
    scored = score_labels(topics[0], path)
    assert (scored.total, scored.covered) == (6, 4)
    assert scored.scores["firth"] == {"accuracy": 0.5, "rejected": 0.5}
    assert scored.scores["commonest label"] == {"accuracy": 0.5, "rejected": 0}
    path.write_text("text,label\nI like golf,other")
    with pytest.raises(firth.InputError, match="one of the classifier's labels"):
        score_labels(topics[0], path)


def test_a_released_classifier_answers_as_it_did(make_model, tmp_path):
    path, words = RELEASED / "topics.npz", firth.open(RELEASED / "words.firth").space
    expected = [json.loads(line) for line in (RELEASED / "answers.jsonl").read_text().splitlines()]
    answers = read_npz(path, words).label((one["id"], one["text"]) for one in expected)
    for found, then in zip(answers, expected, strict=True):
        assert found.label == then["label"]
        assert found.probabilities == pytest.approx(then["probabilities"], abs=1e-4)
    with pytest.raises(firth.InputError, match=r'trained on the model "words\.firth"'):
        read_npz(path, make_model(["dog"]).space)
    with pytest.raises(
        firth.InputError, match=r"git show 20a9add:core/firth/builtin\.firth > builtin-0\.1\.0"
    ):
        read_npz(RELEASED / "on-builtin.npz", words)
    whole, path = path.read_bytes(), tmp_path / "damaged.npz"
    flipped = whole[:5000] + bytes([whole[5000] ^ 1]) + whole[5001:]
    for damaged in (b"", whole[:-99], flipped, pickle.dumps({})):
        path.write_bytes(damaged)
        with pytest.raises(firth.InputError, match="not a classifier, or is damaged"):
            read_npz(path, words)


@pytest.mark.parametrize(
    "examples", [[], [(word, "one") for word in ANIMALS + TOOLS], [(word, word) for word in ANIMALS + TOOLS]]
)
def test_too_few_examples(builtin, examples):
    with pytest.raises(firth.InputError, match="at least two labels"):
        train_classifier(examples, builtin.space)


def test_examples_may_be_zipped_and_labels_may_be_numbers(builtin, tmp_path):
    texts, labels = ANIMALS + TOOLS, np.repeat([0, 1], [len(ANIMALS), len(TOOLS)])
    classifier, _ = train_classifier(zip(texts, labels, strict=True), builtin, frozen=True)
    assert labels_of(classifier, ANIMALS[:1]) == [0]
    classifier.save(tmp_path / "x.firth")
    assert firth.open(tmp_path / "x.firth").classify(TOOLS[0]).label == "1"
    model = firth.open(tmp_path / "x.firth")
    assert [model.classify(text).label for text in model.info().example_texts] == ["0", "1"]


@pytest.mark.parametrize("label", [None, "", float("nan")])
def test_an_example_needs_a_label(builtin, label):
    with pytest.raises(firth.InputError, match="Example 2 has no label"):
        train_classifier([("cat", "animal"), ("saw", label)], builtin)


def test_a_label_cannot_be_edited_away(topics, tmp_path):
    path, output = topics[0].space.file.path, tmp_path / "x.firth"
    with pytest.raises(firth.InputError, match="is a classifier"):
        editing.add(path, output, remove=["food"])
    with pytest.raises(firth.InputError, match="is a classifier"):
        convert(path, output, limit=1)
    assert not output.exists()


def test_reading_examples(tmp_path):
    path = tmp_path / "examples.csv"
    path.write_bytes(b'\xef\xbb\xbfLabel;Text\r\nSpam;"win; now"\r\n;\r\nspam;buy\r\nspam;sell\r\nspam.;now')
    assert read_examples(path) == [(t, "spam") for t in ("win; now", "buy", "sell", "now")]
    path.write_text("text,label\nwin,spam\nhello,\n")
    with pytest.raises(firth.InputError, match=r"line 3: .hello. has no label"):
        read_examples(path)
