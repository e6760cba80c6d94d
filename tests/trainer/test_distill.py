"""Distilling, with a small teacher whose secrets the tests know, and once with a real transformer."""

import json
import logging
import re
import subprocess
import sys
import tracemalloc
import zlib

import numpy as np
import pytest
from scipy import sparse, special
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

import firth
import firth_trainer
from firth.build.contents import Contents
from firth.build.writing import WriteSettings, save
from firth.errors import InputError
from firth.numerics.arrays import unit
from firth.runtime import progress
from firth.text.weighting import POOLING, pooling_section
from firth_trainer.distillation import fitting, refining
from firth_trainer.distillation.sources import Sample, _read_list
from firth_trainer.distillation.subwords import Subwords, whole_words
from firth_trainer.distillation.teacher import Transformer

DIM = 24
TOPICS = {
    "pet": "cat dog puppy kitten hamster parrot leash kennel",
    "money": "bank loan invoice refund credit payment salary wallet",
    "food": "bread cheese pasta soup salad butter onion pepper",
    "sea": "ship harbour sailor anchor wave island ferry beach",
}
TOPIC_OF = {word: topic for topic, words in TOPICS.items() for word in words.split()}
FILLERS = ["the", "a", "of", "and", "very", "quite"]


def random_vector(name):
    return unit(np.random.default_rng(zlib.crc32(name.encode())).standard_normal(DIM))


class FakeTeacher:
    """A word alone is misleading, as it is with a transformer: in a sentence it means something else."""

    name = "fake"

    def __init__(self, seed="", calls=np.inf):
        self.seed, self.calls, self.asked = seed, calls, []
        pieces = ["[UNK]", "[CLS]", *FILLERS, *TOPIC_OF, "yacht", "##s", "##ish"]
        tokenizer = Tokenizer(models.WordPiece({p: n for n, p in enumerate(pieces)}, unk_token="[UNK]"))
        tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
        self.tokenizer_json = tokenizer.to_str()

    def meaning(self, word):
        topic = "sea" if word == "yacht" else TOPIC_OF.get(word, word)
        return (random_vector(self.seed + topic) + 0.6 * random_vector(word)) * (
            0.1 if word in FILLERS else 1
        )

    def vector(self, text):
        words = text.lower().rstrip(".").split()
        if len(words) == 1:
            return self.meaning(words[0]) + 0.5 * random_vector(f"alone {text}")
        return sum(map(self.meaning, set(words)))

    def embed(self, texts):
        if (len(texts) > 1) and (calls := self.calls - 1) < 0:
            raise KeyboardInterrupt
        if len(texts) > 1:
            self.calls = calls
            self.asked += texts
        return np.array([self.vector(text) for text in texts], np.float32)


def sentences(count, seed=0):
    rng = np.random.default_rng(seed)
    return [
        " ".join([*rng.choice(FILLERS, 2, replace=False), *rng.choice(list(TOPIC_OF), 3, replace=False)])
        + "."
        for _ in range(count)
    ]


def distill(corpus, path, teacher=None, **options):
    return firth_trainer.distill(teacher or FakeTeacher(), corpus, path, index="none", **options)


def agreement(model):
    """The correlation of the model's cosines with the teacher's, on new sentences."""
    texts = sentences(120, seed=1)
    ours, theirs = model.encode(texts), FakeTeacher().embed(texts)
    theirs, pairs = unit(theirs - theirs.mean(axis=0)), np.triu_indices(len(texts), 1)
    return np.corrcoef((ours @ ours.T)[pairs], (theirs @ theirs.T)[pairs])[0, 1]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("distilled") / "model.firth"
    firth_trainer.distill(FakeTeacher(), sentences(900), path, dim=16)
    return path


def test_fitting_sentences_brings_texts_nearer_to_the_teacher(path, tmp_path):
    unfitted = distill(sentences(900), tmp_path / "words.firth", dim=16, max_sentences=0)
    assert agreement(firth.open(path)) > max(0.95, agreement(unfitted) + 0.03)


def test_the_result_is_an_ordinary_word_model(path):
    model = firth.open(path)
    assert set(model.space.words) == {*TOPIC_OF, *FILLERS}
    assert model.space.vectors.dim == 16
    for word, topic in TOPIC_OF.items():
        assert {TOPIC_OF.get(other) for other, _ in model.neighbors(word, k=3)} == {topic}
    assert model.info().made[-1]["teacher"] == "fake"
    assert [file.name for file in path.parent.iterdir()] == ["model.firth"]


