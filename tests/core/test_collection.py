import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from gensim.test.utils import datapath
from sklearn.feature_extraction.text import CountVectorizer

import firth
from firth.build.contents import Contents
from firth.build.writing import WriteSettings, save
from firth.documents import collection
from firth.documents.duplicates import DUPLICATE_SCORE
from firth.documents.indexing import index_documents
from firth.formats import convert
from firth.model import BUILTIN
from firth.numerics.arrays import unit
from firth.runtime import budget

NEWS = Path(datapath("lee_background.cor")).read_text().splitlines()
TICKETS = ["please cancel order 88123", "please cancel order 99456", "?!", "zzqxjk vvbnmq"]


@pytest.fixture(scope="module")
def indexed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("collection")
    words = Path(shutil.copy(BUILTIN, folder))
    documents = [(f"d{n}", text) for n, text in enumerate(NEWS + TICKETS)]
    report = index_documents(documents, firth.open(words).space, folder / "docs.firth", None, DUPLICATE_SCORE)
    words.unlink()
    return firth.open(folder / "docs.firth"), report


def rewritten(model, path, change):
    save(path, change(Contents.of(model.space)), WriteSettings())
    return firth.open(path)


def rotated(contents):
    turn = np.linalg.qr(np.random.default_rng(0).standard_normal((contents.vectors.shape[1],) * 2))[0]
    sections = {
        name: replace(
            s, arrays=s.arrays | {k: (s.arrays[k] @ turn).astype(s.arrays[k].dtype) for k in s.spatial}
        )
        for name, s in contents.sections.items()
    }
    return replace(contents, vectors=contents.vectors[:] @ turn, sections=sections)


def test_a_collection_needs_no_other_file(indexed, builtin):
    docs, report = indexed
    docs.verify()
    assert (len(docs), report.left_out) == (len(NEWS) + 3, 1)
    assert docs.vector("d5") == pytest.approx(builtin.text_vector(NEWS[5]), abs=1e-3)
    assert docs.text_vector("a goverment") == pytest.approx(builtin.text_vector("a goverment"), abs=1e-6)
    assert docs.search(NEWS[5], k=1)[0].text == NEWS[5].strip()


def test_an_export_names_the_word_model_once(indexed, tmp_path, caplog):
    convert(indexed[0].space.file.path, tmp_path / "docs.vec")
    assert caplog.text.count("reader") == 1


def test_search_finds_terms_that_have_no_vector(indexed):
    docs, first = indexed[0], len(NEWS)
    assert docs.search("99456")[0].id == f"d{first + 1}"
    assert docs.search("order 88123")[0].id == f"d{first}"
    assert docs.search("vvbnmq")[0].id == f"d{first + 3}"
    assert "Palestinian" in NEWS[int(docs.search("palestinain")[0].id[1:])]


def test_near_duplicates_agree_with_comparing_all_pairs(indexed, builtin):
    holds = CountVectorizer(binary=True).fit_transform(NEWS)
    shared = (holds @ holds.T).toarray()
    jaccard = np.tril(shared / (shared.diagonal() + shared.diagonal()[:, None] - shared), -1)
    sure, possible = ({(f"d{a}", f"d{b}") for a, b in np.argwhere(jaccard >= least)} for least in (0.7, 0.4))
    found = indexed[1].duplicates
    assert len(sure) >= 8
    assert sure <= {(d.id, d.duplicate_of) for d in found} <= possible
    for d in found:
        score = builtin.text_similarity(NEWS[int(d.id[1:])], NEWS[int(d.duplicate_of[1:])])
        assert d.score == score >= DUPLICATE_SCORE


def test_a_sentence_with_a_small_edit_is_a_duplicate(builtin, tmp_path):
    texts = [
        "My new printer stopped working after the latest software update on Monday",
        "My new printer is excellent and the software works",
        "my new printer stopped working after the latest software update on Tuesday.",
        "Hi, my new pritner stopped working after the latest software update on Monday",
    ]
    report = index_documents(
        zip("abcd", texts, strict=True), builtin.space, tmp_path / "x.firth", None, DUPLICATE_SCORE
    )
    assert [(d.id, d.duplicate_of) for d in report.duplicates] == [("c", "a"), ("d", "a")]


