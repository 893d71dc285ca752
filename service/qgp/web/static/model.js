// The view of one model: its progress while it trains, and then its results.

import { isActive, modelsChanged, send } from "./api.js";
import { askToDelete } from "./deletion.js";
import { attempt, save, showWarnings, template, write } from "./dom.js";
import { count, listed, percent, title, usedFeatures } from "./format.js";
import { askForName, namesCard } from "./names.js";
import { optionsCard } from "./options.js";
import { results } from "./results.js";
import { watch } from "./watch.js";

function facts(model) {
  const used = usedFeatures(model);
  const parts = [
    used.length ? `${model.target} from ${listed(used, 4)}` : model.target,
    count(model.rows, "row"),
    model.fit_seconds == null ? model.method : `${model.method}, fitted in ${model.fit_seconds.toFixed(1)} s`,
    model.id,
  ];
  return parts.join(" · ");
}

export function modelView(reference, signal) {
  const ui = template("model");
  const names = namesCard(renamed);
  const everNamed = new Set();
  let model, loading;
  let ofNaming = []; // the server's warnings about the last name that was set here

  function show(record) {
    const before = model;
    model = record;
    write(ui.trouble, model.status === "failed" ? `Training failed. ${model.error.detail}` : "");
    if (JSON.stringify(model) !== JSON.stringify(before)) showRecord();
    if (before && (before.status !== model.status || String(before.names) !== String(model.names))) modelsChanged();
    if (model.status === "ready") loading ??= showResults();
  }

  function showRecord() {
    const isReady = model.status === "ready";
    write(ui.title, title(model));
    document.title = `${title(model)} · qgp`;
    write(ui.facts, facts(model));
    ui.actions.hidden = false;
    ui.job.hidden = ui.cancel.hidden = !isActive(model);
    ui.name.hidden = ui.export.hidden = ui.about.hidden = !isReady;
    const { stage, fraction } = model.progress;
    write(ui.stage, model.status === "queued" ? "Waiting for a free training slot" : `Training: ${stage}`);
    write(ui.percent, percent(fraction));
    ui.progress.value = fraction;

    for (const name of isReady ? [...model.names, model.name] : []) if (name) everNamed.add(name);
    const lost = [...everNamed].filter((name) => !model.names.includes(name));
    const notes = lost.map((name) => `The name ${name} no longer points at this model. See Names, below.`);
    if (model.status === "cancelled") notes.push("Training was cancelled, so there is no model.");
    const messages = new Set([...notes, ...[...ofNaming, ...model.warnings].map(({ message }) => message)]);
    showWarnings(
      ui.warnings,
      [...messages].map((message) => ({ message })),
    );
    if (!isReady) return;
    ui.about.replaceChildren(optionsCard(model), names.root);
    names.show(model, [...everNamed]);
    loading?.then((selection) => selection?.change("model", model));
  }

  async function showResults() {
    try {
      const { cards, selection } = await results(model, signal);
      ui.results.replaceChildren(...cards);
      ui.unloaded.textContent = "";
      return selection;
    } catch (error) {
      ui.unloaded.textContent = error.message;
      if (!(error.status < 500) || error.status === 401) loading = undefined; // the next look tries again
    }
  }

  function fail(error) {
    const isDeleted = model && error.status === 404;
    write(ui.trouble, isDeleted ? "This model has been deleted." : error.message);
    if (!isDeleted) return;
    for (const part of [ui.actions, ui.job, ui.warnings, ui.results, ui.about]) part.remove();
    modelsChanged();
  }

  function renamed(reply) {
    ofNaming = reply?.warnings ?? [];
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
  return ui.root;
}
