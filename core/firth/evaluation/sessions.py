"""How often a model of items has the next item of a held-out session among its ten."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain, islice
from pathlib import Path

from firth.errors import InputError, option
from firth.evaluation.scores import Comparison
from firth.evaluation.shapes import read_test_set
from firth.io.streams import label_of
from firth.items.companions import COMPANIONS, Companions
from firth.items.recommending import LATEST
from firth.items.sessions import is_log, read_sessions
from firth.model import Model
from firth.runtime.progress import Progress

K = 10
BASKET, ONE, NEIGHBORS = "recommend, whole basket", "recommend, last item", "neighbors, last item"
COOCCURRENCE, POPULARITY = "co-occurrence, last item", "popularity"


def holds_sessions(path: Path) -> bool:
    """For a model of items, which may also be scored on rated pairs or analogies of its ids."""
    if not path.is_file() or is_log(path):  # Looking into a pipe would use up its start.
        return True
    try:
        return read_test_set(path).kind == "misspellings"  # Ids have none, so these are sessions of two.
    except InputError:
        return True


def score_sessions(
    model: Model, path: Path, session: str | None = None, field: Sequence[str] | None = None
) -> Comparison:
    """Every step from one item to another is a question. A step that the model cannot answer is a miss.

    The co-occurrence baseline gives the last item's heaviest companions in the model's own training log.
    Both baselines fill up with the commonest items.
    """
    space, words = model.space, model.space.words
    sessions = [items for items in read_sessions([path], session, field) if len(set(items)) > 1]
    if not sessions:
        raise InputError(
            f"{label_of(path)} has no session of two different items, so there is nothing to predict. "
            f"For a table, name its columns with {option('session')} and {option('field')}."
        )
    commonest = [words[row] for row in space.frequency.most_frequent(K + 1).tolist()]

    @cache
    def after(item: str) -> dict[str, set[str]]:
        row = words.find(item)
        placed = row >= 0 and not space.vectors.is_zero(row)
        answers = {
            ONE: {hit.word for hit in model.recommend(item, K)},
            NEIGHBORS: {hit.word for hit in model.neighbors(item, K)} if placed else set(),
        }
        if COMPANIONS in space.file:
            heaviest = space.part(Companions).of([row])[0][:K].tolist() if row >= 0 else []
            answers[COOCCURRENCE] = _first(chain(map(words.__getitem__, heaviest), commonest), item)
        if space.frequency.known:
            answers[POPULARITY] = _first(commonest, item)
        return answers

    hits, total, covered = Counter[str](), 0, 0
    with Progress("Scoring sessions", len(sessions)) as progress:
        for items in sessions:
            for place in range(1, len(items)):
                if (last := items[place - 1]) != (due := items[place]):
                    basket = items[max(0, place - 10 * LATEST) : place]  # Time then follows the log's size.
                    answers = {BASKET: {hit.word for hit in model.recommend(basket, K)}, **after(last)}
                    hits.update({method: int(due in answer) for method, answer in answers.items()})
                    total, covered = total + 1, covered + (last in words and due in words)
            progress.advance()
    if not any(item in words for items in sessions for item in items):
        raise InputError(
            f"The model has none of the items in {label_of(path)}. Check that it is a log of the same ids; "
            f"for a table, name its columns with {option('session')} and {option('field')}."
        )
    scores = {method: {f"hit@{K}": count / total} for method, count in hits.items()}
    return Comparison(path.name, "sessions", total, covered, scores)


def _first(items: Iterable[str], given: str) -> set[str]:
    return set(islice((item for item in dict.fromkeys(items) if item != given), K))
