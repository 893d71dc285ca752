from dataclasses import replace

import joblib
import numpy as np
import pytest

from qgp.errors import InputError, UnavailableError
from qgp.store.artifacts import Artifacts, DamagedError


@pytest.fixture(params=["path", "file", "s3"])
def artifacts(request, tmp_path):
    if request.param == "s3":
        return Artifacts(request.getfixturevalue("s3").new_bucket())
    folder = tmp_path / "a store #1"
    folder.mkdir()
    return Artifacts(folder.as_uri() if request.param == "file" else str(folder))


def test_a_file_comes_back_as_it_was_and_is_checked_before_it_is_unpickled(artifacts, monkeypatch):
    values = np.arange(10**6, dtype=float)
    artifact = artifacts.put("m_1/model.joblib", {"values": values})
    np.testing.assert_array_equal(artifacts.get(artifact)["values"], values)
    artifacts.put(artifact.key, {"values": "swapped"})
    monkeypatch.delattr(joblib, "load")
    with pytest.raises(DamagedError, match="checksum"):
        artifacts.get(artifact)
    with pytest.raises(DamagedError, match="missing"):
        artifacts.get(replace(artifact, key="m_1/other.joblib"))


def test_clearing_touches_one_model_only(artifacts):
    kept, spent, neighbour = (artifacts.put(key, {"key": key}) for key in ("m_1/a", "m_1/b", "m_12/a"))
    artifacts.clear("m_1", keep=[kept])
    assert artifacts.get(kept) == {"key": "m_1/a"}
    with pytest.raises(DamagedError):
        artifacts.get(spent)
    artifacts.clear("m_1")
    artifacts.clear("m_1")
    with pytest.raises(DamagedError):
        artifacts.get(kept)
    assert artifacts.get(neighbour) == {"key": "m_12/a"}


def test_a_folder_that_is_gone_is_an_outage_and_is_not_made_anew(tmp_path):
    artifacts = Artifacts(str(tmp_path / "store"))
    artifacts.create()
    artifact = artifacts.put("m_1/a", {})
    (tmp_path / "store").rename(tmp_path / "elsewhere")
    for action in (artifacts.check, lambda: artifacts.get(artifact), lambda: artifacts.put("m_2/a", {})):
        with pytest.raises(UnavailableError):
            action()
    (tmp_path / "elsewhere").rename(tmp_path / "store")
    assert artifacts.get(artifact) == {}


def test_an_unknown_kind_of_store_is_refused():
    with pytest.raises(InputError, match="QGP_STORE_URL"):
        Artifacts("ftp://127.0.0.1/models")
