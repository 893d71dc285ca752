// The list of models beside the view. Entries are changed in place, so that a click or the focus is never lost.

import { addressed, call, isActive } from "../shared/api.js";
import { afterTyping, template, write } from "../shared/dom.js";
import { count, created, percent, title } from "../shared/format.js";
import { latest } from "../shared/loading.js";

const PAGE = 20;
const SEARCHED_PAGE = 500; // a search goes through the older models too, until it has a page of them
const [list, note, more, search] = ["models", "models-note", "more", "search"].map((id) => document.getElementById(id));
const nextRequest = latest();
let entries = new Map();
let pages = 1;
let timer;

function matches(model, words) {
  const text = [...model.names, model.name, model.target, model.id].join(" ").toLowerCase();
  return words.every((word) => text.includes(word));
}

function update(ui, model, drifted) {
  const hasDrifted = model.names.some((name) => drifted.includes(name));
  const isFormer = model.status === "ready" && !model.names.length && model.name;
  const status = hasDrifted ? "drifted" : isFormer ? "replaced" : model.status;
  const naming = !model.names.length && model.name && `${isFormer ? "was" : "for"} ${model.name}`;
  ui.link.href = `#models/${model.names[0] ?? model.id}`;
  ui.link.title = title(model);
  ui.link.ariaCurrent = [model.id, ...model.names].includes(addressed().reference) ? "page" : null;
  ui.name.className = model.names.length ? "named" : "";
  ui.status.className = `status ${status}`;
  write(ui.name, title(model));
  write(ui.status, status === "running" ? percent(model.progress.fraction) : status);
  write(ui.facts, [naming || count(model.rows, "row"), created(model)].join(" · "));
}

function show(models, drifted) {
  const before = entries;
  entries = new Map(models.map(({ id }) => [id, before.get(id) ?? template("entry")]));
  for (const [id, ui] of before) if (!entries.has(id)) ui.root.remove();
  models.forEach((model, place) => {
    const ui = entries.get(model.id);
    update(ui, model, drifted);
    if (list.children[place] !== ui.root) list.insertBefore(ui.root, list.children[place] ?? null);
  });
}

export async function refreshList() {
  clearTimeout(timer);
  const signal = nextRequest();
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const [models, limit] = [[], words.length ? SEARCHED_PAGE : PAGE];
  let reply;
  try {
    do {
      reply = await call("GET", "models", { query: { limit, cursor: reply?.next }, signal });
      models.push(...reply.models.filter((model) => matches(model, words)));
    } while (reply.next && models.length < pages * PAGE);
  } catch (error) {
    if (signal.aborted) return;
    write(note, error.status === 401 ? "Enter an API key to see the models." : error.message);
    if (error.status === 401) show([], []);
    else timer = setTimeout(refreshList, 5000);
    return;
  }
  const shown = models.slice(0, pages * PAGE);
  const none = words.length
    ? "No model has that in its name, target or id."
    : "None yet. Those that you train appear here.";
  show(shown, reply.drifted);
  write(note, shown.length ? "" : none);
  more.hidden = !reply.next && shown.length === models.length;
  timer = setTimeout(refreshList, shown.some(isActive) ? 1000 : 15_000);
}

more.onclick = () => {
  pages += 1;
  refreshList();
};
search.oninput = afterTyping(() => {
  pages = 1;
  refreshList();
});