def test_a_word_that_only_the_teacher_knows_comes_from_its_pieces(path):
    model = firth.open(path)
    topics = model.encode(list(TOPICS.values()))
    assert (topics @ model.encode("yachts")).argmax() == list(TOPICS).index("sea")


def test_converting_keeps_what_texts_need(path, tmp_path, shell):
    shell("convert", path, tmp_path / "copy.firth")
    texts = [*sentences(5), "yachts"]
    np.testing.assert_allclose(
        firth.open(tmp_path / "copy.firth").encode(texts), firth.open(path).encode(texts), atol=2e-3
    )


def test_an_interrupted_run_resumes_without_asking_again(path, tmp_path):
    first, second = FakeTeacher(calls=1), FakeTeacher()
    with pytest.raises(KeyboardInterrupt):
        distill(sentences(900), tmp_path / "model.firth", first, dim=16)
    assert not (tmp_path / "model.firth").exists()
    resumed = distill(sentences(900), tmp_path / "model.firth", second, dim=16)
    assert first.asked
    assert not set(first.asked) & set(second.asked)
    np.testing.assert_array_equal(resumed.space.vectors[:], firth.open(path).space.vectors[:])


def test_another_teachers_vectors_are_not_resumed(tmp_path):
    first, second = FakeTeacher("other", calls=1), FakeTeacher()
    with pytest.raises(KeyboardInterrupt):
        distill(sentences(400), tmp_path / "model.firth", first)
    distill(sentences(400), tmp_path / "model.firth", second)
    assert set(first.asked) <= set(second.asked)


def test_it_says_how_long_it_will_take_and_keeps_to_the_limit(tmp_path, caplog, monkeypatch):
    teacher = FakeTeacher()
    monkeypatch.setattr(progress, "INTERVAL", 0)
    with caplog.at_level(logging.DEBUG, "firth"):
        distill(sentences(500), tmp_path / "model.firth", teacher, max_sentences=40)
    assert re.search(r"Asking the teacher: .* texts/s, \d+ s left", caplog.text)
    assert sum(" " in text for text in teacher.asked) == 40


def test_the_sample_is_fair_and_its_memory_does_not_follow_the_corpus():
    sample = Sample(200)
    tracemalloc.start()
    for number in range(20_000):
        sample.add(f"This is sentence {number} of many. This one always repeats.")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    numbers = [int(text.split()[3]) for text in sample.sentences() if text.endswith("many.")]
    assert len(set(numbers)) >= 199
    assert 70 < sum(number < 10_000 for number in numbers) < 130
    assert peak < 200_000


def test_a_text_without_sentence_ends_is_cut_and_loses_nothing():
    sample, text = Sample(100), " ".join(f"w{number}" for number in range(500))
    sample.add(text + "\n" + "x" * 700)
    assert max(map(len, sample.sentences())) <= 302
    assert {word for found in sample.sentences() for word in found.split()} >= set(text.split())


@pytest.mark.parametrize(
    ("listing", "counts"),
    [
        ("Dog 5\ncat 70\ndog 5\nNew York 2\n", {"cat": 70, "dog": 10, "new_york": 2}),
        ('\ufeffword,count\r\n"dog",10\r\n\r\ncat,70\r\n', {"cat": 70, "dog": 10}),
        ("dog\t10\ncat\t70\n", {"cat": 70, "dog": 10}),
        ("bread\ncat\ndog\n", {"bread": 1, "cat": 1, "dog": 1}),
    ],
)
def test_a_word_list_gives_the_words(tmp_path, listing, counts):
    (tmp_path / "words.txt").write_text(listing, "utf-8", newline="")
    space = distill(None, tmp_path / "model.firth", words=tmp_path / "words.txt").space
    assert dict(zip(space.words, space.frequency.counts.tolist(), strict=True)) == counts


def test_listed_words_are_added_and_outlast_the_limit(tmp_path):
    (tmp_path / "words.txt").write_text("yacht\n")
    model = distill(sentences(100), tmp_path / "model.firth", words=tmp_path / "words.txt", max_words=7)
    assert set(model.space.words) == {*FILLERS, "yacht"}


def test_with_no_text_the_words_are_the_teachers(tmp_path):
    assert list(distill(None, tmp_path / "model.firth").space.words) == [*FILLERS, *TOPIC_OF, "yacht"]


def test_a_table_is_read_by_its_field(tmp_path):
    (tmp_path / "texts.jsonl").write_text("\n".join(json.dumps({"body": text}) for text in sentences(100)))
    model = distill(tmp_path / "texts.jsonl", tmp_path / "model.firth", field="body")
    assert set(model.space.words) == {*TOPIC_OF, *FILLERS}


