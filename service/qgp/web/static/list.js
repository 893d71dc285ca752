// The list of models beside the view.

import { call, isActive } from "./api.js";
import { html, latest } from "./dom.js";
import { count, isReplaced, percent, title } from "./format.js";

const PAGE = 20;
const [list, note, more] = ["models", "models-note", "more"].map((id) => document.getElementById(id));
const nextRequest = latest();
let pages = 1;
let timer;

function entry(model) {
  const href = `#models/${model.id}`;
  const status =
    model.status === "running" ? percent(model.progress.fraction) : isReplaced(model) ? "replaced" : model.status;
  const created = new Date(model.created_at).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
  const link = html(
    "a",
    { href, "aria-current": [model.id, ...model.names].includes(location.hash.slice("#models/".length)) && "page" },
    html("strong", {}, title(model)),
    html("span", { class: `status ${isReplaced(model) ? "" : model.status}` }, status),
    html("span", { class: "muted" }, `${count(model.rows, "row")} · ${created}`),
  );
  return html("li", {}, link);
}

export async function refreshList() {
  clearTimeout(timer);
  const signal = nextRequest();
  const models = [];
  let cursor;
  try {
    do {
      const reply = await call("GET", "models", { query: { limit: PAGE, cursor }, signal });
      models.push(...reply.models);
      cursor = reply.next;
    } while (cursor && models.length < pages * PAGE);
  } catch (error) {
    if (signal.aborted) return;
    note.textContent = error.status === 401 ? "Enter an API key to see the models." : error.message;
    if (error.status === 401) list.replaceChildren();
    else timer = setTimeout(refreshList, 5000);
    return;
  }
  const focused = list.querySelector(":focus")?.href;
  list.replaceChildren(...models.map(entry));
  [...list.querySelectorAll("a")].find((link) => link.href === focused)?.focus();
  note.textContent = models.length ? "" : "None yet. The models that you train appear here.";
  more.hidden = !cursor;
  timer = setTimeout(refreshList, models.some(isActive) ? 1000 : 15_000);
}

more.onclick = () => {
  pages += 1;
  refreshList();
};
