// The API key, and what it may do. Whatever has the class `writes` is hidden from a key that may only read.

import { call, events, key } from "./api.js";
import { ask } from "./dialog.js";

const button = document.getElementById("key");

function show({ access }) {
  document.body.dataset.access = access;
  button.textContent = access === "read" ? "Read key" : "API key";
}

function askForKey() {
  if (document.querySelector("dialog")) return;
  ask({
    title: "API key",
    text: "A server that sets QGP_API_KEYS needs one of them. The key is kept until you close this tab.",
    label: "Key",
    type: "password",
    value: key.get(),
    confirm: "Use this key",
    async action(token) {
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
  call("GET", "whoami").then(show, () => {}); // the list of models says what went wrong
}
