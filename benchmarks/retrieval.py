"""What centring, whitening and k do to retrieval: `python -m benchmarks.retrieval`.

Each query is the first paragraph of a docstring of NumPy, SciPy or scikit-learn, and the one
document that is relevant to it is the rest of that docstring.
It needs onnxruntime, huggingface_hub, and tokenizers 1.0 or later.
"""

import re
from collections import Counter

import numpy as np

import eckart
from benchmarks.corpus import CACHE, docstrings
from eckart.arrays import Array, slices

MODEL = "Xenova/all-MiniLM-L6-v2"
PAIRS, TOKENS, TOP = 2500, 96, 10
COUNTS = (256, 128, 64, 32, 16)
SETTINGS = {
    "not centred": {"center": False},
    "centred": {},
    "centred and whitened": {"whiten": True},
}


def pairs() -> list[tuple[str, str]]:
    """Summaries and bodies. One that occurs twice would have no single right answer."""
    split = (re.split(r"\n\s*\n", text, maxsplit=1) for text in sorted(docstrings()))
    found = [(parts[0].split(), parts[1].split()) for parts in split if len(parts) == 2]
    texts = [
        (" ".join(summary), " ".join([word for word in body if word.strip("-=")][:TOKENS]))
        for summary, body in found
        if 5 <= len(summary) <= 40 and len(body) >= 30
    ]
    seen = Counter(text for pair in texts for text in pair)
    texts = [pair for pair in texts if seen[pair[0]] == seen[pair[1]] == 1]
    return [texts[i] for i in np.random.default_rng(0).permutation(len(texts))[:PAIRS]]


def embedded(texts: list[str]) -> Array:
    """The mean of the tokens' vectors, at length 1, as the model was trained to be used."""
    from huggingface_hub import hf_hub_download
    from onnxruntime import InferenceSession
    from tokenizers import Padding, Tokenizer, Truncation

    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.truncation, tokenizer.padding = Truncation(max_length=TOKENS), Padding()
    compiled = tokenizer.compile()
    network = InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
    sums = []
    for batch in slices(0, len(texts), 16):
        encoded = compiled.encode_batch(texts[batch])
        ids = np.array([each.ids for each in encoded])
        mask = np.array([each.attention_mask for each in encoded])
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        sums.append(np.einsum("ntd,nt->nd", network.run(None, inputs)[0], mask))
    return unit(np.concatenate(sums)).astype(np.float32)


def unit(rows: Array) -> Array:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def reciprocal_ranks(similarity: Array) -> Array:
    """For each query, 1 over the rank of its document, or 0 if that is not among the first ten."""
    ranks = (similarity >= similarity.diagonal()[:, None]).sum(axis=1)
    return np.where(ranks <= TOP, 1 / ranks, 0)


def cosine(queries: Array, documents: Array) -> Array:
    return reciprocal_ranks(unit(queries) @ unit(documents).T)


def main() -> None:
    if not (kept := CACHE / f"retrieval-{PAIRS}.npy").exists():
        CACHE.mkdir(exist_ok=True)
        np.save(kept, [embedded(list(texts)) for texts in zip(*pairs(), strict=True)])
    queries, documents = np.load(kept)
    whole, errors = cosine(queries, documents), []
    print(f"{len(queries):,} queries. All {queries.shape[1]} dimensions: {whole.mean():.3f}\n")

    def show(title: str, found: list[Array]) -> None:
        errors.extend((each - whole).std(ddof=1) / len(whole) ** 0.5 for each in found)
        print(f"| {title} |", *(f"{each.mean():.3f} |" for each in found))

    def reduced(fitted: Array, **options: bool) -> list[tuple[Array, Array]]:
        models = (eckart.pca(fitted, k, **options) for k in COUNTS)
        return [(model.transform(queries), model.transform(documents)) for model in models]

    print("| k |", *(f"{k} |" for k in COUNTS))
    for title, options in SETTINGS.items():
        show(title, [cosine(*scores) for scores in reduced(documents, **options)])
    show("centred, by dot product", [reciprocal_ranks(q @ d.T) for q, d in reduced(documents)])
    show("the first k dimensions", [cosine(queries[:, :k], documents[:, :k]) for k in COUNTS])
    shares = eckart.pca(documents).cumulative
    print("| variance kept, centred |", *(f"{shares[k - 1]:.0%} |" for k in COUNTS))
    print(f"\nStandard errors of changes from the whole: {min(errors):.3f} to {max(errors):.3f}")


if __name__ == "__main__":
    main()
