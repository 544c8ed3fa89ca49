"""A sentence model small enough to understand: a text's vector is the sum of its words', and synonyms share one."""

import re

import numpy as np
from xxhash import xxh32_intdigest

DIMENSIONS = 384
SYNONYMS = [
    "car automobile vehicle",
    "delete remove erase",
    "folder directory",
    "doctor physician",
    "buy purchase",
    "fix repair mend",
    "big large huge",
    "quick fast rapid",
    "dog hound puppy",
    "boat ship vessel",
]
CONCEPTS = {word: line for line in SYNONYMS for word in line.split()}


def word_vector(word, seed=0):
    """A word that has synonyms weighs as much as four others."""
    random = np.random.default_rng([xxh32_intdigest(CONCEPTS.get(word, word).encode()), seed])
    return random.standard_normal(DIMENSIONS, np.float32) * (4 if word in CONCEPTS else 1)


class TinyEmbedder:
    """`read` lists the texts that it was given. Another seed makes another model."""

    def __init__(self, languages=("en",), seed=0):
        self.stamp, self.languages, self.read, self._seed = f"tiny-{seed}", languages, [], seed

    def embed(self, texts):
        self.read += texts
        words = [re.findall(r"\w+", text.lower()) for text in texts]
        return np.array([sum((word_vector(w, self._seed) for w in each), np.zeros(DIMENSIONS)) for each in words])


def write_model(folder, languages=(), seed=0):
    """The like of it in ONNX, for `model` to name. It knows only the words of SYNONYMS. Gives the folder's name."""
    from onnx import TensorProto, helper, numpy_helper, save
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

    folder.mkdir(parents=True, exist_ok=True)
    words = ["[UNK]", *CONCEPTS]
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(words)}, unk_token="[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.Lowercase(), pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    table = np.array([word_vector(word, seed) * (word in CONCEPTS) for word in words])
    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", "input_ids"], ["last_hidden_state"])],
        "tiny",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, None])],
        [helper.make_tensor_value_info("last_hidden_state", TensorProto.FLOAT, [1, None, DIMENSIONS])],
        [numpy_helper.from_array(table, "table")],
    )
    save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), folder / "model.onnx")
    if languages:
        (folder / "README.md").write_text(f"---\nlanguage: [{', '.join(languages)}]\n---\n")
    return str(folder)
