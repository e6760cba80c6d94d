from firth_cli.arguments import Json, Output
from firth_cli.commands.train import Corpus
from firth_cli.output import show
from firth_trainer.corpus.inputs import Paths
from firth_trainer.settings import ClusterSettings


def cluster(corpus: Corpus, *, output: Output, settings: ClusterSettings, as_json: Json = False) -> None:
    """Group words by what comes before and after them (Brown clusters).

    The output is the usual paths file: a line for each word, with its bit string and its count.
    """
    from firth_trainer.brown.paths import cluster

    show(cluster(Paths(corpus), output, **settings.model_dump(exclude_unset=True)), as_json)
