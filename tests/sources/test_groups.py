"""Groups of rows that lie in several files, and so on several workers."""

import numpy as np
import pytest

from tests.sources.files import customers, from_source, from_upload, write_parts


def test_the_cluster_gives_the_local_errors_folds_and_importance(cluster, tmp_path):
    household = np.random.default_rng(0).integers(900, size=2000)
    rows = customers(2000).with_columns(household=np.char.mod("H%05d", household))
    write_parts(tmp_path / "rows", rows.iter_slices(700), "csv")
    options = {"target": "left", "group": "household", "inference": True, "folds": 2}
    expected = from_upload(rows.write_csv().encode(), **options)
    found = from_source(tmp_path, "rows", cluster.address, **options)
    assert found.inference.groups == len(set(household))
    assert found.inference.std_errors[0] == pytest.approx(expected.inference.std_errors[0])
    values = [entry.value for entry in expected.importance]
    assert [entry.value for entry in found.importance] == pytest.approx(values)
    for name in ("log_loss", "pr_auc", "brier", "ks"):
        held_out = getattr(expected.cross_validated, name)
        assert getattr(found.cross_validated, name) == pytest.approx(held_out)
