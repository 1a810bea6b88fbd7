"""scikit-learn on the like of logitd's n-grams. This runs in the peers' environments."""

import time
from pathlib import Path


def tfidf():
    """Words, pairs of words and pieces of words, with punctuation, each on 5 rows or more."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline, make_union
    from sklearn.preprocessing import Normalizer

    shared = {"min_df": 5, "sublinear_tf": True, "norm": None}
    words = TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\w+|\S", **shared)
    pieces = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 4), **shared)
    return make_pipeline(make_union(words, pieces), Normalizer())


def measure(training: Path, held_out: Path, target):
    """The seconds from the file to a model, and its accuracy. The search is the default one."""
    import pandas as pd
    from sklearn.linear_model import LogisticRegressionCV
    from sklearn.pipeline import make_pipeline
    from threadpoolctl import threadpool_limits

    search = LogisticRegressionCV(scoring="neg_log_loss", max_iter=1000)
    pipeline, started = make_pipeline(tfidf(), search), time.perf_counter()
    rows = pd.read_csv(training, keep_default_na=False)
    with threadpool_limits(1):  # BLAS's threads slow its L-BFGS down.
        pipeline.fit(rows["text"], rows[target])
    seconds, rows = time.perf_counter() - started, pd.read_csv(held_out, keep_default_na=False)
    return seconds, (pipeline.predict(rows["text"]) == rows[target]).mean()
