import hashlib
import json
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from gensim.test.utils import datapath
from safetensors.numpy import save_file
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, trainers

import firth
from firth.formats import convert
from firth.formats.static_words import whole_words
from firth.numerics.arrays import unit

NEWS = Path(datapath("lee_background.cor")).read_text().splitlines()
ODD = [
    "Two  spaces\nand a line\t",
    " [CLS] a <s> b [PAD]",
    "👍 naïve 東京 Café",
    "INV-88123, didn't!",
    "in New York",
]
TEXTS = [*NEWS[0].split(". "), *NEWS[:5], " ".join(NEWS[:9]), "a " * 700 + "fire", *ODD]
SPECIAL = ["[UNK]", "[PAD]", "[CLS]"]
STATIC = [{"path": "", "type": "sentence_transformers.models.StaticEmbedding"}]


def trained(kind):
    options = {"vocab_size": 1500, "special_tokens": SPECIAL, "show_progress": False}
    if kind == "wordpiece":
        tokenizer, trainer = (
            Tokenizer(models.WordPiece(unk_token="[UNK]")),
            trainers.WordPieceTrainer(**options),
        )
        tokenizer.normalizer, tokenizer.pre_tokenizer = (
            normalizers.BertNormalizer(),
            pre_tokenizers.BertPreTokenizer(),
        )
    else:
        tokenizer, trainer = Tokenizer(models.BPE(unk_token="[UNK]")), trainers.BpeTrainer(**options)
        tokenizer.pre_tokenizer, tokenizer.decoder = {
            "metaspace": (pre_tokenizers.Metaspace(), decoders.Metaspace()),
            "bytes": (pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()),
        }[kind]
    tokenizer.train_from_iterator(NEWS[:60], trainer)
    return tokenizer


def saved(folder, tokenizer, tensors, **files):
    folder.mkdir(parents=True, exist_ok=True)
    tokenizer.save(str(folder / "tokenizer.json"))
    save_file(tensors, folder / "model.safetensors")
    for name, value in files.items():
        (folder / f"{name}.json").write_text(json.dumps(value))
    return folder


def converted(folder):
    convert(folder, folder.with_suffix(".firth"), index="none")
    return firth.open(folder.with_suffix(".firth"))


def random_rows(count):
    return np.random.default_rng(0).standard_normal((count, 32), np.float32)


def least_cosine(model, expected, texts=TEXTS):
    return np.vecdot(model.encode(texts), unit(np.asarray(expected, np.float32))).min()


@pytest.fixture
def folder(tmp_path):
    return saved(tmp_path / "static", trained("wordpiece"), {"embeddings": random_rows(1500)}, config={})


@pytest.mark.parametrize("kind", ["wordpiece", "metaspace", "bytes"])
def test_a_text_is_the_mean_of_its_pieces(tmp_path, kind):
    tokenizer, rows = trained(kind), random_rows(1500)
    model = converted(saved(tmp_path / "static", tokenizer, {"embedding.weight": rows}, modules=STATIC))
    assert least_cosine(model, [rows[tokenizer.encode(text).ids].mean(axis=0) for text in TEXTS]) > 0.99999
    assert {"the", "people"} <= set(model)
    assert all(word[0] not in "#[▁Ġ" and any(map(str.isalnum, word)) for word in model)
    assert not model.encode("").any()


def test_model2vec_weighs_maps_and_cuts_and_skips_the_unknown_piece(tmp_path):
    tokenizer, chance = trained("wordpiece"), np.random.default_rng(0)
    table, mapping, weights = (
        chance.integers(-127, 127, (40, 32), np.int8),
        chance.integers(40, size=1500),
        chance.random(1500),
    )
    tensors = {"embeddings": table, "mapping": mapping, "weights": weights}
    model = converted(saved(tmp_path / "static", tokenizer, tensors, config={"max_length": 6}))
    ids = tokenizer.encode("a b c d e").ids
    assert least_cosine(model, [weights[ids] @ table[mapping[ids]]], ["a b 👍 c d e f"]) > 0.99999
    assert model.ask("encode", ["a 👍"]).coverage == [0.5]


def test_whole_words_are_kept_in_every_script():
    pieces = ["<unk>", "▁", "▁und", "▁été", "▁дом", "▁中国", "東京", "水", "น้ำ", "ing", "ом", "▁!"]
    english = ["▁the", "▁house", "▁under", "▁water", "▁dog", "▁cat", "▁and", "▁of", "▁to", "▁in", "▁is"]
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces + english], 0))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    assert list(whole_words(tokenizer)) == [piece.lstrip("▁") for piece in pieces[2:9] + english]