def test_repeated_fields_are_joined_and_each_is_checked(tmp_path):
    (table := tmp_path / "t.csv").write_text("subject,body\n" + "cat dog,bank loan\n" * 10)
    model = distill(table, tmp_path / "m.firth", field=["subject", "body"])
    assert set(model) == {"cat", "dog", "bank", "loan"}
    with pytest.raises(InputError, match="nosuch"):
        distill(table, tmp_path / "m.firth", field=["nosuch", "body"])


def test_the_prompt_goes_before_every_text(tmp_path):
    teacher = FakeTeacher()
    model = distill(sentences(50), tmp_path / "model.firth", teacher, prompt="query: ")
    assert {text[:7] for text in teacher.asked} == {"query: "}
    assert set(model) <= {*TOPIC_OF, *FILLERS}


@pytest.fixture(params=["trained", "distilled"])
def general(request, tmp_path):
    """A model that has other words too, lacks "yacht", and knows the corpus's words only roughly."""
    words, teacher = [*FILLERS, *TOPIC_OF, *(f"other{letter}" for letter in "abcdefgh")], FakeTeacher()
    rows = np.array([teacher.meaning(word) + 0.8 * random_vector(f"rough {word}") for word in words], "f")
    sections = {POOLING: pooling_section()} if request.param == "distilled" else {}
    contents = Contents(words, rows[:, ::-1] * 3, np.full(len(words), 50), sections=sections)
    save(tmp_path / "general.firth", contents, WriteSettings(precision="float32", index="none"))
    return tmp_path / "general.firth"


def test_init_adapts_the_corpus_s_words_and_keeps_the_others(general, tmp_path):
    before, teacher = firth.open(general), FakeTeacher()
    corpus = [*sentences(3000), *(f"the yacht {word}." for word in TOPICS["sea"].split())]
    after = distill(corpus, tmp_path / "adapted.firth", teacher, init=general)
    assert list(after) == [*before, "yacht"]
    np.testing.assert_allclose(after["othera"], before["othera"], rtol=1e-5)
    assert min(unit(after[word]) @ unit(before[word]) for word in TOPIC_OF) > 0.5  # The axes are the same.
    assert agreement(after) > agreement(before) + 0.1
    assert TOPIC_OF[after.neighbors("yacht", k=1)[0].word] == "sea"
    assert set(teacher.asked) <= {*corpus, *after} - {"othera"}


def test_init_with_a_few_texts_asks_little_and_moves_nothing(general, tmp_path):
    before, teacher = firth.open(general), FakeTeacher()
    after = distill(sentences(4), tmp_path / "adapted.firth", teacher, init=general)
    assert len(teacher.asked) <= 4 * 6
    np.testing.assert_allclose(after.space.vectors[:], before.space.vectors[:], atol=1e-4)


def test_init_refuses_what_would_change_the_space(general, tmp_path):
    for message, corpus, options in [
        ("has 24 dimensions", sentences(5), {"dim": 8}),
        ("blend= has no effect", sentences(5), {"blend": general}),
        ("without a corpus", None, {}),
        ("shares no word", ["zzz yyy"], {}),
    ]:
        with pytest.raises(InputError, match=message):
            distill(corpus, tmp_path / "adapted.firth", init=general, **options)


def test_a_blend_brings_in_what_the_other_model_knows(path, tmp_path, make_model):
    words = list(TOPIC_OF)[:-2]
    make_model(words, [random_vector("cat" if word == "loan" else word) for word in words], "own")
    blended = distill(sentences(900), tmp_path / "model.firth", dim=16, blend=tmp_path / "own.firth")
    cosines = [
        unit(m.space.vectors[[m.space.words.find(w) for w in ("cat", "loan")]])
        for m in (blended, firth.open(path))
    ]
    assert np.dot(*cosines[0]) > np.dot(*cosines[1]) + 0.1
    assert TOPIC_OF[blended.neighbors("beach", k=1)[0].word] == "sea"  # which the other model lacks
    assert agreement(blended) > 0.9


def test_what_cannot_work_is_refused_before_the_teacher_is_asked(tmp_path, make_model):
    make_model(["x", "y"], name="own")
    (tmp_path / "empty.txt").write_text("\n")
    (tmp_path / "shares.txt").write_text("word\tcount\ncat\t0.5\ndog\t0.1\n")
    for message, options in {
        "only 24 dimensions": {"dim": 25},
        "shares no words": {"blend": tmp_path / "own.firth"},
        "holds no words": {"words": tmp_path / "empty.txt"},
        "not a whole number": {"words": tmp_path / "shares.txt"},
    }.items():
        with pytest.raises(InputError, match=message):
            distill(sentences(20), tmp_path / "model.firth", FakeTeacher(calls=0), **options)


