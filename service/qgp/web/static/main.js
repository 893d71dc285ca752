// The frame of the page: which view shows, the theme and the API key.

import { events, key, send } from "./api.js";
import { ask, latest } from "./dom.js";
import { refreshList } from "./list.js";
import { modelView } from "./model.js";
import { trainView } from "./train.js";

const view = document.getElementById("view");
const nextView = latest();

function route() {
  const reference = location.hash.match(/^#models\/([\w.-]+)$/)?.[1];
  const signal = nextView();
  document.title = "qgp";
  view.replaceChildren(reference ? modelView(reference, signal) : trainView());
  refreshList();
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
      if (token) await send("GET", "models", { query: { limit: 1 }, token });
      key.set(token);
      route();
    },
  });
}

function setUpTheme() {
  const button = document.getElementById("theme");
  const system = matchMedia("(prefers-color-scheme: dark)");
  const current = () => localStorage.getItem("qgp-theme") ?? (system.matches ? "dark" : "light");
  const other = () => (current() === "dark" ? "light" : "dark");
  function apply() {
    document.documentElement.dataset.theme = current();
    button.textContent = other() === "dark" ? "Dark" : "Light";
    button.ariaLabel = `Switch to the ${other()} theme`;
  }
  button.onclick = () => {
    localStorage.setItem("qgp-theme", other());
    apply();
  };
  system.onchange = apply;
  apply();
}

addEventListener("hashchange", () => {
  route();
  view.focus({ preventScroll: true });
  scrollTo(0, 0);
});
// A file that misses its drop zone would otherwise replace the page.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
events.addEventListener("unauthorized", askForKey);
events.addEventListener("models", refreshList);
document.getElementById("to-models").onclick = () => document.querySelector("aside").focus();
document.getElementById("key").onclick = askForKey;
setUpTheme();
route();
