"""What a collection finds, and that its index holds what plain Python would compute."""

import json
import math
import random
from collections import Counter
from pathlib import Path

import bm25s
import ir_measures
import numpy as np
import pytest
import Stemmer
from gensim.test.utils import datapath
from hypothesis import example, given
from hypothesis import strategies as st
from rapidfuzz.distance import OSA

import firth
from firth.build.contents import Contents
from firth.build.writing import WriteSettings, save
from firth.documents import analysis, inverting, matching, ranking
from firth.documents.indexing import index_documents
from firth.documents.matching import TermIndex
from firth.documents.stemming import language_of
from firth.documents.vocabulary import vocabulary_of
from firth.evaluation import evaluate
from firth.numerics.deletions import deletion_hashes
from firth.tokenization.phrases import PHRASES, phrases_section

TYPED = ("bpf", "bfpb", "qqpfb", "pbffbq")
RELEASED = Path(__file__).with_name("released")
NEWS = Path(datapath("lee_background.cor")).read_text().splitlines()
SHOP = {
    "kettle": "Steel kettle XK-4410",
    "sofa": "Leather sofa, three seats",
    "greenhouse": "Glass greenhouse",
    "dishwasher": "Bosch™ dishwasher SMS46KI01E",
    "table": "Oak coffee table",
    "cable": "Soft braided cable",
    "cafe": "Café crème cups",
    "de": "Die Waschmaschinentür klemmt",
    "ru": "Красные диваны для гостиной",
    "ar": "الكِتَاب الجديد",
    "th": "เครื่องซักผ้าฝาหน้า",
    "zh": "黑色皮革沙发和猫",
    "ko": "세탁기를 샀습니다",
    "tr": "İSTANBUL IŞIKLARI",
}


def collection(path, model, documents):
    index_documents(documents, model.space, path)
    return firth.open(path)


@pytest.fixture(scope="module")
def shop(tmp_path_factory, builtin):
    return collection(tmp_path_factory.mktemp("shop") / "shop.firth", builtin, SHOP.items())


@pytest.fixture(scope="module")
def news(tmp_path_factory, builtin):
    documents = [(str(row), text) for row, text in enumerate(NEWS)]
    return collection(tmp_path_factory.mktemp("news") / "news.firth", builtin, documents)


def ids(hits):
    return [hit.id for hit in hits]


FOUND_BY = {
    "kettle": ["kettles", "ketle", "xk4410", "XK 4410", "ｋｅｔｔｌｅ"],
    "sofa": ["sofas", "sfoa"],
    "greenhouse": ["green house", "greenhouses"],
    "dishwasher": ["washer", "bosch", "sms46ki01", "SMS-46KI01E"],
    "table": ["coffeetable"],
    "cafe": ["cafe creme"],
    "de": ["Waschmaschine"],
    "ru": ["диван"],
    "ar": ["كتاب"],
    "th": ["ซักผ้า"],
    "zh": ["沙发", "猫"],
    "ko": ["세탁기"],
    "tr": ["istanbul", "ışıkları"],
}


@pytest.mark.parametrize(("key", "text"), [(key, text) for key in FOUND_BY for text in FOUND_BY[key]])
def test_forms_compounds_misspellings_and_codes_match(shop, key, text):
    assert ids(shop.search(text))[:1] == [key]


def test_a_file_of_this_layout_still_answers():
    """It holds SHOP. Never rewrite it: a change to the analysis of text would make old files miss."""
    old = firth.open(RELEASED / "ngrams.firth")
    old.verify()
    assert {key: ids(old.search(texts[0], k=1)) for key, texts in FOUND_BY.items()} == {
        k: [k] for k in FOUND_BY
    }
    assert ids(old.search("washer")) == ["dishwasher"]
    assert old.search("three seats")[0].score > 1.05 * old.search("seats three")[0].score


@pytest.mark.parametrize("text", ["", "...", "zzqxjk", "QZ-9917", "parliament", "gable", "жук", "火山"])
def test_a_text_that_matches_nothing_finds_nothing(shop, text):
    assert shop.search(text) == []


def test_a_few_shared_letters_are_no_match(shop):
    assert "cable" not in ids(shop.search("sofa")) + ids(shop.search("table"))


def test_a_stop_word_alone_makes_no_match(news):
    assert news.search("the zzqxjk") == []
    assert len(news.search("the")) == 10


