"""Similarity of meaning, by sentence embeddings."""

from collections.abc import Sequence
from threading import Lock
from typing import Any

from goalgraph.errors import RunError
from goalgraph.models.hub import load_cached_first
from goalgraph.session import Match

EMBEDDING_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_MOST_CACHED = 100_000  # about 150 MB


class Embedder:
    """Loads the model on first use, and embeds each text once."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._model: Any = None
        self._vectors: dict[str, Any] = {}

    def nearest(self, text: str, candidates: Sequence[str], k: int) -> list[Match]:
        import numpy as np

        vectors = np.stack(self._embed([text, *candidates]))
        # Rounded, so that the last bits of a float do not decide between equals.
        scores = np.round((vectors[1:] @ vectors[0]).astype(float), 5)
        best = np.argsort(-scores, kind="stable")[:k]
        return [Match(candidates[index], float(scores[index])) for index in best]

    def _embed(self, texts: list[str]) -> list[Any]:
        with self._lock:
            if len(self._vectors) > _MOST_CACHED:
                self._vectors.clear()
            new = [text for text in dict.fromkeys(texts) if text not in self._vectors]
            if new:
                self._model = self._model or _load()
                vectors = self._model.encode(new, normalize_embeddings=True, show_progress_bar=False)
                self._vectors.update(zip(new, vectors, strict=True))
            return [self._vectors[text] for text in texts]


def _load() -> Any:
    from sentence_transformers import SentenceTransformer

    try:
        return load_cached_first(SentenceTransformer, EMBEDDING_MODEL, device="cpu")
    except OSError as error:
        raise RunError(f"Cannot load {EMBEDDING_MODEL}; its first use needs huggingface.co. {error}") from None
