"""Real text and its embeddings. The text is the docstrings of the libraries that are installed."""

import ast
import re
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import scipy
import sklearn

from eckart.numerics.arrays import Array, slices

MODEL = "Xenova/all-MiniLM-L6-v2"
CACHE = Path(__file__).with_name("__pycache__")


@cache
def paragraphs() -> list[str]:
    found = set()
    for library in np, scipy, sklearn:
        for path in Path(library.__file__).parent.rglob("*.py"):
            if "tests" not in path.parts:
                for node in ast.walk(ast.parse(path.read_bytes())):
                    if isinstance(node, ast.FunctionDef | ast.ClassDef):
                        found.update(re.split(r"\n\s*\n", ast.get_docstring(node) or ""))
    return sorted(" ".join(text.split()) for text in found if len(text.split()) >= 8)


def tf_idf() -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer

    return TfidfVectorizer(ngram_range=(1, 2), min_df=3).fit_transform(paragraphs())


def sentence_embeddings(count: int) -> Array:
    """The model is downloaded from huggingface.co, and its output is kept for later runs."""
    kept = CACHE / f"embeddings-{count}.npy"
    if not kept.exists():
        CACHE.mkdir(exist_ok=True)
        np.save(kept, _embedded(sorted(paragraphs(), key=len)[:count]))
    return np.load(kept)


def _embedded(texts: list[str]) -> Array:
    from huggingface_hub import hf_hub_download
    from onnxruntime import InferenceSession
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.enable_padding()
    tokenizer.enable_truncation(32)
    network = InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
    pooled = []
    for batch in slices(0, len(texts), 64):
        encodings = tokenizer.encode_batch(texts[batch])
        ids = np.array([encoding.ids for encoding in encodings])
        mask = np.array([encoding.attention_mask for encoding in encodings])
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
        pooled.append((network.run(None, inputs)[0] * mask[..., None]).sum(axis=1))
    embeddings = np.vstack(pooled)
    return (embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)).astype(np.float32)