def test_a_correction_is_reported(shop):
    (read,) = shop.ask("search", "Waschmaschinentr").inputs
    assert (read.source, read.based_on) == ("spelling", ["waschmaschinentür"])


def test_other_words_for_the_same_thing_match(builtin, tmp_path):
    texts = {"doctor": "a doctor at the hospital", "car": "a fast car", "bread": "fresh bread"}
    assert ids(collection(tmp_path / "x.firth", builtin, texts.items()).search("physician")) == ["doctor"]


def test_a_missing_word_finds_its_synonym_before_its_lookalike(builtin, tmp_path):
    texts = {"bridge": "wireless bridge", "cold": "white refrigerator"}
    assert ids(collection(tmp_path / "x.firth", builtin, texts.items()).search("fridge")) == ["cold"]


@pytest.fixture(scope="module")
def catalogue(tmp_path_factory, builtin):
    """Most of its tokens are codes."""
    things = ["white refrigerator", "black ink cartridge", "black headphones", "television", "doctor's bag"]
    texts = [f"{thing} lrb{n}031w 06{n}5b002 kx{n}-fa83 cf{n}b" for n, thing in enumerate(things)]
    return collection(tmp_path_factory.mktemp("codes") / "x.firth", builtin, zip(things, texts, strict=True))


def test_a_rare_name_is_read_as_the_common_word_that_it_resembles(tmp_path, builtin):
    things = ["digital camera", "large green sofa", "portable radio", "silver spoon"]
    shop = collection(tmp_path / "x.firth", builtin, zip(things, things, strict=True))
    for typed, meant, key in [("camra", "camera", 0), ("lage", "large", 1), ("gren", "green", 1)]:
        answer = shop.ask("search", typed)
        assert typed in builtin
        assert (ids(answer.results), answer.inputs[0].based_on) == ([things[key]], [meant])
    assert shop.search("potable") == shop.search("sliver") == []


@pytest.mark.parametrize(
    ("text", "meant", "key"),
    [
        ("fridge", None, "white refrigerator"),
        ("black fridge", None, "white refrigerator"),
        ("frige", "fridge", "white refrigerator"),
        ("headfones", "headphones", "black headphones"),
        ("telivishun", "television", "television"),
    ],
)
def test_the_model_supplies_words_even_among_product_codes(catalogue, text, meant, key):
    answer = catalogue.ask("search", text)
    assert ids(answer.results)[:1] == [key]
    assert [(read.source, read.based_on) for read in answer.inputs] == [("spelling", [meant])] * bool(meant)


def test_a_real_word_that_the_model_lacks_is_not_reported_as_a_misspelling(tmp_path, builtin):
    texts = {"box": "a box with one compartment", "cup": "a cup with one handle"}
    found = collection(tmp_path / "x.firth", builtin, texts.items())
    assert "comportment" not in builtin
    assert [read.based_on for read in found.ask("search", "compartmnet").inputs] == [["compartment"]]
    assert "spelling" not in [read.source for read in found.ask("search", "comportment").inputs]
    assert dict(found.expand("comportment")[0].terms)["compartment"] < 0.5


@pytest.mark.parametrize(
    ("text", "coverage"),
    [
        ("steel kettle XK-4410 06b5002", 1),
        ("Waschmaschinentür 2 3 40", 0),
        ("洗衣机XK4410冰箱", 0),
        ("44b10", 0),
    ],
)
def test_coverage_goes_by_words_and_not_by_codes(builtin, tmp_path, text, coverage):
    assert index_documents([("a", text)], builtin.space, tmp_path / "x.firth").coverage == coverage


def test_a_number_does_not_stand_for_its_neighbour(builtin, tmp_path):
    assert builtin.similarity("1987", "1988") > 0.7
    docs = collection(tmp_path / "x.firth", builtin, [("a", "annual report 1988")])
    assert docs.expand("1987")[0].terms == [("1987", 1)]


def test_one_word_of_a_joined_phrase_matches(tmp_path):
    sections = {PHRASES: phrases_section([("pressure", "washer")])}
    save(
        tmp_path / "m.firth",
        Contents(["pressure_washer", "washer"], np.eye(2), sections=sections),
        WriteSettings(),
    )
    texts = {"phrase": "pressure washer", "word": "washer", "other": "hose"}
    docs = collection(tmp_path / "x.firth", firth.open(tmp_path / "m.firth"), texts.items())
    assert ids(docs.search("washer")) == ["word", "phrase"]


