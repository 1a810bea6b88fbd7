import pytest

from tests.running import free_port
from tests.sources.clusters import clustered
from tests.sources.files import customers, write_parts


@pytest.fixture(scope="session")
def root(tmp_path_factory):
    """The same rows four ways. The level `trial` is in the first piece alone."""
    root = tmp_path_factory.mktemp("root")
    rows = customers()
    rows.write_csv(root / "whole.csv")
    parts = [rows[:500], rows[:0], rows[500:1700], rows[1700:1701], rows[1701:]]
    write_parts(root / "parquet", parts, "parquet")
    write_parts(root / "csv", parts, "csv")
    unlabelled = rows[:5].with_columns(left=None, tier=None)
    by_label = rows.sort("left", "tier").partition_by("left", "tier")
    write_parts(root / "sorted", [unlabelled, *by_label], "parquet")
    return root


@pytest.fixture(scope="session")
def s3_port():
    """Every process of these tests knows only made-up credentials and a store on loopback."""
    port = free_port()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ACCESS_KEY_ID", "dummy-id")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "dummy-secret")
        patch.setenv("AWS_DEFAULT_REGION", "us-east-1")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{port}")
        patch.setenv("FSSPEC_S3_ENDPOINT_URL", f"http://127.0.0.1:{port}")
        patch.setenv("no_proxy", "127.0.0.1")
        patch.delenv("AWS_PROFILE", raising=False)
        patch.delenv("AWS_SESSION_TOKEN", raising=False)
        yield port


@pytest.fixture(scope="session")
def cluster(tmp_path_factory, s3_port):
    with clustered(tmp_path_factory.mktemp("cluster"), workers=2) as cluster:
        yield cluster
