"""`firth distill` beside model2vec's distillation, with no corpus, a general one, and a domain's own.

The teachers take most of the time, so their vectors and the models are kept in the work folder.
"""

import re
from pathlib import Path
from types import SimpleNamespace

import firth
import firth_trainer
from builtin import cosine_ndcg, intent_accuracy, labelled, pair_correlation, sts_correlation
from firth.space import BUILTIN
from firth_trainer.distillation.teacher import Transformer, teacher_vectors
from harness import DATA, WORK, record
from inputs import made
from search import read

TEACHER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


class Remembering(Transformer):
    """The models share their teacher's answers."""

    def __init__(self, name):
        super().__init__(name)
        self._plain = SimpleNamespace(embed=super().embed)

    def embed(self, texts):
        return teacher_vectors(self._plain, texts, WORK / f"{Path(self.name).name}.checkpoint")


def wordnet_examples():
    glosses = "".join(path.read_text() for path in sorted(Path("/usr/share/wordnet").glob("data.*")))
    found = (example.strip() for example in re.findall(r'"([^"\n]+)"', glosses))
    return [example for example in dict.fromkeys(found) if 3 <= len(example.split()) <= 14]


def distilled(name, corpus, teacher=TEACHER, **options):
    def make(path):
        firth_trainer.distill(Remembering(teacher), corpus, path, precision="int8", index="none", **options)

    return made(f"distilled-{name}.firth", make)


def model2vec_folder():
    from model2vec.distill import distill

    return made("model2vec-distilled", lambda path: distill(TEACHER, pca_dims=256).save_pretrained(path))


def main():
    from model2vec import StaticModel

    folder, banking = model2vec_folder(), labelled("train")[0]
    english, german, faq = (read(DATA / "tasks/search" / n) for n in ("xquad-en", "xquad-de", "covid-faq"))
    paragraphs = [*english[0].values(), *german[0].values()]
    models = {"model2vec.distill": (StaticModel.from_pretrained(folder), folder / "model.safetensors")}
    for name, path in {
        "firth, no corpus": distilled("plain", None),
        "firth, WordNet's example sentences": distilled("general", wordnet_examples()),
        "firth, banking77's training texts": distilled("banking", banking),
        "The built-in model": BUILTIN,
        "The same, adapted to banking77": distilled(firth.open().version, banking, init=BUILTIN),
        "firth, a multilingual teacher": distilled("multilingual", paragraphs, MULTILINGUAL),
    }.items():
        models[name] = firth.open(path), path
    rows = [
        {
            "Model": name,
            "MB": f"{path.stat().st_size / 1e6:.1f}",
            "STS train": f"{sts_correlation(model.encode):.3f}",
            "MEN": f"{pair_correlation(model.encode, 'men-3000.txt'):.3f}",
            "SimLex": f"{pair_correlation(model.encode, 'simlex-999.txt'):.3f}",
            "banking77": f"{intent_accuracy(model.encode):.3f}",
            "covid-faq": f"{cosine_ndcg(model.encode, *faq):.3f}",
            "German to English": f"{cosine_ndcg(model.encode, english[0], *german[1:]):.3f}",
        }
        for name, (model, path) in models.items()
    ]
    method = (
        "all-MiniLM-L6-v2 distilled to 256 dimensions: firth at int8 with no index, model2vec with its "
        "defaults. The multilingual teacher is paraphrase-multilingual-MiniLM-L12-v2, with XQuAD's English "
        "and German paragraphs as the corpus. Each score is of the cosine of `encode`. banking77 is how "
        "often a test text's nearest training text has its intent; no label is used in distilling. The last "
        "two are nDCG@10; in the last, XQuAD's German questions look for their English paragraphs."
    )
    record("distilling", "Distilling", method, rows)


if __name__ == "__main__":
    main()
