"""Similarity of meaning, by sentence embeddings; and loading a model from the hub once."""

from collections.abc import Callable, Sequence
from threading import Lock
from typing import Any, TypeVar

from goalgraph.errors import RunError
from goalgraph.session import Match

EMBEDDING_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_MAX_CACHED = 100_000  # about 150 MB
_DECIMALS = 5  # rounded, so that the last bits of a float do not decide between equals
_SLACK = 1e-4  # more than single precision and that rounding can move a score
_ROWS_AT_ONCE = 500
T = TypeVar("T")


class Embedder:
    """Loads the model on first use, and embeds each text once."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._model: Any = None
        self._matrix: Any = None  # one row a text, with room to grow
        self._rows: dict[str, int] = {}

    def nearest(self, text: str, candidates: Sequence[str], k: int) -> list[Match]:
        [ranked] = self.rank([text], candidates, k)
        return [Match(candidates[index], score) for index, score in ranked]

    def rank(self, texts: Sequence[str], candidates: Sequence[str], k: int) -> list[list[tuple[int, float]]]:
        """For each text, its `k` nearest candidates by index and similarity. One pass serves all the texts."""
        if not texts or not candidates or k < 1:
            return [[] for _ in texts]
        matrix, rows = self._embed([*texts, *candidates])
        queries, rows = matrix[rows[: len(texts)]], rows[len(texts) :]
        # Picking rows out costs several times more than multiplying them.
        first, last = rows.min(), rows.max()
        if 4 * len(rows) > last - first:
            table = (matrix[first : last + 1] @ queries.T).take(rows - first, axis=0)
        else:
            table = matrix[rows] @ queries.T
        return [_best(scores, matrix, rows, query, k) for scores, query in zip(table.T.copy(), queries, strict=True)]

    def similar_pairs(self, texts: Sequence[str], above: float, most: int) -> list[tuple[int, int, float]]:
        """Each text's `most` nearest others that score more than `above`, as two indexes and a similarity."""
        import numpy as np

        if len(texts) < 2:
            return []
        matrix, rows = self._embed(list(texts))
        vectors, pairs = matrix[rows], []
        for first in range(0, len(texts), _ROWS_AT_ONCE):  # the whole table of scores might not fit in memory
            for one, scores in enumerate(vectors[first : first + _ROWS_AT_ONCE] @ vectors.T, first):
                scores[one] = -np.inf
                if len(close := np.flatnonzero(scores > above - _SLACK)):
                    best = _best(scores[close], vectors, close, vectors[one], most)
                    pairs += [(one, int(close[index]), score) for index, score in best if score > above]
        return pairs

    def _embed(self, texts: list[str]) -> tuple[Any, Any]:
        """The matrix, and each text's row in it. A row is never rewritten, so both stay good outside the lock."""
        import numpy as np

        with self._lock:
            if len(self._rows) > _MAX_CACHED:
                self._matrix, self._rows = None, {}
            rows = list(map(self._rows.get, texts))
            if None in rows:
                self._add(list(dict.fromkeys(text for text, row in zip(texts, rows, strict=True) if row is None)))
                rows = list(map(self._rows.get, texts))
            return self._matrix[: len(self._rows)], np.fromiter(rows, np.intp, len(rows))

    def _add(self, texts: list[str]) -> None:
        import numpy as np

        self._model = self._model or _load()
        encodable = [text.encode(errors="replace").decode() for text in texts]  # a lone surrogate stops the tokenizer
        vectors = self._model.encode(encodable, normalize_embeddings=True, show_progress_bar=False)
        used, needed = len(self._rows), len(self._rows) + len(texts)
        if self._matrix is None or needed > len(self._matrix):
            larger = np.empty((2 * needed, vectors.shape[1]), np.float32)
            if used:
                larger[:used] = self._matrix[:used]
            self._matrix = larger
        self._matrix[used:needed] = vectors
        self._rows.update(zip(texts, range(used, needed), strict=True))


def _best(rough: Any, matrix: Any, rows: Any, query: Any, k: int) -> list[tuple[int, float]]:
    """The top `k` by index and score. The front runners are scored again exactly, whatever else is cached."""
    import numpy as np

    cut = np.partition(rough, -k)[-k] if k < len(rough) else -np.inf
    front = np.flatnonzero(rough >= cut - _SLACK)
    scores = np.round(matrix[rows[front]].astype(float) @ query.astype(float), _DECIMALS)
    return [(int(front[index]), float(scores[index])) for index in np.argsort(-scores, kind="stable")[:k]]


def _load() -> Any:
    from sentence_transformers import SentenceTransformer

    try:
        return load_cached_first(SentenceTransformer, EMBEDDING_MODEL, device="cpu")
    except OSError as error:
        raise RunError(f"Cannot load {EMBEDDING_MODEL}; its first use needs huggingface.co. {error}") from None


def load_cached_first(load: Callable[..., T], name: str, **options: object) -> T:
    from transformers.utils import logging

    logging.set_verbosity_error()
    try:
        logging.disable_progress_bar()
        return load(name, local_files_only=True, **options)
    except (OSError, ValueError):
        logging.enable_progress_bar()  # a download is long enough to want one
        return load(name, **options)
