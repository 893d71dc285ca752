"""The data folder is for its owner alone."""

import pytest

from qgp.jobs import Service
from qgp.settings import Settings
from tests.jobs.data_folders import unpack


def start(stack, folder):
    service = Service(Settings(data_dir=folder, workers=0))
    stack.callback(service.stop)
    service.start()
    return service


def open_parts(folder):
    parts = [folder, *(folder / name for name in ("store", "uploads", "qgp.sqlite", "qgp.sqlite-wal"))]
    return [part for part in parts if part.stat().st_mode & 0o077]


@pytest.mark.parametrize("exists", [False, True])
def test_no_other_user_can_read_the_data_folder(tmp_path, stack, training, exists):
    folder = tmp_path / "data"
    if exists:
        unpack("0.2.0", folder)
        for path in (folder, *folder.iterdir()):
            path.chmod(0o755)
    model = start(stack, folder).intake.submit(training).id
    assert not open_parts(folder)
    assert not (folder / "store" / model / "training.joblib").stat().st_mode & 0o077


def test_a_folder_that_holds_other_things_keeps_its_mode_but_shows_nothing(tmp_path, stack):
    (tmp_path / "notes.txt").touch()
    tmp_path.chmod(0o755)
    start(stack, tmp_path)
    assert open_parts(tmp_path) == [tmp_path]