@pytest.mark.parametrize("in_bytes", [False, True])
def test_whole_words_of_byte_level_and_end_marked_pieces(in_bytes):
    ending = {} if in_bytes else {"end_of_word_suffix": "</w>"}
    tokenizer = Tokenizer(models.BPE(**ending))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(False) if in_bytes else pre_tokenizers.Whitespace()
    tokenizer.train_from_iterator(
        ["東京, Haus дом été"] * 9, trainers.BpeTrainer(show_progress=False, **ending)
    )
    assert {"東京", "Haus", "дом", "été"} <= set(whole_words(tokenizer))


@pytest.mark.system
def test_whole_words_of_xlm_roberta():
    from huggingface_hub import hf_hub_download

    words = whole_words(Tokenizer.from_file(hf_hub_download("FacebookAI/xlm-roberta-base", "tokenizer.json")))
    expected = "house und été вода σπίτι بيت पानी 中国 水 東京 ありがとう 한국 บ้าน"
    assert set(expected.split()) <= set(words)


def test_noise_is_refused_and_has_no_confidence(folder):
    model = converted(folder)
    assert model.resolve("the people").confidence == 1
    for word in ("qzxvkjwq", "SKU-99812"):
        assert model.resolve(word, unknown="guess").confidence < 0.1
        with pytest.raises(firth.UnknownWordError):
            model.resolve(word)


def test_a_word_of_several_pieces_is_answered_from_them(folder):
    model, ids = (
        converted(folder),
        Tokenizer.from_file(str(folder / "tokenizer.json")).encode("firetruck").ids,
    )
    assert len(ids) > 1
    assert unit(model["firetruck"]) @ unit(random_rows(1500)[ids].sum(axis=0)) > 0.9999


def test_a_copy_of_the_file_reads_texts_alike(folder, tmp_path):
    convert(folder / "model.safetensors", tmp_path / "one.firth", index="none", limit=50)
    convert(tmp_path / "one.firth", tmp_path / "two.firth")
    assert np.array_equal(firth.open(tmp_path / "two.firth").encode(TEXTS), converted(folder).encode(TEXTS))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("config.json", '{"model_type": "bert"}', "is a transformer.*firth distill"),
        ("modules.json", '[{"type": "sentence_transformers.models.Transformer"}]', "is a transformer"),
        ("modules.json", json.dumps([*STATIC, {"type": "x.Dense"}]), "further layers"),
        ("modules.json", json.dumps([STATIC[0] | {"path": "../other"}]), "damaged modules.json"),
        ("config.json", '{"max_length": "many"}', "damaged config.json"),
        ("config.json", "[", "damaged config.json"),
        ("tokenizer.json", "{}", "damaged tokenizer.json"),
        ("tokenizer.json", None, "has no tokenizer.json"),
        ("model.safetensors", "version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        ("model.safetensors", {"embeddings": random_rows(9)}, "does not have a row for each"),
        ("model.safetensors", {"embeddings": random_rows(1500) * np.inf}, "NaN or infinity"),
        ("model.safetensors", {"pooler.weight": random_rows(9)}, "no table named"),
    ],
)
def test_what_is_no_static_model_is_refused(folder, name, content, message):
    (folder / name).unlink(missing_ok=True)
    if isinstance(content, dict):
        save_file(content, folder / name)
    elif content:
        (folder / name).write_text(content)
    with pytest.raises(firth.InputError, match=message):
        converted(folder)
    assert not folder.with_suffix(".firth").exists()


