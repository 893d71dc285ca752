import pytest

from benchmarks.service.harness.parts import S3


@pytest.fixture
def s3(monkeypatch):
    with S3() as running:
        for name, value in running.env.items():
            monkeypatch.setenv(name, value)
        yield running
