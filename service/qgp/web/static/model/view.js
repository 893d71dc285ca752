// The view of one model: its progress while it trains, and then its three parts.

import { askPart } from "../ask/part.js";
import { askForName } from "../keep/names.js";
import { keepPart } from "../keep/part.js";
import { isActive, modelsChanged, send } from "../shared/api.js";
import { save, showWarnings, template, write } from "../shared/dom.js";
import { count, created, listed, percent, title, usedFeatures } from "../shared/format.js";
import { attempt, latest } from "../shared/loading.js";
import { inPageWords } from "../shared/words.js";
import { trustPart } from "../trust/part.js";
import { askToDelete } from "./deletion.js";
import { Source } from "./source.js";
import { watch } from "./watch.js";

const PARTS = { ask: askPart, trust: trustPart, keep: keepPart };
const FEW_WARNINGS = 2; // any more are folded away, so that they do not bury the answer

function facts(model) {
  const used = usedFeatures(model);
  const what = used.length ? `${model.target} from ${listed(used, 4)}` : model.target;
  return [what, count(model.rows, "row"), created(model)].join(" · ");
}

/** `reference` is an id or a name. Returns it with the `root`, and `open(part)`, which shows another part. */
export function modelView(reference, part, signal) {
  const ui = template("model");
  const nextModel = latest();
  let model, source, built;
  let news = []; // what has happened to its names while it was on show

  function show(record) {
    const before = model;
    model = record;
    write(ui.trouble, model.status === "failed" ? `Training failed. ${inPageWords(model.error.detail)}` : "");
    if (JSON.stringify(model) === JSON.stringify(before)) return;
    if (before && before.id !== model.id) {
      news = [{ message: `The name ${reference} has moved to another model, which this page now shows.` }];
    }
    showRecord();
    if (model.status === "ready") showParts();
    showNotes();
    const standing = ({ id, status, names }) => String([id, status, names]);
    if (before && standing(before) !== standing(model)) modelsChanged();
  }

  function showRecord() {
    const { stage, fraction } = model.progress;
    write(ui.title, title(model));
    document.title = `${title(model)} · qgp`;
    write(ui.facts, facts(model));
    ui.actions.hidden = false;
    ui.job.hidden = ui.cancel.hidden = !isActive(model);
    ui.name.hidden = ui.export.hidden = ui.tabs.hidden = model.status !== "ready";
    write(ui.stage, model.status === "queued" ? "Waiting for a free training slot" : `Training: ${stage}`);
    write(ui.percent, percent(fraction));
    ui.progress.value = fraction;
  }

  function showNotes() {
    const lost = [...(source?.everNamed ?? [])].filter((name) => !model.names.includes(name));
    const notes = lost.map((name) => `The name ${name} no longer points at this model.`);
    if (model.status === "cancelled") notes.push("Training was cancelled, so there is no model.");
    showWarnings(ui.notes, [...notes.map((message) => ({ message })), ...news]);
    showWarnings(ui.warnings, model.warnings);
    write(ui.warned, `${count(model.warnings.length, "warning")} from training`);
    ui.folded.hidden = !model.warnings.length;
    ui.folded.open = model.warnings.length <= FEW_WARNINGS;
  }

  function showParts() {
    const isAnother = source?.model.id !== model.id;
    if (isAnother) {
      [source, built] = [new Source(AbortSignal.any([signal, nextModel()])), {}];
      ui.parts.replaceChildren();
    }
    // A model that holds a name is asked by it even at its id's address, or outcomes would miss the name.
    source.follow(model, reference === model.id ? (model.names[0] ?? model.id) : reference);
    if (isAnother) open(part);
  }

  /** A part is built when it is first opened, and keeps what was typed in it from then on. */
  function open(wanted) {
    part = Object.hasOwn(PARTS, wanted) ? wanted : "ask";
    for (const tab of ui.tabs.children) {
      tab.href = `#models/${reference}/${tab.dataset.part}`;
      tab.ariaCurrent = tab.dataset.part === part ? "page" : null;
    }
    if (!source) return;
    built[part] ??= ui.parts.appendChild(PARTS[part](source, renamed));
    for (const root of ui.parts.children) root.hidden = root !== built[part];
  }

  function fail(error) {
    if (!model || error.status !== 404) return write(ui.trouble, error.message);
    // The name is gone, but its model may not be.
    if (reference !== model.id) return location.replace(`#models/${model.id}/${part}`);
    write(ui.trouble, "This model has been deleted.");
    nextModel();
    for (const gone of [ui.actions, ui.job, ui.notes, ui.folded, ui.tabs, ui.parts]) gone.remove();
    modelsChanged();
  }

  /** `reply` is the server's, if a name was set. */
  function renamed(reply) {
    const known = new Set(model.warnings.map(({ message }) => message));
    news = reply?.warnings.filter(({ message }) => !known.has(message)) ?? [];
    showNotes();
    refresh();
  }

  async function download() {
    const { body } = await send("GET", `models/${model.id}/export`, { accept: "*/*" });
    save(body, `${model.names[0] ?? model.id}.qgp`);
  }

  const action = (button, work) => (button.onclick = () => attempt(ui.error, work, button));
  action(ui.name, () => askForName(model, model.name ?? "", renamed));
  action(ui.export, download);
  action(ui.cancel, () => send("POST", `models/${model.id}/cancel`));
  action(ui.remove, () => askToDelete(model));
  const refresh = watch(reference, signal, show, fail);
  open(part);
  return { root: ui.root, reference, open };
}
