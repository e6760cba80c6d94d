"""Scores search against judged queries in BEIR's layout, beside plain BM25."""

import logging
import math
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from firth.documents import analysis
from firth.documents.collection import DOCUMENTS, Collection
from firth.documents.indexing import index_documents
from firth.documents.postings import LEVELS
from firth.documents.ranking import Hybrid
from firth.errors import InputError, quoted
from firth.evaluation.scores import Comparison
from firth.io.streams import label_of
from firth.io.tables import Column, at, number, read_columns, read_rows
from firth.model import Model
from firth.numerics.arrays import Floats, top_k
from firth.runtime.progress import Progress
from firth.space import Space

log = logging.getLogger(__name__)
DEPTH = 100
MEASURES = ("ndcg@10", "recall@10", "recall@100")
SPLITS = ("test", "dev", "train")
JUDGED = [Column([name]) for name in ("query-id", "corpus-id", "score")]
HEADING = re.compile(r"\b(score|rel|relevance|grade|label|rating)$", re.IGNORECASE)
Grades = Mapping[str, float]  # by document id


def beir_file(folder: Path, name: str) -> Path | None:
    """`corpus` or `queries`, in any format that firth reads."""
    return min(folder.glob(f"{name}.*"), key=lambda path: (".jsonl" not in path.name, path), default=None)


def is_beir(folder: Path) -> bool:
    return (folder / "qrels").is_dir() and beir_file(folder, "queries") is not None


def score_search(model: Model, folder: Path) -> Comparison:
    """A model of words is scored through a collection that is made of the folder's corpus."""
    queries, judged = _read(folder)
    with _collection(model.space, folder) as space:
        collection = space.part(Collection)
        searched = model if DOCUMENTS in model.space.file else Model(space)
        _check_ids(collection, judged, folder)

        def best(scores: Floats, k: int) -> list[str]:
            return [space.words[row] for row in top_k(scores, k).tolist() if scores[row] > 0]

        def expanded(text: str) -> Floats:
            total = np.zeros(len(space.words), np.float32)
            for group in Model(space).expand(text):
                total += np.max([weight * bm25(collection, term) for term, weight in group.terms], axis=0)
            return total

        methods: dict[str, Callable[[str, int], list[str]]] = {
            "firth": lambda text, k: [hit.id for hit in searched.search(text, k)],
            "bm25": lambda text, k: best(bm25(collection, text), k),
            "bm25 with expand": lambda text, k: best(expanded(text), k),
        }
        sums, answered = {name: np.zeros(len(MEASURES)) for name in methods}, 0
        with Progress("Searching", len(judged), "queries") as progress:
            for key, grades in judged.items():
                own = [key] if key not in grades and _holds_query(collection, key, queries[key]) else []
                rankings = {
                    name: [hit for hit in method(queries[key], DEPTH + len(own)) if hit not in own][:DEPTH]
                    for name, method in methods.items()
                }
                answered += bool(rankings["firth"])
                for name, ids in rankings.items():
                    sums[name] += ndcg(ids, grades), recall(ids[:10], grades), recall(ids, grades)
                progress.advance()
    means = {name: dict(zip(MEASURES, (sums[name] / len(judged)).tolist(), strict=True)) for name in sums}
    return Comparison(folder.resolve().name, "search", len(judged), answered, means)


def bm25(collection: Collection, text: str) -> Floats:
    """Each document's plain BM25 over stems, which is the baseline that search must beat."""
    scorer = collection.scorer
    assert isinstance(scorer, Hybrid)
    stems = map(scorer.reader.vocabulary.stem, analysis.words(" ".join(text.split())))
    scores = np.zeros(len(collection.ids), np.float32)
    for stem in stems:
        entries = scorer.postings.entries(stem)
        scores[entries >> 8] += scorer.postings.idf(stem) * (entries & LEVELS) / LEVELS
    return scores


