"""What a collection finds, and that its index holds what plain Python would compute."""

import json
import math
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

import firth
from firth.build.contents import Contents
from firth.build.writing import WriteSettings, save
from firth.documents import analysis, matching, postings, ranking
from firth.documents.collection import Collection
from firth.documents.indexing import index_documents
from firth.documents.vocabulary import language_of
from firth.evaluation import evaluate
from firth.evaluation.retrieval import bm25
from firth.io.markup import LONGEST_PASSAGE
from firth.tokenization.phrases import PHRASES, phrases_section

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


def test_a_function_word_makes_no_match_in_a_small_collection(builtin, tmp_path):
    texts = ["How do I export my data?", "Refunds", "Opening hours", "Steel kettle", "Leather sofa"]
    faq = collection(tmp_path / "x.firth", builtin, zip(texts, texts, strict=True))
    assert faq.search("my giraffe has measles") == []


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
        assert (ids(answer.results), answer.inputs[0].based_on) == ([things[key]], [meant])
    for real in ("potable", "sliver"):
        answer = shop.ask("search", real)
        assert (answer.inputs, answer.terms) == ([], [])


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
    assert [read.based_on for read in found.ask("search", "compartmnet").inputs] == [["compartment"]]
    assert "spelling" not in [read.source for read in found.ask("search", "comportment").inputs]
    assert "compartment" not in dict(found.expand("comportment")[0].terms)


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


def test_the_candidates_give_what_a_scan_gives(news, monkeypatch):
    monkeypatch.setattr(ranking, "CANDIDATES", 30)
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
    return Stemmer.Stemmer("english").stemWords(analysis.words(text))


def test_bm25_agrees_with_bm25s(news):
    peer = bm25s.BM25(k1=1.2, b=0.75)
    peer.index(list(map(stems_of, NEWS)), show_progress=False)
    for text in ("police arrested the asylum seekers", "fires fire burning"):
        assert bm25(news.space.part(Collection), text) == pytest.approx(
            peer.get_scores(stems_of(text)), abs=0.02
        )


def test_the_index_does_not_depend_on_the_size_of_its_blocks(news, builtin, tmp_path, monkeypatch):
    monkeypatch.setattr(postings, "BLOCK_TERMS", 1000)
    documents = [(str(row), text) for row, text in enumerate(NEWS)]
    small = collection(tmp_path / "x.firth", builtin, documents).space.file.section("term_index").arrays
    assert all(np.array_equal(small[k], v) for k, v in news.space.file.section("term_index").arrays.items())


@given(st.lists(st.text("abcde", min_size=1, max_size=7), min_size=1, max_size=5))
def test_ngrams_are_those_of_plain_python(chunks):
    keys, owners = analysis.ngrams("".join(f"{chunk}\n" for chunk in chunks))
    plain = [(n, f" {c} "[at : at + 4]) for n, c in enumerate(chunks) for at in range(len(c) - 1)]
    assert owners.tolist() == [n for n, _ in plain]
    grams = [gram for _, gram in plain]
    assert len(set(zip(keys.tolist(), grams, strict=True))) == len(set(grams)) == len(set(keys.tolist()))


@given(st.lists(st.text(st.characters(), max_size=12), max_size=4))
@example(["\ufdfa", "\u0301", "\ud800a", "¨", "½", "ͺ"])
def test_any_text_can_be_indexed_and_asked(tmp_path_factory, texts):
    folder = tmp_path_factory.mktemp("any")
    firth.write(folder / "m.firth", ["cat"], [[1, 0]], index="none")
    documents = enumerate(["cat", *texts])
    space = firth.open(folder / "m.firth").space
    index_documents(((str(n), text) for n, text in documents), space, folder / "x.firth", None, 0.85)
    docs = firth.open(folder / "x.firth")
    for text in (text.encode(errors="replace").decode() for text in texts):
        assert all(math.isfinite(hit.score) for hit in docs.search(text))
        assert all(group.terms[0] == (group.token, 1) for group in docs.expand(text))


