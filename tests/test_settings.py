import re
from pathlib import Path

import pytest

from qgp.errors import InputError
from qgp.settings import Settings
from qgp.store.database import Database
from qgp.tables import Limits


def test_variables_are_read_as_people_write_them(monkeypatch):
    written = {
        "API_KEYS": " one, two,",
        "MAX_BYTES": "10MiB",
        "WORKERS": "",
        "LOG_LEVEL": "DEBUG",
        "URL": "x",
    }
    for name, value in written.items():
        monkeypatch.setenv(f"QGP_{name}", value)
    settings = Settings()
    assert (settings.api_keys, settings.workers, settings.log_level) == (("one", "two"), None, "debug")
    assert settings.limits == Limits(max_bytes=10 * 2**20)


def test_secrets_stay_out_of_reprs_and_errors():
    assert "hunter2" not in repr(Settings(api_keys="hunter2", database_url="postgresql://me:hunter2@db/qgp"))
    for url in ("mysql://me:hunter2@db/qgp", "hunter2", "sqlite://"):
        with pytest.raises(InputError, match="QGP_DATABASE_URL") as refusal:
            Database(Settings(database_url=url))
        assert "hunter2" not in str(refusal.value)


def test_the_reference_lists_every_setting():
    page = (Path(__file__).parents[1] / "docs" / "reference" / "server.md").read_text()
    assert set(re.findall(r"^\| `QGP_(\w+)`", page, re.MULTILINE)) == set(
        map(str.upper, Settings.model_fields)
    )