@pytest.mark.parametrize(
    ("bodies", "signature", "typos"),
    [
        (
            ["My invoice is wrong.", "The app crashes.", "Where is the parcel?", "Cancel our subscription."],
            " Kind regards, Senior Buyer, Acme Industrial Supplies Ltd, 12 Harbour Road, Bristol. This"
            " email and any attachments are confidential and intended solely for the addressee.",
            "Cancle our subscripton.",
        ),
        (
            ["发票有误。", "应用崩溃了。", "包裹在哪里？", "请取消我们的订阅。"],
            "此致敬礼。本邮件及其附件含有保密信息，仅限于发送给收件人，如果您错收了本邮件请立即删除。",
            "请取消我们的订阅！",
        ),
    ],
)
def test_a_shared_signature_makes_no_duplicate_and_hides_none(builtin, tmp_path, bodies, signature, typos):
    texts = [body + signature for body in [*bodies, typos]]
    texts += ["Password reset email never arrives", "Pasword reset email never arives"]
    documents = zip("abcdefg", texts, strict=True)
    report = index_documents(documents, builtin.space, tmp_path / "x.firth", None, DUPLICATE_SCORE)
    assert [(d.id, d.duplicate_of) for d in report.duplicates] == [("e", "d"), ("g", "f")]


def test_many_copies_give_one_line_each(make_model, tmp_path):
    model = make_model(["the", "cat", "sat", "dog"])
    documents = [(str(n), "The cat sat." if n % 2 else "the dog") for n in range(200)]
    assert index_documents(documents, model.space, tmp_path / "docs.firth").near_duplicates is None
    report = index_documents(documents, model.space, tmp_path / "docs.firth", None, DUPLICATE_SCORE)
    assert [(d.id, d.duplicate_of) for d in report.duplicates] == [
        (str(n), str(n % 2)) for n in range(2, 200)
    ]


@pytest.mark.parametrize("texts", [[], ["?!"], ["ͺ"]])
def test_nothing_to_index(make_model, tmp_path, texts):
    with pytest.raises(firth.InputError, match="nothing to index"):
        index_documents(zip("a", texts, strict=False), make_model(["cat"]).space, tmp_path / "x.firth")
    assert not (tmp_path / "x.firth").exists()


def test_a_rotated_collection_finds_the_same_and_an_edited_one_says_so(indexed, tmp_path):
    before = indexed[0].search("interest rates fall")
    after = rewritten(indexed[0], tmp_path / "turned.firth", rotated).search("interest rates fall")
    assert [d.score for d in after] == pytest.approx([d.score for d in before], abs=1e-3)
    assert after[0].id == before[0].id
    edited = rewritten(indexed[0], tmp_path / "edited.firth", lambda c: replace(c, words=c.words[::-1]))
    with pytest.raises(firth.InputError, match="firth index again"):
        edited.search("cat")


def test_lsa_folds_a_text_in_with_its_own_weights(tmp_path):
    words, random = ["ship", "boat", "ocean", "tree", "wood", "leaf"], np.random.default_rng(0)
    counts, weights = random.integers(0, 4, (6, 9)) * (np.arange(9) != 8), random.uniform(1, 3, 6)
    u, s, vt = np.linalg.svd(counts * weights[:, None])
    u, s, vt = u[:, :4], s[:4], vt[:4]
    texts = [" ".join(np.repeat(words, column)) for column in counts.T]
    vectors = vt.T * s * counts.any(0)[:, None]
    sections = collection.lsa_sections(words, weights, s, list("abcdefghi"), texts, vectors)
    save(tmp_path / "lsa.firth", Contents(words, u * s, sections=sections), WriteSettings())
    model = firth.open(tmp_path / "lsa.firth")
    expected = np.sort(unit(vectors[:8]) @ unit(vectors[2]))[::-1]
    for variant in (model, rewritten(model, tmp_path / "turned.firth", rotated)):
        found = variant.search(f"{texts[2]} unheard")
        assert (found[0].id, found[0].text) == ("c", texts[2])
        assert [document.score for document in found] == pytest.approx(expected, abs=2e-3)
    answer = model.ask("search", texts[2], within=["a", "b", "ship"])
    assert ({hit.id for hit in answer.results}, answer.missing) == ({"a", "b"}, ["ship"])
    assert model.search("unheard") == []

    model.space.sets.mkdir()
    (model.space.sets / "shown.txt").write_text("\n".join(["a", *map(str, range(5000))]))
    first = model.ask("search", texts[2], within_set="shown")
    assert ([hit.id for hit in first.results], len(first.missing), first.missing_count) == (["a"], 10, 5000)
    allowed = budget.allowance.set(budget.MILLISECOND)  # It is too little to look the set up again.
    try:
        assert model.ask("search", texts[2], within_set="shown") == first
    finally:
        budget.allowance.reset(allowed)


def test_a_model_of_words_has_no_documents(builtin):
    with pytest.raises(firth.InputError, match="firth index"):
        builtin.search("cat")