@given(st.data())
def test_the_kernel_agrees_with_plain_numpy(data):
    random = np.random.default_rng(data.draw(st.integers(0, 1000)))
    strengths = random.integers(1, 256, (9, 20)) * (random.random((9, 20)) < 0.4)
    terms, rows = np.nonzero(strengths)
    keys, starts = np.arange(0, 18, 2, dtype=np.uint32), np.uint32(terms.searchsorted(np.arange(10)))
    index = keys, starts, np.uint32(rows << 8 | strengths[terms, rows])
    asked = random.integers(0, 20, 12)  # The index lacks the odd keys, and those past its last.
    strengths = np.where(np.isin(asked, keys)[:, None], strengths[asked // 2 % 9], 0) / 255
    signals, groups = np.repeat([0, 1, 2], [5, 5, 2]), np.array([0, 0, 0, 1, 2, 3, 3, 3, 4, 4, 0, 0])
    factors, shares = random.random(12), np.array([0, np.inf, 0, 0.6, np.inf])[groups]
    shares[signals == 2] = np.inf
    mix = random.random(5, np.float32)
    query = np.column_stack([signals, asked, factors, groups, shares])
    tally, _, rows, scores = matching.bm25(index, query, 20, 800 * 0.7**2, mix)

    held, values = strengths > 0, strengths / (strengths + 0.7 * (1 - strengths))
    weights = factors * np.log(21 / (held.sum(axis=1) + 0.5))
    words = sum((factors[:, None] * values)[:5][groups[:5] == group].max(axis=0) for group in range(3))
    expected = [words, *(np.average(values[signals == n], 0, weights[signals == n]) for n in (1, 2))]
    assert tally[:, :3] == pytest.approx(np.column_stack(expected), rel=1e-4)
    assert (
        rows.tolist() == np.flatnonzero(held[[0, 1, 2, 4]].any(axis=0) | (held[5:8].sum(axis=0) > 1)).tolist()
    )
    assert scores == pytest.approx((mix[:3] @ expected)[rows], rel=1e-4)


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


TYPED = {
    "Battery 9 V": ["9v"],
    "Battery 12 V": ["12v", "12V battery"],
    "Hard drive 1 TB": ["1tb"],
    "Hard drive 2TB": ["2 tb"],
    "ASP.NET Core": ["aspnet"],
    "Charger 24V": ["24 v", "24"],
    "Flour 500 g bag": [],
    "Flour 250 g bag": ["250g"],
    "Sony PS 4 console": [],
    "Sony PS 5 console": ["ps5"],
    "iPhone 7 case": [],
    "iPhone 8 case": ["iphone8 case"],
    "Inkjet printer QT-M4821DWX": ["m4821", "qtm4821dwx"],
    "Laser printer QL4820": ["QL-4820"],
    "Cola bottle 1.5 l": ["cola 1,5l"],
    "Cola bottle 5.1 l": ["cola 5.1l"],
    "Cola crate 15 l": ["cola 15l"],
    "Puzzle of 1,000 pieces": ["1000"],
    "C developer": [],
    "C# developer": ["c#"],
    "Senior C++ developer for our games team": ["c++", "c++ developer"],
    "How do I log out of all devices?": ["logout"],
    "How do I sign up?": ["signup"],
    "Trouble at checkout": ["check out"],
    "Plain t-shirt for men": ["tshirt", "men's shirt"],
    "def parse_config_file(path)": ["parseConfigFile", "parse config", "parseconfigfile"],
    "class XMLHttpRequest": ["xml http request", "xmlhttprequest", "xml_http_request"],
    "Joghurt von Müller": ["mueller", "muller"],
    "Gruesse aus Koeln": ["Köln", "Grüße"],
    "筆記型電腦": ["电脑", "笔记"],
    "りんごのジュース": ["リンゴ", "ｼﾞｭｰｽ"],
    "Зелёная ёлка": ["елка"],
    "Ɗan Hausa": ["dan"],
    "ज़मीन का काग़ज़": ["जमीन"],
    "हिंदी किताब": ["हिन्दी"],
}


@pytest.fixture(scope="module")
def typed(tmp_path_factory, builtin):
    return collection(tmp_path_factory.mktemp("typed") / "x.firth", builtin, zip(TYPED, TYPED, strict=True))


@pytest.mark.parametrize(("key", "text"), [(key, text) for key in TYPED for text in TYPED[key]])
def test_words_match_as_people_type_them(typed, key, text):
    assert ids(typed.search(text))[:1] == [key]


def test_a_title_with_every_word_beats_a_short_one_with_a_like_word(builtin, tmp_path):
    titles = ["Red woollen scarf with a long fringe, knitted by hand", "Blue scarf", "Silk tie", "Oak table"]
    shop = collection(tmp_path / "x.firth", builtin, zip(titles, titles, strict=True))
    assert ids(shop.search("red scarf", k=2)) == titles[:2]


def test_the_answer_names_the_words_that_matched(typed):
    assert set(typed.ask("search", "the batery logout mueller").terms) == {"battery", "log", "out", "müller"}
    assert [(read.word, read.based_on) for read in typed.ask("search", "aspnet").inputs] == [
        ("aspnet", ["asp net"])
    ]


FAQ = {
    "How do I reset my password?": "Open the settings, and we will send you a link by email.",
    "How do I get a refund?": "Write to us within thirty days of the purchase, and quote the order number.",
    "Where is my order?": "Follow the link in the email that we sent when it left our warehouse.",
    "How do I delete my account?": "Open the settings. We cannot bring it back, so export your data first.",
    "The app crashes on startup": "Install the newest version from the store, and then restart your phone.",
}


@pytest.mark.parametrize("answers", [False, True])
def test_a_reworded_question_finds_its_entry(builtin, tmp_path, answers):
    entries = [(question, f"{question} {answer * answers}") for question, answer in FAQ.items()]
    faq = collection(tmp_path / "x.firth", builtin, entries)
    assert ids(faq.search("I want my money reimbursed", k=1)) == ["How do I get a refund?"]
    assert ids(faq.search("can I close my profile", k=1)) == ["How do I delete my account?"]
    if not answers:
        assert ids(faq.search("I want my money back", k=1)) == ["How do I get a refund?"]


def test_a_hit_has_its_whole_text_or_the_part_that_matches(builtin, tmp_path):
    needle = "The AI tuned the harpsichord."
    texts = {
        "short": NEWS[0],
        "long": "\n".join([*NEWS[1:30], needle, *NEWS[30:40]]),
        "zh": "天气很好。" * 900,
    }
    texts["zh"] += "沙发在这里。" + texts["zh"]
    docs = collection(tmp_path / "x.firth", builtin, texts.items())
    assert 500 < len(NEWS[0]) < LONGEST_PASSAGE
    assert docs.search(NEWS[0], k=1)[0].text == NEWS[0].strip()
    for text, part in (
        ("harpsichords", needle),
        ("harpsicord", needle),
        ("ai", needle),
        ("沙发", "沙发在这里。"),
    ):
        (hit,) = docs.search(text, k=1)
        assert part in hit.text and hit.text in texts[hit.id] and len(hit.text) <= LONGEST_PASSAGE


@pytest.mark.parametrize(
    ("corpus", "expected"), [("Sugar taxes", 1), ("Sugar taxes, sugar taxes and more", 0.631)]
)
def test_a_query_that_finds_itself_is_dropped_but_a_reused_id_is_not(builtin, tmp_path, corpus, expected):
    (tmp_path / "qrels").mkdir()
    (tmp_path / "qrels" / "test.tsv").write_text("1\t2\t1\n")
    (tmp_path / "queries.csv").write_text("_id,text\n1,Sugar taxes\n")
    (tmp_path / "corpus.csv").write_text(
        f'_id,text\n1,"{corpus}"\n2,Some oppose the taxes on drinks\n3,Zoos\n'
    )
    (score,) = evaluate(builtin, tmp_path)
    assert [row["ndcg@10"] for row in score.scores.values()] == pytest.approx([expected] * 3, abs=1e-3)
