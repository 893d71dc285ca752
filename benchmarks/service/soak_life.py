"""The soak's outcomes, imports and updates."""

import time
from contextlib import suppress
from typing import Any

import httpx

from benchmarks.service.harness.jobs import table

_TRAINED, _NEW_ROWS = 300, 20
_NAME, _LIVE = "imported", "live"
_WRONG_EVERY = 5  # days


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
    """A name gets a running file, wrong files that are taken back, and updates that overlap.

    Each of the soak's jobs is an update of a copy of its first model, imported for the purpose.
    """

    def __init__(self, api: Any) -> None:
        rows = table(_TRAINED + _NEW_ROWS, "auto")
        self._api, self._new = api, {"x": rows["x"][_TRAINED:], "y": rows["y"][_TRAINED:]}
        model = api.train(x=rows["x"][:_TRAINED], y=rows["y"][:_TRAINED], name=_LIVE)["id"]
        self._file = api.client.get(f"/models/{model}/export").raise_for_status().content
        self._running: dict[str, list[Any]] = {"x": [], "y": []}
        self._imports = self.name_updates = 0

    def record(self, key: str) -> None:
        """The running file goes under a new key each time, so only its rows can tell that it is a repeat."""
        day = len(self._running["y"]) // _NEW_ROWS + 1
        self._running["x"] += self._new["x"]
        self._running["y"] += [y + day * 1e-6 for y in self._new["y"]]
        for attempt in range(2):
            stored(self._api, f"/models/{_LIVE}/outcomes", f"{key}-{attempt}", json=self._running)
        if day % _WRONG_EVERY == 0:
            wrong = self._new | {"y": [y + day for y in self._new["y"]]}
            batch = stored(self._api, f"/models/{_LIVE}/outcomes", f"{key}-wrong", json=wrong)["batch"]
            self._delete(f"/models/{_LIVE}/outcomes/{batch}")

    def update(self, key: str) -> str:
        """The id of the job. The name gets one more, which waits for no earlier one."""
        stored(self._api, f"/models/{_LIVE}/update?name={_LIVE}", f"live-{key}")
        self.name_updates += 1
        parent = stored(self._api, f"/models/import?name={_NAME}", f"import-{key}", content=self._file)["id"]
        self._imports += 1
        stored(self._api, f"/models/{parent}/outcomes", key, json=self._new)
        return str(stored(self._api, f"/models/{parent}/update", key)["id"])

    def is_whole(self) -> bool:
        """Print what was stored and learned, and return whether that is just what was sent."""
        client, sent = self._api.client, len(self._running["y"])
        rows = client.get(f"/models/{_LIVE}/monitor").json()["rows"]
        client.post(f"/models/{_LIVE}/update", params={"name": _LIVE, "wait": 600}, timeout=660)
        learned = client.get(f"/models/{_LIVE}").json()["rows"] - _TRAINED
        imports = len(client.get("/models", params={"name": _NAME, "limit": 1000}).json()["models"])
        print(f"outcomes sent {sent}, stored {rows}, learned {learned}")
        print(f"imports sent {self._imports}, stored {imports}")
        return bool((rows, learned, imports) == (sent, sent, self._imports))

    def _delete(self, path: str) -> None:
        while True:
            with suppress(httpx.TransportError):
                if self._api.client.delete(path).status_code in (204, 404):
                    return
            time.sleep(0.5)