def test_words_that_the_teacher_cannot_read_are_not_stored(tmp_path, caplog):
    teacher = FakeTeacher()
    teacher.vector = lambda text: random_vector(text if text.isascii() else "[UNK]")
    foreign = [f"ж{chr(0x430 + number)}" for number in range(30)]
    with pytest.raises(InputError, match="cannot tell 30 words apart"):
        distill(foreign, tmp_path / "model.firth", teacher)
    model = distill(foreign + sentences(200), tmp_path / "model.firth", teacher, min_count=1)
    assert "cannot tell 30 words apart" in caplog.text
    assert set(model) == {*TOPIC_OF, *FILLERS}


def test_the_command_notices_a_corpus_in_the_teachers_place(tmp_path, shell):
    (tmp_path / "corpus.txt").write_text("cat dog")
    assert "is a file" in shell("distill", tmp_path / "corpus.txt", "-o", tmp_path / "x.firth", code=1).stderr


@pytest.mark.parametrize("kind", ["WordPiece", "BPE", "Unigram"])
def test_a_pruned_tokeniser_splits_as_the_teachers_does(kind):
    tokenizer = Tokenizer(getattr(models, kind)())
    tokenizer.pre_tokenizer, tokenizer.decoder = {
        "WordPiece": (pre_tokenizers.Whitespace(), decoders.WordPiece()),
        "BPE": (pre_tokenizers.ByteLevel(), decoders.ByteLevel()),
        "Unigram": (pre_tokenizers.Metaspace(), decoders.Metaspace()),
    }[kind]
    trainer = getattr(trainers, f"{kind}Trainer".replace("BPE", "Bpe"))(
        vocab_size=220, special_tokens=["[UNK]"], show_progress=False
    )
    tokenizer.train_from_iterator([*sentences(200), *["CAPITALS 123", "CAPITAL 12"] * 50], trainer)
    subwords = Subwords(tokenizer.to_str(), list(TOPIC_OF), str.lower)
    section = subwords.section(np.ones((len(subwords.texts), 4), "f"), np.ones((len(TOPIC_OF), 4), "f"))
    pruned = Tokenizer.from_buffer(zlib.decompress(section.arrays["tokenizer"].data))
    assert pruned.get_vocab_size() == len(section.arrays["norms"]) < tokenizer.get_vocab_size()
    for word in [*TOPIC_OF, "catsoup"]:
        assert pruned.encode(word).tokens == [
            t.replace("[UNK]", "<unknown>") for t in tokenizer.encode(word).tokens
        ]
    assert "parrot" in whole_words(tokenizer.to_str())


def test_the_solver_reaches_the_ridge_solution():
    rng = np.random.default_rng(0)
    bags = sparse.csr_array((rng.random((200, 30)) < 0.1) * np.arange(30).clip(0, 1), dtype="f")
    goals, prior = rng.standard_normal((200, 3), "f"), rng.standard_normal((30, 3), "f")
    dense = bags.toarray()
    exact = np.linalg.solve(dense.T @ dense + 8 * np.eye(30), dense.T @ goals + 8 * prior)
    np.testing.assert_allclose(fitting.solve_ridge(bags, goals, prior, 8), exact, atol=0.01)


def test_the_gradient_is_that_of_the_divergence():
    rng = np.random.default_rng(0)
    sums, targets = rng.standard_normal((6, 40)), unit(rng.standard_normal((6, 50)))

    def neighborhoods(rows):
        rows = rows / np.linalg.norm(rows, axis=1, keepdims=True)
        return special.softmax((rows @ rows.T - 1e3 * np.eye(6)) / refining.TEMPERATURE, axis=1)

    def loss(rows):
        return refining.TEMPERATURE * special.rel_entr(neighborhoods(targets), neighborhoods(rows)).sum()

    step = 1e-5 * rng.standard_normal(sums.shape)
    expected = (loss(sums + step) - loss(sums - step)) / 2
    assert (refining.gradient(sums, targets) * step).sum() == pytest.approx(expected, rel=1e-3)


