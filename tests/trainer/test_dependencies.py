import pytest

from firth import InputError
from firth_trainer.corpus.loading import Needs, read_corpus
from firth_trainer.corpus.settings import CorpusSettings


def conllu(*sentences):
    def row(number, word, head, relation):
        return f"{number}\t{word}\t_\t_\t_\t_\t{head}\t{relation}\t_\t_\n"

    return "\n".join("".join(row(n, *w.split()) for n, w in enumerate(s.split(", "), 1)) for s in sentences)


def test_the_worked_sentence_of_levy_and_goldberg(tmp_path):
    tree = "Australian 2 amod, scientist 3 nsubj, discovers 0 root, star 3 obj, with 6 case, telescope 3 obl"
    multiword = "# text = ...\n1-2\tboth\t_\t_\t_\t_\t_\t_\t_\t_\n"
    (tmp_path / "a.conllu").write_text(multiword + conllu(f"{tree}, . 3 punct"))
    corpus = read_corpus(tmp_path / "a.conllu", CorpusSettings(), Needs(arcs=True))
    pairs = corpus.ids.read(0, len(corpus.ids)).reshape(-1, 2)
    assert sorted((corpus.vocabulary.words[w], corpus.contexts.words[c]) for w, c in pairs) == [
        ("australian", "scientist/amod⁻¹"),
        ("discovers", "scientist/nsubj"),
        ("discovers", "star/obj"),
        ("discovers", "telescope/obl:with"),
        ("scientist", "australian/amod"),
        ("scientist", "discovers/nsubj⁻¹"),
        ("star", "discovers/obj⁻¹"),
        ("telescope", "discovers/obl:with⁻¹"),
    ]
    assert "with" not in corpus.vocabulary.words


def test_a_treebanks_folder_is_read_without_its_other_files(tmp_path):
    for name in ("train.conllu", "dev.txt"):
        (tmp_path / name).write_text("# sent_id = 1\n" + conllu("cats 2 nsubj, purr 0 root"))
    for name in ("README.md", "LICENSE.txt", "stats.xml", "train.txt"):
        (tmp_path / name).write_text("# Summary\n\nCats purr.\n")
    assert read_corpus(tmp_path, CorpusSettings(), Needs(arcs=True)).summary["tokens"] == 4


def test_neighbours_share_a_role_not_a_sentence(learn, tmp_path, purity):
    trees = [f"s{n % 7} 2 nsubj, v{n % 9} 0 root, o{n % 8} 2 obj" for n in range(504)]
    (tmp_path / "a.conllu").write_text(conllu(*trees))
    assert purity(learn(tmp_path / "a.conllu", context="dependency", dim=16, epochs=20)) == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Plain text.\n", "line 1: this is not CoNLL-U"),
        (conllu("a 5 obj"), "HEAD"),
        (conllu("a _ _"), "HEAD"),
    ],
)
def test_what_is_no_tree_is_refused(learn, tmp_path, text, message):
    (tmp_path / "a.conllu").write_text(text)
    with pytest.raises(InputError, match=message):
        learn(tmp_path / "a.conllu", context="dependency")
