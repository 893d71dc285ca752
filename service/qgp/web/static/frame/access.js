// The API key, and what it may do. Whatever has the class `writes` is hidden from a key that may only read.

import { call, events, key } from "../shared/api.js";
import { ask } from "../shared/dialog.js";
import { loader } from "../shared/loading.js";

const button = document.getElementById("key");

function show({ access }) {
  document.body.dataset.access = access;
  button.textContent = access === "read" ? "Read key" : "API key";
}

/** The page starts afresh, so that nothing which the key fetched stays on show. */
function forget() {
  key.forget();
  location.reload();
}

function askForKey() {
  if (document.querySelector("dialog")) return;
  ask({
    title: "API key",
    text: "A server that sets QGP_API_KEYS needs one of them. The key is kept until you close this tab.",
    fields: [{ label: "Key", type: "password", value: key.get() }],
    other: key.get() && { label: "Forget the key", action: forget },
    confirm: "Use this key",
    async action(token) {
      if (!token && key.get()) return forget();
      if (/[^ -~]/.test(token)) throw new Error("A key holds only ASCII characters.");
      show(await call("GET", "whoami", { token }));
      key.set(token);
      events.dispatchEvent(new Event("key"));
    },
  });
}

export function setUpAccess() {
  button.onclick = askForKey;
  events.addEventListener("unauthorized", askForKey);
  const unseen = document.createElement("p"); // the list of models says what went wrong
  loader(unseen, async () => show(await call("GET", "whoami")))();
}