def _holds_query(collection: Collection, key: str, query: str) -> bool:
    """Some sets keep their queries among the documents, and BEIR drops such a hit. Others only reuse ids."""
    if (row := collection.ids.find(key)) < 0:
        return False
    text, query = (" ".join(text.removesuffix("…").split()) for text in (collection.texts[row], query))
    return text.endswith(query) or text[-200:] in query  # A title may come first, and old files cut texts.


def ndcg(ids: Sequence[str], grades: Grades) -> float:
    """At ten, with each grade as its own gain, as in trec_eval."""

    def gain(ranked: Sequence[float]) -> float:
        return sum(max(0, grade) / math.log2(rank) for rank, grade in enumerate(ranked[:10], 2))

    return gain([grades.get(key, 0) for key in ids]) / (gain(sorted(grades.values(), reverse=True)) or 1)


def recall(ids: Sequence[str], grades: Grades) -> float:
    relevant = {key for key, grade in grades.items() if grade > 0}
    return len(relevant.intersection(ids)) / max(1, len(relevant))


def _read(folder: Path) -> tuple[dict[str, str], dict[str, dict[str, float]]]:
    """The texts of the queries, and the grades of the documents that were judged for each."""
    asked = beir_file(folder, "queries")
    qrels = next(filter(None, (beir_file(folder / "qrels", split) for split in SPLITS)), None)
    if asked is None or qrels is None:
        raise InputError(
            f"{label_of(folder)} has no {'qrels/test.tsv' if asked else 'queries.jsonl'}. Name a folder in "
            "BEIR's layout, with corpus.jsonl, queries.jsonl and qrels/test.tsv."
        )
    queries: dict[str, str] = {}
    for line, (key, text) in read_columns(asked, Column(["_id"]), Column(["text"])):
        if queries.setdefault(key, text) != text:
            raise at(asked, line, f"the id {quoted(key)} is taken. Give each query its own.")
    judged: dict[str, dict[str, float]] = {}
    # A first row with a bad grade must be refused, not passed over as a heading.
    rows = read_rows(qrels, lambda row: len(row) > 1 and not HEADING.search(" ".join(row)), *JUDGED)
    for line, cells in rows:
        if len(cells) not in (3, 4) or (grade := number(cells[-1])) is None:
            raise at(qrels, line, "a judgement is a query's id, a document's id and a number. Fix the row.")
        if cells[0] not in queries:
            raise at(qrels, line, f"{asked.name} has no query {quoted(cells[0])}. Add it, or drop the row.")
        judged.setdefault(cells[0], {})[cells[-2]] = grade
    if not judged:
        raise InputError(f"{label_of(qrels)} holds no judgements. Add some.")
    return queries, judged


def _check_ids(collection: Collection, judged: Mapping[str, Grades], folder: Path) -> None:
    relevant = {key for grades in judged.values() for key, grade in grades.items() if grade > 0}
    lacking = sorted(key for key in relevant if key not in collection.ids)
    if lacking and len(lacking) == len(relevant):
        raise InputError(
            f"The collection has none of the documents that {label_of(folder)} judges, such as "
            f"{quoted(lacking[0])}. Index that folder's corpus, with its ids."
        )
    if lacking:
        log.warning(
            "Relevant documents that the collection lacks: %d, such as %s.", len(lacking), quoted(lacking[0])
        )


@contextmanager
def _collection(space: Space, folder: Path) -> Iterator[Space]:
    if space.items and DOCUMENTS in space.file:
        yield space
        return
    if (corpus := beir_file(folder, "corpus")) is None:
        raise InputError(
            f"{label_of(folder)} has no corpus.jsonl. Add it, or name a collection from firth index."
        )
    rows = read_columns(corpus, Column(["_id"]), Column(["text"]), Column(["title"], required=False))
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "corpus.firth")
        index_documents(((key, f"{title}\n{text}") for _, (key, text, title) in rows), space, path)
        yield Space(path)
