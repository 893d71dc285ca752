// The list of models beside the view. Entries are changed in place, so that a click or the focus is never lost.

import { addressOf, addressed, call, isActive } from "./api.js";
import { latest, template, write } from "./dom.js";
import { count, created, percent, title } from "./format.js";

const PAGE = 20;
const [list, note, more] = ["models", "models-note", "more"].map((id) => document.getElementById(id));
const nextRequest = latest();
let entries = new Map();
let pages = 1;
let timer;

function update(ui, model, heldNames) {
  const isReplaced = model.status === "ready" && !model.names.length && heldNames.has(model.name);
  const status = isReplaced ? "replaced" : model.status;
  ui.link.href = addressOf(model);
  ui.link.title = title(model);
  ui.link.ariaCurrent = [model.id, ...model.names].includes(addressed()) ? "page" : null;
  ui.status.className = `status ${status}`;
  write(ui.name, title(model));
  write(ui.status, status === "running" ? percent(model.progress.fraction) : status);
  write(ui.facts, `${count(model.rows, "row")} · ${created(model)}`);
}

function show(models) {
  const before = entries;
  entries = new Map(models.map(({ id }) => [id, before.get(id) ?? template("entry")]));
  for (const [id, ui] of before) if (!entries.has(id)) ui.root.remove();
  const heldNames = new Set(models.flatMap((model) => model.names));
  models.forEach((model, place) => {
    const ui = entries.get(model.id);
    update(ui, model, heldNames);
    if (list.children[place] !== ui.root) list.insertBefore(ui.root, list.children[place] ?? null);
  });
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
    if (error.status === 401) show([]);
    else timer = setTimeout(refreshList, 5000);
    return;
  }
  show(models);
  note.textContent = models.length ? "" : "None yet. The models that you train appear here.";
  more.hidden = !cursor;
  timer = setTimeout(refreshList, models.some(isActive) ? 1000 : 15_000);
}

more.onclick = () => {
  pages += 1;
  refreshList();
};