@pytest.fixture
def hub(folder):
    """Serves the folder as owner/static, in the Hub's own protocol."""

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            _, _, name, *_, file = self.path.split("/")
            status, code = {"gated": (403, "GatedRepo"), "absent": (404, "RepoNotFound")}.get(name, (200, ""))
            if status == 200 and not (folder / file).is_file():
                status, code = 404, "EntryNotFound"
            body = b"" if code else (folder / file).read_bytes()
            self.send_response(status)
            headers = {
                "X-Error-Code": code,
                "ETag": hashlib.sha256(body).hexdigest(),
                "X-Repo-Commit": "0" * 40,
                "Content-Length": len(body),
            }
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        do_HEAD = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(
    ("name", "offline", "message"),
    [
        ("static", "0", None),
        ("gated", "0", "is gated"),
        ("absent", "0", "not on the Hub"),
        ("static", "1", "be reached"),
    ],
)
def test_a_model_on_the_hub(hub, folder, tmp_path, name, offline, message):
    settings = {key: value for key, value in os.environ.items() if not key.startswith("HF_")}
    settings |= {"HF_ENDPOINT": hub, "HF_HOME": str(tmp_path / "hf"), "HF_HUB_OFFLINE": offline}
    settings |= {"HF_HUB_DISABLE_TELEMETRY": "1", "NO_PROXY": "127.0.0.1"}
    command = [
        sys.executable,
        "-m",
        "firth_cli",
        "convert",
        f"hf://owner/{name}",
        "hub.firth",
        "--index",
        "none",
    ]
    done = subprocess.run(command, cwd=tmp_path, env=settings, capture_output=True, text=True)
    if message:
        (line,) = done.stderr.splitlines()
        assert done.returncode
        assert f"hf://owner/{name}" in line
        assert message in line
    else:
        assert not done.returncode, done.stderr
        assert np.array_equal(
            firth.open(tmp_path / "hub.firth").encode(TEXTS), converted(folder).encode(TEXTS)
        )


@pytest.fixture(scope="module")
def wordllama():
    import wordllama
    from model2vec import StaticModel
    from safetensors.numpy import load_file

    package = Path(wordllama.__file__).parent
    rows = load_file(next(package.rglob("*.safetensors")))["embedding.weight"]
    return StaticModel(rows, Tokenizer.from_file(str(next(package.rglob("*tokenizer_config.json")))))


@pytest.mark.system
@pytest.mark.parametrize("precision", ["float16", "int8"])
def test_wordllama_as_model2vec_saves_it(wordllama, tmp_path, precision):
    from model2vec.model import quantize_model

    theirs = quantize_model(wordllama, quantize_to=precision)
    theirs.save_pretrained(tmp_path / "static")
    model = converted(tmp_path / "static")
    assert least_cosine(model, theirs.encode(TEXTS)) > 0.9999
    assert "government" in model
    assert not {"gover", "ke", "<s>", "<0x41>"} & set(model)


@pytest.mark.system
@pytest.mark.parametrize(
    ("vocabulary", "clusters"), [(None, None), (["bushfire", "new york"], None), (None, 50)]
)
def test_a_distillation_as_both_makers_save_it(tmp_path, vocabulary, clusters):
    import torch
    from model2vec.distill import distill_from_model
    from model2vec.model import quantize_model
    from sentence_transformers import SentenceTransformer
    from transformers import BertConfig, BertModel, PreTrainedTokenizerFast

    torch.manual_seed(0)
    teacher = BertModel(
        BertConfig(vocab_size=1500, hidden_size=48, num_hidden_layers=1, intermediate_size=48)
    )
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=trained("wordpiece"), unk_token="[UNK]", pad_token="[PAD]"
    )
    theirs = distill_from_model(teacher, tokenizer, device="cpu", pca_dims=32, vocabulary=vocabulary)
    theirs = quantize_model(theirs, vocabulary_quantization=clusters)
    theirs.save_pretrained(tmp_path / "static")
    assert least_cosine(converted(tmp_path / "static"), theirs.encode(TEXTS)) > 0.9999
    other = SentenceTransformer(str(tmp_path / "static"), device="cpu")
    other.save(str(tmp_path / "other"), create_model_card=False)
    assert least_cosine(converted(tmp_path / "other"), other.encode(TEXTS)) > 0.9999


def test_a_downloaded_model_converts_offline(folder, tmp_path):
    cache = tmp_path / "hf/hub/models--owner--static"
    shutil.copytree(folder, cache / "snapshots" / ("0" * 40))
    (cache / "refs").mkdir()
    (cache / "refs/main").write_text("0" * 40)
    settings = {key: value for key, value in os.environ.items() if not key.startswith("HF_")}
    settings |= {"HF_HOME": str(tmp_path / "hf"), "HF_HUB_OFFLINE": "1"}
    command = [sys.executable, "-m", "firth_cli", "convert", "hf://owner/static", tmp_path / "m.firth"]
    subprocess.run(command, env=settings, check=True)
    assert len(firth.open(tmp_path / "m.firth")) > 1