def test_filters_keep_the_scores(news):
    every = news.search("bush fire crews", k=20)
    chosen = every[3::4]
    answer = news.ask("search", "bush fire crews", within=[*ids(chosen), "absent"])
    assert (answer.results, answer.missing) == (chosen, ["absent"])
    news.space.sets.mkdir()
    (news.space.sets / "some.txt").write_text("\n".join(ids(chosen)))
    assert news.search("bush fire crews", within_set="some") == chosen
    assert news.search("bush fire crews", min_score=every[4].score) == every[:5]
    assert news.search("bush fire crews", within=[]) == []


def test_candidates_and_deferred_stems_give_what_a_scan_gives(news, monkeypatch):
    monkeypatch.setattr(ranking, "BY_TERMS", 25)
    monkeypatch.setattr(matching, "COMMON_FROM", 10)
    for text in ("a cricket test match", "the war on terror", "he said police were in Sydney"):
        quick, scanned = news.search(text, k=5), news.search(text, k=5, exact=True)
        assert ids(quick) == ids(scanned)
        assert [hit.score for hit in quick] == pytest.approx([hit.score for hit in scanned], abs=1e-6)


def test_a_collection_of_0_1_0_has_the_filters_too():
    old = firth.open(RELEASED / "format-1" / "documents.firth")
    assert ids(old.search("river sea", within=["d"])) == ["d"]
    assert old.search("zzqxjk") == []
    assert old.expand("rivre")[0].terms[1].term == "river"


def stems_of(text):
    return Stemmer.Stemmer("english").stemWords(analysis.words(analysis.fold(text)))


def test_bm25_agrees_with_bm25s(news):
    peer = bm25s.BM25(k1=1.2, b=0.75)
    peer.index(list(map(stems_of, NEWS)), show_progress=False)
    for text in ("police arrested the asylum seekers", "fires fire burning"):
        assert news.space.part(TermIndex).bm25(text) == pytest.approx(
            peer.get_scores(stems_of(text)), abs=0.02
        )


def test_the_index_does_not_depend_on_the_size_of_its_blocks(news, builtin, tmp_path, monkeypatch):
    monkeypatch.setattr(inverting, "BLOCK_TERMS", 1000)
    documents = [(str(row), text) for row, text in enumerate(NEWS)]
    small = collection(tmp_path / "x.firth", builtin, documents).space.file.section("terms").arrays
    assert all(np.array_equal(small[k], v) for k, v in news.space.file.section("terms").arrays.items())


@given(st.lists(st.text("abcde", min_size=1, max_size=7), min_size=1, max_size=5))
def test_ngrams_are_those_of_plain_python(chunks):
    keys, owners = analysis.ngrams(analysis.lines(chunks))
    plain = [(n, f" {c} "[at : at + 4]) for n, c in enumerate(chunks) for at in range(len(c) - 1)]
    assert owners.tolist() == [n for n, _ in plain]
    grams = [gram for _, gram in plain]
    assert len(set(zip(keys.tolist(), grams, strict=True))) == len(set(grams)) == len(set(keys.tolist()))


@given(st.lists(st.text(st.characters(), max_size=12), max_size=4))
@example(["\ufdfa", "\u0301", "\ud800a", "¨", "½"])
def test_any_text_can_be_indexed_and_asked(tmp_path_factory, texts):
    folder = tmp_path_factory.mktemp("any")
    firth.write(folder / "m.firth", ["cat"], [[1, 0]], index="none")
    documents = enumerate(["cat", *texts])
    docs = collection(folder / "x.firth", firth.open(folder / "m.firth"), ((str(n), t) for n, t in documents))
    for text in (text.encode(errors="replace").decode() for text in texts):
        assert all(math.isfinite(hit.score) for hit in docs.search(text))
        assert all(group.terms[0] == (group.token, 1) for group in docs.expand(text))


def test_corrections_are_found_among_the_words_one_edit_away():
    rng = random.Random(0)
    words = sorted({"".join(rng.choices("bfpq", k=rng.randint(3, 6))) for _ in range(400)} - {*TYPED})
    vocabulary = vocabulary_of(words, np.ones(len(words), int))
    for typed in TYPED:
        expected = {word for word in words if OSA.distance(typed, word) == 1}
        hashes, owners = deletion_hashes(words)
        sharing = {words[n] for n in owners[np.isin(hashes, deletion_hashes([typed])[0])]}
        assert expected <= sharing <= {word for word in words if OSA.distance(typed, word) <= 2}
        assert vocabulary.forms(typed) or vocabulary.corrections(typed)[0][0] in expected


