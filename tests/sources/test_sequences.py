"""Prose, vectors and tags in several files, and so on several workers."""

import numpy as np
import polars as pl
import pytest

from tests.sources.files import from_source, write_parts
from tests.text.messages import messages


def test_the_cluster_gives_the_local_model(cluster, tmp_path):
    random = np.random.default_rng(0)
    rows = messages(300, topics=3).with_columns(
        vector=pl.Series(random.normal(size=(300, 3)).tolist()),
        tags=pl.Series([list(random.choice(list("abcd"), at % 3)) for at in range(300)]),
    )
    # On its own, the last file shows no prose and no lists.
    rows = pl.concat([rows, rows[:2].select("topic")], how="diagonal")
    write_parts(tmp_path / "rows", [rows[:100], rows[100:300], rows[300:]], "parquet")
    write_parts(tmp_path / "whole", [rows], "parquet")
    expected = from_source(tmp_path, "whole", None, target="topic", l2=1)
    found = from_source(tmp_path, "rows", cluster.address, target="topic", l2=1)
    assert found.model.encoding.kinds == ("text", "vector", "tags")
    assert found.model.encoding.terms == expected.model.encoding.terms
    assert found.model.weights == pytest.approx(expected.model.weights, abs=1e-5)
