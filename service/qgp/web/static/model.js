// The view of one model: its progress while it trains, and then its results.

import { call, isActive, modelsChanged, send } from "./api.js";
import { batchCard } from "./batch.js";
import { codeCard } from "./code.js";
import { ask, attempt, showWarnings, sleep, template } from "./dom.js";
import { fanCard } from "./fan.js";
import { count, isReplaced, listed, percent, title } from "./format.js";
import { qualityCards } from "./quality.js";
import { rowCard } from "./row.js";
import { Selection } from "./selection.js";

function facts(model) {
  const used = model.features.filter((feature) => feature.type !== "ignored").map((feature) => feature.name);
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
  let model, selection;

  function show(update) {
    model = update;
    ui.title.textContent = title(model);
    document.title = `${ui.title.textContent} · qgp`;
    ui.facts.textContent = facts(model);
    ui.job.hidden = ui.cancel.hidden = !isActive(model);
    ui.name.hidden = model.status !== "ready";
    ui.remove.hidden = false;
    const { stage, fraction } = model.progress;
    const heading = model.status === "queued" ? "Waiting for a free training slot" : `Training: ${stage}`;
    if (ui.stage.textContent !== heading) ui.stage.textContent = heading; // a screen reader speaks each change
    ui.percent.textContent = percent(fraction);
    ui.progress.value = fraction;
    const notes = [
      model.status === "cancelled" && "Training was cancelled, so there is no model.",
      isReplaced(model) && `The name ${model.name} now points to another model. Use Name to point it back here.`,
    ];
    showWarnings(ui.warnings, [...notes.filter(Boolean).map((message) => ({ message })), ...model.warnings]);
    ui.error.textContent = model.status === "failed" ? `Training failed. ${model.error.detail}` : "";
  }

  async function follow() {
    show(await call("GET", `models/${reference}`, { signal }));
    while (isActive(model)) {
      await sleep(400);
      try {
        show(await call("GET", `models/${model.id}`, { signal }));
      } catch (error) {
        // The job outlives a restart of the server, so only a refusal ends the wait.
        if (signal.aborted || error.status < 500) throw error;
        ui.error.textContent = error.message;
      }
    }
    modelsChanged();
    if (model.status !== "ready") return;
    const profile = await call("GET", `models/${model.id}/profile`, { signal });
    selection = new Selection(model, profile.features);
    if (profile.feature != null) ui.results.append(fanCard(selection, profile));
    ui.results.append(rowCard(selection), qualityCards(model), batchCard(model), codeCard(selection));
  }

  ui.name.onclick = () =>
    ask({
      title: "Name this model",
      text: "Callers can use a name in place of the id. If another model has this name, its callers switch to this one at once.",
      label: "Name",
      value: model.name ?? "",
      confirm: "Set the name",
      async action(name) {
        if (!/^[a-z0-9][a-z0-9._-]*$/.test(name)) {
          throw new Error("Use lower-case letters and digits, with dots, dashes or underscores between them.");
        }
        show(await call("PUT", `names/${name}`, { json: { model: model.id } }));
        selection?.change("model", model);
        modelsChanged();
      },
    });

  ui.remove.onclick = () =>
    ask({
      title: `Delete ${ui.title.textContent}?`,
      text: `The model and its data are removed for good.${model.names.length ? " Its name returns to the model that had it before, if any." : ""}`,
      confirm: "Delete the model",
      danger: true,
      async action() {
        await send("DELETE", `models/${model.id}`);
        location.hash = "";
      },
    });

  ui.cancel.onclick = () => attempt(ui.error, () => send("POST", `models/${model.id}/cancel`), ui.cancel);

  ui.job.hidden = ui.cancel.hidden = ui.name.hidden = ui.remove.hidden = true;
  attempt(ui.error, follow);
  return ui.root;
}
