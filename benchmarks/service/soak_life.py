"""The soak's outcomes, imports and updates."""

import time
from contextlib import suppress
from typing import Any

import httpx

from benchmarks.service.harness.jobs import table

_TRAINED, _NEW_ROWS = 300, 20
_NAME = "imported"


def stored(api: Any, path: str, key: str, **body: Any) -> dict[str, Any]:
    """As a careful client would: again and again, under one key. The first reply is taken to be lost."""
    replies: list[dict[str, Any]] = []
    while len(replies) < 2:
        with suppress(httpx.TransportError):
            reply = api.client.post(path, headers={"Idempotency-Key": key}, **body)
            if reply.is_success:
                replies.append(reply.json())
                continue
        time.sleep(0.5)
    return replies[-1]


class Life:
    """One model collects outcomes. Each update is of a copy of it, imported for the purpose."""

    def __init__(self, api: Any) -> None:
        rows = table(_TRAINED + _NEW_ROWS, "auto")
        self._api, self._new = api, {"x": rows["x"][_TRAINED:], "y": rows["y"][_TRAINED:]}
        self._model = api.train(x=rows["x"][:_TRAINED], y=rows["y"][:_TRAINED])["id"]
        self._file = api.client.get(f"/models/{self._model}/export").raise_for_status().content
        self._batches = self._imports = 0

    def record(self, key: str) -> None:
        stored(self._api, f"/models/{self._model}/outcomes", key, json=self._new)
        self._batches += 1

    def update(self, key: str) -> str:
        """The id of the job."""
        parent = stored(self._api, f"/models/import?name={_NAME}", f"import-{key}", content=self._file)["id"]
        self._imports += 1
        stored(self._api, f"/models/{parent}/outcomes", key, json=self._new)
        return str(stored(self._api, f"/models/{parent}/update", key)["id"])

    def is_whole(self) -> bool:
        """Print what was stored, and return whether that is just what was sent."""
        client, sent = self._api.client, self._batches * _NEW_ROWS
        rows = client.get(f"/models/{self._model}/monitor").json()["rows"]
        imports = len(client.get("/models", params={"name": _NAME, "limit": 1000}).json()["models"])
        print(f"outcomes sent {sent}, stored {rows}; imports sent {self._imports}, stored {imports}")
        return bool((rows, imports) == (sent, self._imports))
