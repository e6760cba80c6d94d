"""`firth distill` beside model2vec's distillation, on a domain's texts, and with a multilingual teacher.

The teachers take about ten minutes of one core. What they say is kept in the work folder.
"""

import re
from pathlib import Path

import numpy as np
import wordfreq

import firth
import firth_trainer
from builtin import intent_accuracy, labelled, pair_correlation, sts_correlation
from firth_trainer.distillation.cache import teacher_vectors
from firth_trainer.distillation.teacher import Transformer
from harness import WORK, record
from inputs import made

TEACHER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
TRANSLATIONS = """dog:hund cat:katze house:haus water:wasser book:buch money:geld tree:baum school:schule
night:nacht city:stadt doctor:arzt window:fenster food:essen war:krieg church:kirche red:rot
door:tür king:könig sun:sonne friend:freund"""


class Remembering(Transformer):
    def __init__(self, name):
        super().__init__(name)
        self._plain = type("Plain", (), {"embed": super().embed})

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


def compare():
    from model2vec import StaticModel

    folder = model2vec_folder()
    models = {"model2vec.distill": (StaticModel.from_pretrained(folder), folder / "model.safetensors")}
    for name, path in {
        "firth, no corpus": distilled("plain", None),
        "firth, WordNet's example sentences": distilled("general", wordnet_examples()),
        "firth, banking77's training texts": distilled("banking", labelled("train")[0]),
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
        }
        for name, (model, path) in models.items()
    ]
    method = (
        "all-MiniLM-L6-v2 distilled to 256 dimensions: firth at int8 with no index, model2vec with its "
        "defaults. Each score is of the cosine of `encode`, over all pairs. banking77 is how often a test "
        "text's nearest training text has its intent; no label is used in distilling."
    )
    record("distilling", "Distilling", method, rows)


def translate():
    english, german = (wordfreq.top_n_list(language, 3000) for language in ("en", "de"))
    words = made("english-german.txt", lambda path: path.write_text("\n".join(english + german), "utf-8"))
    model = firth.open(distilled("multilingual", None, MULTILINGUAL, words=words))
    pairs = [pair.split(":") for pair in TRANSLATIONS.split()]
    found = [[other for other, _ in model.neighbors(word, k=5)] for word, _ in pairs]
    first = np.mean([meant in near for (_, meant), near in zip(pairs, found, strict=True)])
    rows = [{"Nearest to dog": ", ".join(found[0]), "Translation among the first five": f"{first:.0%}"}]
    method = (
        "paraphrase-multilingual-MiniLM-L12-v2, distilled on the 3,000 commonest words of English and of "
        f"German, and asked for the neighbours of {len(pairs)} English words (model-labelled translations)."
    )
    record("distilling-multilingual", "Distilling a multilingual teacher", method, rows)


if __name__ == "__main__":
    compare()
    translate()
