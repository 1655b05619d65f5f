"""Real text and its embeddings. The text is the docstrings of the libraries that are installed."""

import ast
import re
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import scipy
import sklearn

from eckart.arrays import Array

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
CACHE = Path(__file__).with_name("__pycache__")


def docstrings() -> set[str]:
    found = set()
    for library in np, scipy, sklearn:
        for path in Path(library.__file__).parent.rglob("*.py"):
            if "tests" not in path.parts:
                for node in ast.walk(ast.parse(path.read_bytes())):
                    if isinstance(node, ast.FunctionDef | ast.ClassDef):
                        found.add(ast.get_docstring(node) or "")
    return found


@cache
def paragraphs() -> list[str]:
    found = {part for text in docstrings() for part in re.split(r"\n\s*\n", text)}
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
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(MODEL, device="cpu").encode(texts)
