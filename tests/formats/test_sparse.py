"""LIBSVM files and sparse JSON."""

import io

import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file

from app.tables.scoring import read_scoring
from tests.formats.reading import examples, only_table, payload, refusal, values

SPARSE = {"shape": [2, 3], "indptr": [0, 3, 4], "indices": [2, 0, 2, 1], "data": [1, 5, 2, 0]}


def to_score(text, names):
    scoring = read_scoring(payload(text, "libsvm"), [("model_id", "m")])
    return only_table(scoring, dict.fromkeys(names, "number")).numbers.toarray().tolist()


@pytest.mark.parametrize("zero_based", [False, True])
def test_libsvm_as_scikit_learn_writes_it(zero_based):
    random = np.random.default_rng(0)
    matrix = random.integers(-9, 9, (40, 6)) / 4 * (random.random((40, 6)) < 0.3)
    labels = random.choice([-1, 1], 40)
    file = io.BytesIO()
    dump_svmlight_file(matrix, labels, file, zero_based=zero_based, comment="a", query_id=labels)
    found = examples(file.getvalue(), "libsvm")
    assert np.array_equal(found.table.numbers.toarray(), matrix)
    assert values(found.labels) == labels.tolist()
    assert found.table.names[0] == ("x0" if zero_based else "x1")


def test_the_model_gives_libsvm_rows_their_width_and_first_index():
    assert to_score("+1 2:5\r\n1:7\n0\n", ["x1", "x2", "x3"]) == [[0, 5, 0], [7, 0, 0], [0, 0, 0]]
    assert to_score("+1 2:5\n", ["x0", "x1", "x2"]) == [[0, 0, 5]]
    assert "line 2 has index 3" in refusal(to_score, "1 1:1\n1 3:1\n", ["x1", "x2"])
    assert "line 1 has index 0" in refusal(to_score, "1 0:1\n", ["x1", "x2"])


@pytest.mark.parametrize(
    "line", ["1 a:1", "1 1:nan", "1 -1:1", "1 2", "1 1:2:3", "1 1:1 1:2", "1,2"]
)
def test_bad_libsvm_lines_are_named(line):
    assert "line 2" in refusal(examples, f"0 1:1\n{line}\n", "libsvm")


def test_a_huge_index_is_refused_before_anything_is_made():
    assert "LOGITD_MAX_TERMS" in refusal(examples, "1 4000000000:1\n", "libsvm")


def test_sparse_json_becomes_canonical():
    matrix = examples({"sparse": SPARSE, "labels": [0, 1]}).table.numbers
    assert (matrix.indices.tolist(), matrix.data.tolist()) == ([0, 2], [5, 3])


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"shape": [2, 10**15]}, "LOGITD_MAX_TERMS"),
        ({"shape": [10**15, 3]}, "indptr"),
        ({"shape": [2]}, "sparse.shape"),
        ({"indptr": [0, 5, 4]}, "never falls"),
        ({"indptr": [1, 3, 4]}, "from 0 to 4"),
        ({"indices": [2, 0, 3, 1]}, "indices[2] = 3"),
        ({"indices": [2, 0, -1, 1]}, "indices[2] = -1"),
        ({"indices": [2, 0, 2**64 - 1, 1]}, "too large"),
        ({"indices": [2, 0, 1.5, 1]}, "sparse.indices[2]"),
        ({"indices": [2]}, "1 indices for 4"),
        ({"data": [1, None, 1, 1]}, "sparse.data[1]"),
        ({"data": [1e308, 1, 1e308, 1]}, "too large"),
        ({"values": []}, "sparse.values"),
    ],
)
def test_bad_sparse_json_is_named(change, words):
    assert words in refusal(examples, {"sparse": SPARSE | change, "labels": [0, 1]})