@pytest.mark.system
def test_a_real_transformer_is_distilled(tmp_path, shell):
    (tmp_path / "corpus.txt").write_text("\n".join(sentences(300)))
    # With all its pieces the teacher would take minutes of a small machine.
    from firth_trainer.distillation import subwords

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(subwords, "COMMON_PIECES", 4000)  # enough to hold each word that is asked below
        model = distill(
            tmp_path / "corpus.txt", tmp_path / "m.firth", "sentence-transformers/all-MiniLM-L6-v2"
        )
    assert model.neighbors("puppy", k=1)[0].word in ("dog", "kitten")
    topics = model.encode(list(TOPICS.values()))
    for text, topic in {"animals": "pet", "money": "money", "dinner": "food", "ocean": "sea"}.items():
        assert (topics @ model.encode(text)).argmax() == list(TOPICS).index(topic)
    (tmp_path / "empty").mkdir()
    assert (
        "cannot be loaded" in shell("distill", tmp_path / "empty", "-o", tmp_path / "x.firth", code=1).stderr
    )


@pytest.mark.system
def test_the_command_distils_a_plain_bert_from_a_folder(tmp_path, shell):
    import transformers

    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", *FILLERS, *TOPIC_OF, "##s"]
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    folder = tmp_path / "bert"
    transformers.BertModel(transformers.BertConfig(vocab_size=len(pieces), **sizes)).save_pretrained(folder)
    transformers.BertTokenizer({piece: n for n, piece in enumerate(pieces)}).save_pretrained(folder)
    (tmp_path / "corpus.txt").write_text("\n".join(sentences(300)))
    done = shell("distill", folder, tmp_path / "corpus.txt", "-o", tmp_path / "m.firth", "--json")
    assert json.loads(done.stdout).items() >= {"teacher": "bert", "dim": 32, "sentences": 300}.items()
    assert firth.open(tmp_path / "m.firth").text_rank("cat", ["bank loan", "cat dog"])[0].text == "cat dog"


def word_tokenizer(*special):
    pieces = [*special, ".", *FILLERS, *TOPIC_OF]
    tokenizer = Tokenizer(models.WordPiece({p: n for n, p in enumerate(pieces)}, unk_token=special[0]))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    return tokenizer


@pytest.mark.system
def test_a_half_precision_teacher_with_no_padding_token_runs_at_full_precision(tmp_path):
    import torch
    import transformers

    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=word_tokenizer("<end>"))
    tokenizer.save_pretrained(tmp_path)
    config = transformers.GPT2Config(vocab_size=len(tokenizer), n_embd=32, n_layer=1, n_head=2)
    model = transformers.GPT2Model(config).to(torch.bfloat16).eval()
    model.save_pretrained(tmp_path)
    texts = ["cat dog bank", "soup", "the ship"]
    with torch.no_grad():
        expected = [model.float()(torch.tensor([tokenizer.encode(t)]))[0][0].mean(axis=0) for t in texts]
    np.testing.assert_allclose(Transformer(str(tmp_path)).embed(texts), expected, atol=1e-4)


@pytest.mark.system
def test_a_static_model_that_cannot_be_converted_is_distilled_without_torch_in_this_process(tmp_path):
    from sentence_transformers import SentenceTransformer, models

    layers = [models.StaticEmbedding(word_tokenizer("[UNK]"), embedding_dim=16), models.Dense(16, 4)]
    SentenceTransformer(modules=layers).save(str(tmp_path / "dense"), create_model_card=False)
    program = (
        "import sys, firth_trainer; firth_trainer.distill('dense', None, 'm.firth'); print(*sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, check=True)
    assert b"torch" not in done.stdout.split()
    assert firth.open(tmp_path / "m.firth")["cat"].shape == (4,)


@pytest.mark.system
def test_a_teachers_own_code_runs_only_if_it_is_trusted(tmp_path):
    classes = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": classes}))
    (tmp_path / "own.py").write_text("raise ValueError('the code ran')")
    with pytest.raises(InputError, match=r"code of its own. If you trust .* trust_code=True"):
        distill(None, tmp_path / "m.firth", tmp_path)
    with pytest.raises(InputError, match="the code ran"):
        distill(None, tmp_path / "m.firth", tmp_path, trust_code=True)


def test_a_list_with_counts_on_most_lines_is_refused(tmp_path):
    (path := tmp_path / "words.txt").write_text("ice cream 12\nrefund 5\ndog\n")
    with pytest.raises(InputError, match='but "dog" does not'):
        _read_list(path)
    path.write_text("Windows 11\nrefund\ndog\n")
    assert list(_read_list(path)) == ["Windows 11", "refund", "dog"]
