// The frame of the page: which view shows, and the theme.

import { setUpAccess } from "./access.js";
import { addressed, events } from "./api.js";
import { latest } from "./dom.js";
import { refreshList } from "./list.js";
import { modelView } from "./model.js";
import { trainView } from "./train.js";

const [view, models] = [document.getElementById("view"), document.querySelector("aside")];
const nextView = latest();
let form; // kept while a model is looked at, so that no choice or upload is lost

function route() {
  const [reference, signal] = [addressed(), nextView()];
  document.title = "qgp";
  view.replaceChildren(reference ? modelView(reference, signal) : (form ??= trainView(() => (form = null))));
  refreshList();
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
for (const type of ["models", "key"]) events.addEventListener(type, refreshList);
document.getElementById("to-models").onclick = () => {
  models.focus({ preventScroll: true });
  models.scrollIntoView();
};
setUpAccess();
setUpTheme();
route();
