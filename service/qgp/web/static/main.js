// The frame of the page, and which view shows in it.

import { setUpAccess } from "./frame/access.js";
import { keepFocus } from "./frame/focus.js";
import { refreshList } from "./frame/list.js";
import { setUpTheme } from "./frame/theme.js";
import { modelView } from "./model/view.js";
import { addressed, events } from "./shared/api.js";
import { latest } from "./shared/loading.js";
import { trainView } from "./training/train.js";

const [main, models] = [document.querySelector("main"), document.querySelector("aside")];
const nextView = latest();
let form; // kept while a model is looked at, so that no choice or upload is lost
let view;

function showView() {
  const [{ reference, part }, signal] = [addressed(), nextView()];
  document.title = "qgp";
  view = reference ? modelView(reference, part, signal) : (form ??= trainView(() => (form = null)));
  if (main.firstChild !== view.root) main.replaceChildren(view.root);
  refreshList();
}

addEventListener("hashchange", () => {
  const { reference, part } = addressed();
  if (reference && reference === view.reference) return view.open(part);
  showView();
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
});
// A file that misses its drop zone would otherwise replace the page.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
events.addEventListener("models", refreshList);
events.addEventListener("key", showView); // another key may see more, or less
document.getElementById("to-models").onclick = () => {
  models.focus({ preventScroll: true });
  models.scrollIntoView();
};
keepFocus();
setUpAccess();
setUpTheme();
showView();