def test_the_stemmer_is_chosen_by_the_words():
    roots = ["книг", "стен", "рук", "машин", "школ", "комнат", "газет", "карт", "лип", "рыб"]
    assert language_of([root + end for root in roots for end in ("а", "у", "ой", "ами")]) == "russian"
    english = Counter(analysis.words(analysis.fold(" ".join(NEWS))))
    assert language_of([word for word, _ in english.most_common()]) == "english"
    assert language_of(["casa", "casas"]) == language_of([]) == "english"


@pytest.fixture
def judged(tmp_path):
    """A BEIR folder. Each query is a few words of a story, which is graded above the story after it."""
    queries = {f"q{row}": " ".join(NEWS[row].split()[4:8]) for row in range(0, 200, 5)} | {"q201": "zzqxjk"}
    grades = {key: {key[1:]: 2, str(int(key[1:]) + 1): 1, "299": 0} for key in queries}
    (tmp_path / "qrels").mkdir()
    for name, rows in (("corpus", enumerate(NEWS)), ("queries", queries.items())):
        lines = (json.dumps({"_id": str(key), "text": text}) + "\n" for key, text in rows)
        (tmp_path / f"{name}.jsonl").write_text("".join(lines))
    rows = [f"{key}\t{name}\t{grade}\n" for key in grades for name, grade in grades[key].items()]
    (tmp_path / "qrels" / "test.tsv").write_text("query-id\tcorpus-id\tscore\n" + "".join(rows))
    return tmp_path, queries, grades


def test_evaluation_agrees_with_ir_measures_and_bm25s(news, builtin, judged):
    folder, queries, grades = judged
    peer = bm25s.BM25(k1=1.2, b=0.75)
    peer.index(list(map(stems_of, NEWS)), show_progress=False)
    scores = {key: peer.get_scores(stems_of(text)) for key, text in queries.items()}
    runs = {
        "firth": {
            key: {h.id: -n for n, h in enumerate(news.search(text, 100))} for key, text in queries.items()
        },
        "bm25": {key: {str(n): float(s) for n, s in enumerate(scores[key]) if s > 0} for key in queries},
    }
    measures = {
        "ndcg@10": ir_measures.nDCG @ 10,
        "recall@10": ir_measures.R @ 10,
        "recall@100": ir_measures.R @ 100,
    }
    (score,) = evaluate(news, folder)
    assert (score.kind, score.total, score.covered) == ("search", 41, 40)
    for name, tolerance in (("firth", 1e-9), ("bm25", 0.015)):
        theirs = ir_measures.calc_aggregate(measures.values(), grades, runs[name])
        assert score.scores[name] == pytest.approx({k: theirs[m] for k, m in measures.items()}, abs=tolerance)
    assert evaluate(builtin, folder) == [score]


def test_a_folder_that_does_not_fit_is_refused(news, shop, judged):
    folder = judged[0]
    with pytest.raises(firth.InputError, match="none of the documents"):
        evaluate(shop, folder)
    with pytest.raises(firth.InputError, match="limit= has no effect"):
        evaluate(news, folder, limit=5)
    (folder / "qrels" / "test.tsv").write_text("q0\t0\t1\nq1\t0\t1\n")
    with pytest.raises(firth.InputError, match=r'line 2: queries.jsonl has no query "q1"'):
        evaluate(news, folder)
    (folder / "qrels" / "test.tsv").write_text("query-id\tcorpus-id\tscore\nq0\t0\tN/A\nq5\t5\t1\n")
    with pytest.raises(firth.InputError, match="line 2: a judgement is"):
        evaluate(news, folder)
    (folder / "qrels" / "test.tsv").unlink()
    with pytest.raises(firth.InputError, match=r"has no qrels/test\.tsv"):
        evaluate(news, folder)


def test_letters_and_digits_match_as_another_keyboard_types_them(tmp_path, builtin):
    meant = {"oeufs": "Boîte de 12 œufs", "boeuf": "Rôti de bœuf", "lodz": "Łódź", "1234": "طلب رقم ١٢٣٤"}
    meant |= {"smorrebrod": "Smørrebrød", "کتاب": "الكتاب"}
    found = collection(tmp_path / "x.firth", builtin, meant.items())
    assert {typed: ids(found.search(typed))[:1] for typed in meant} == {typed: [typed] for typed in meant}
