"""A stock Firefox, driven over WebDriver BiDi. Playwright cannot drive Debian's."""

import itertools
import json
import os
import subprocess
from contextlib import contextmanager

from websockets.sync.client import connect

from tests.live import PATIENCE, until
from tests.web.steps import PLAIN_HOST

OFFLINE = {
    "network.dns.disabled": True,  # only the local domain resolves
    "network.dns.localDomains": PLAIN_HOST,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.normandy.enabled": False,
    "app.update.disabledForTesting": True,
    "browser.newtabpage.enabled": False,
    "browser.region.network.url": "",
    "browser.safebrowsing.downloads.enabled": False,
    "browser.safebrowsing.update.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.usage.uploadEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "toolkit.telemetry.unified": False,
}
# Firefox then refuses any address but loopback, and lets its settings server be replaced.
LOCAL_ONLY = {"MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1", "MOZ_CRASHREPORTER_DISABLE": "1"}
ENTER = "\ue007"
_FIND = """(selector, text) => [...document.querySelectorAll(selector)]
    .find((node) => node.textContent.includes(text) && node.checkVisibility()) ?? null"""


class Tab:
    """Each step waits for a visible element that matches a CSS selector and holds a text."""

    def __init__(self, socket):
        self._socket, self._numbers = socket, itertools.count()
        self.faults = []
        self._send("session.new", capabilities={})
        self._send("session.subscribe", events=["log.entryAdded"])
        self._context = self._send("browsingContext.getTree")["contexts"][0]["context"]
        self._send("emulation.setLocaleOverride", locale="de-DE", userContexts=["default"])

    def _send(self, method, **params):
        number = next(self._numbers)
        self._socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (reply := json.loads(self._socket.recv(PATIENCE))).get("id") != number:
            if reply["params"]["level"] == "error":
                self.faults.append(reply["params"]["text"])
        assert reply["type"] == "success", reply
        return reply["result"]

    def _evaluate(self, expression):
        target = {"context": self._context}
        reply = self._send("script.evaluate", expression=expression, target=target, awaitPromise=True)
        assert reply["type"] == "success", reply
        return reply["result"]

    def evaluate(self, expression):
        """The value of an expression that gives text, a number or a boolean."""
        return self._evaluate(expression).get("value")

    def goto(self, url):
        self._send("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def find(self, selector, text="", then=""):
        """The element, after a method such as `focus()` if that is given."""
        found = f"({_FIND})({json.dumps(selector)}, {json.dumps(text)})"
        element = until(lambda: self._evaluate(found).get("sharedId"), PATIENCE / 3)
        if then:
            self._evaluate(f"{found}.{then}")
        return {"sharedId": element}

    def text(self, selector, text=""):
        self.find(selector, text)
        return self.evaluate(f"({_FIND})({json.dumps(selector)}, {json.dumps(text)}).textContent")

    def click(self, selector, text="", drag=0):
        """With the mouse, which moves `drag` pixels down before it lets go."""
        self.find(selector, text)
        until(
            lambda: self.evaluate("!document.querySelector('.stale, .waiting')")
        )  # an answer moves what is below it
        element = self.find(selector, text, "scrollIntoView({block: 'center'})")
        move = {"type": "pointerMove", "x": 0, "origin": {"type": "element", "element": element}}
        down, up = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))
        self._act("pointer", [move | {"y": 0}, down, move | {"y": drag}, up])

    def type(self, selector, keys):
        """In place of what the field holds."""
        self.click(selector)
        self.find(selector, then="select()")
        self._act("key", [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")])

    def choose_file(self, selector, path):
        self._send("input.setFiles", context=self._context, element=self.find(selector), files=[str(path)])

    def _act(self, device, actions):
        source = {"type": device, "id": device, "actions": actions}
        self._send("input.performActions", context=self._context, actions=[source])


@contextmanager
def firefox(program, folder):
    """Its one tab. Its profile and its downloads are in `folder`."""
    downloads = {"browser.download.folderList": 2, "browser.download.dir": str(folder)}
    preferences = OFFLINE | downloads | {"intl.accept_languages": "de-DE"}
    lines = [f"user_pref({json.dumps(name)}, {json.dumps(value)});" for name, value in preferences.items()]
    (folder / "user.js").write_text("\n".join(lines))
    command = [program, "--headless", "--no-remote", "--profile", folder, "--remote-debugging-port", "0"]
    address = folder / "WebDriverBiDiServer.json"
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=os.environ | LOCAL_ONLY, **quiet) as process:
        try:
            port = json.loads(until(lambda: address.exists() and address.read_text()))["ws_port"]
            with connect(f"ws://127.0.0.1:{port}/session", proxy=None, open_timeout=PATIENCE) as socket:
                yield Tab(socket)
        finally:
            process.terminate()
