"""S3's variables and timeouts. Whatever opens a connection here has dummy keys and a loopback endpoint."""

import os
import socket

import httpx
import numpy as np
import pytest
from moto.s3.exceptions import AccessForbidden
from moto.s3.models import S3Backend

from benchmarks.service.harness.parts import SlowLink
from qgp.errors import InputError, UnavailableError
from qgp.store import bucket
from qgp.store.artifacts import Artifacts


def use_endpoint(monkeypatch, endpoint):
    for name in ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"):
        monkeypatch.setenv(name, endpoint)


def test_a_bucket_that_does_not_exist_is_an_outage(s3):
    with pytest.raises(UnavailableError):
        Artifacts("s3://no-such-bucket").check()


def forbid(*_, **__):
    raise AccessForbidden("Read only")


def test_a_bucket_that_cannot_be_written_is_not_ready(s3, monkeypatch):
    artifacts = Artifacts(s3.new_bucket())
    artifacts.check()
    monkeypatch.setattr(S3Backend, "put_object", forbid)
    with pytest.raises(UnavailableError, match="read-only"):
        artifacts.check()


def test_an_upload_that_never_ends_leaves_no_parts(s3, monkeypatch):
    url = s3.new_bucket()
    for ending in ("put_object", "complete_multipart_upload", "abort_multipart_upload"):
        monkeypatch.setattr(S3Backend, ending, forbid)
    with pytest.raises(UnavailableError):
        Artifacts(url).put("m_1/a", {"values": np.zeros(10**6)})
    uploads = httpx.get(f"{s3.endpoint}/{url.split('/')[2]}?uploads", trust_env=False).raise_for_status()
    assert "<UploadId>" not in uploads.text


def test_a_bucket_without_named_credentials_is_refused_before_any_request(s3, monkeypatch):
    for variables in bucket.CREDENTIALS:
        monkeypatch.delenv(variables[-1], raising=False)
    with pytest.raises(InputError, match="AWS_SECRET_ACCESS_KEY"):
        Artifacts("s3://models")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("AWS_ENDPOINT_URL", "127.0.0.1:9000"),
        ("AWS_ENDPOINT_URL", "localhost"),
        ("AWS_ENDPOINT_URL", "http://"),
        ("AWS_ENDPOINT_URL", "http://127.0.0.1:9000 "),
        ("AWS_ENDPOINT_URL_S3", "s3://127.0.0.1"),
        ("AWS_METADATA_ENDPOINT", "127.0.0.1"),
        ("AWS_ACCESS_KEY_ID", "testing\n"),
        ("AWS_REGION", "us east"),
    ],
)
def test_a_malformed_variable_is_named_before_any_request(s3, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=f"^{name} "):
        Artifacts("s3://models")


@pytest.mark.parametrize("endpoint", ["https://s3.internal", "http://s3_1:8333/", "http://[::1]:9000/base"])
def test_the_usual_forms_of_an_endpoint_pass(s3, monkeypatch, endpoint):
    use_endpoint(monkeypatch, endpoint)
    bucket.check_variables()
    assert os.environ["AWS_ENDPOINT_URL"] == endpoint


def test_an_empty_variable_counts_as_unset(s3, monkeypatch):
    empty = {"AWS_ENDPOINT", "AWS_SESSION_TOKEN", "AWS_DEFAULT_REGION", "AWS_VIRTUAL_HOSTED_STYLE_REQUEST"}
    for name in empty:
        monkeypatch.setenv(name, "")
    artifacts = Artifacts(s3.new_bucket())
    assert not empty & set(os.environ)
    assert artifacts.get(artifacts.put("m_1/a", {"rows": 5})) == {"rows": 5}

    for variables in bucket.CREDENTIALS:
        monkeypatch.setenv(variables[-1], "")
    with pytest.raises(InputError, match="AWS_SECRET_ACCESS_KEY"):
        bucket.check_variables()


@pytest.mark.slow
def test_a_file_crosses_a_link_on_which_it_outlasts_the_silence(s3, monkeypatch):
    values = np.arange(2 * 10**6, dtype=float)
    monkeypatch.setattr(bucket, "SILENCE_SECONDS", 2)
    with SlowLink(s3.port, rate=values.nbytes / 3) as link:
        use_endpoint(monkeypatch, link.endpoint)
        artifacts = Artifacts(s3.new_bucket())
        artifact = artifacts.put("m_1/model.joblib", {"values": values})
        np.testing.assert_array_equal(artifacts.get(artifact)["values"], values)


@pytest.mark.slow
def test_a_server_that_stays_silent_is_an_outage(s3, monkeypatch):
    monkeypatch.setattr(bucket, "SILENCE_SECONDS", 0.1)
    monkeypatch.setattr(bucket, "SLOWEST_LINK", 10**6)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        use_endpoint(monkeypatch, f"http://127.0.0.1:{silent.getsockname()[1]}")
        with pytest.raises(UnavailableError):
            Artifacts("s3://models").put("m_1/a", {"values": bytes(10**6)})
