"""TfIdfVectorizer."""

import itertools

import numpy as np

from .cases import assert_mentions, case, check, refusal
from .sweeps import sweep

TOKENS = [-(2**31), 0, 3, 7]


def vectorizer(*shape, dtype=np.int64, **attributes):
    random = np.random.default_rng(0)
    levels = [
        random.permutation(list(itertools.product(TOKENS, repeat=n)))[: 3**n] for n in (1, 2, 3)
    ]
    count = sum(map(len, levels))
    defaults = {
        "pool_int64s": np.concatenate(levels, axis=None).tolist(),
        "ngram_counts": [0, 3, 21],
        "ngram_indexes": random.permutation(2 * count)[:count].tolist(),
        "weights": random.random(count).tolist(),
        "mode": "TF",
        "min_gram_length": 1,
        "max_gram_length": 3,
        "max_skip_count": 2,
    }
    x = random.choice([*TOKENS, -5, 9], shape).astype(dtype)
    return case("TfIdfVectorizer", x, **(defaults | attributes))


def test_counts_and_weights():
    check(
        [
            vectorizer(3, 60),
            vectorizer(40, dtype=np.int32, mode="IDF", max_skip_count=0),
            vectorizer(2, 30, mode="TFIDF", min_gram_length=2, max_gram_length=2),
            vectorizer(1, 9, min_gram_length=3, max_skip_count=50),
            vectorizer(2, 1),
            vectorizer(2, 0),
        ]
    )


def test_sizes_in_a_range():
    sweep(lambda m, n: vectorizer(m, n), {"m": 3, "n": 1}, {"m": 1, "n": 50}, {"m": 2, "n": 4})


def test_bad_nodes():
    for one, words in [
        (vectorizer(2, 2, 2), "list or a matrix"),
        (vectorizer(2, ngram_counts=[0, 4, 21]), "whole n-grams"),
        (vectorizer(2, ngram_counts=[0, 999]), "whole n-grams"),
        (vectorizer(2, ngram_indexes=[0]), "needs an ngram_index"),
        (vectorizer(2, ngram_indexes=[-1]), "out of range"),
        (vectorizer(2, min_gram_length=0), "min_gram_length"),
        (vectorizer(2, max_skip_count=-1), "max_skip_count"),
        (vectorizer(2, pool_int64s=[1, 1], ngram_counts=[0]), "twice"),
        (vectorizer(2, mode="IDF", weights=[1.0]), "needs a weight"),
        (vectorizer(2, pool_strings=["a"]), "strings"),
    ]:
        assert_mentions(refusal(one), "subject", words)
