// The part of a model's page that answers questions. The answer that the model was made for comes first.

import { html } from "../shared/dom.js";
import { timeOf } from "../shared/format.js";
import { batchCard } from "./batch.js";
import { codeCard } from "./code.js";
import { fanCard } from "./fan.js";
import { firstSteps, forecastCard } from "./forecast.js";
import { Plan } from "./plan.js";
import { rowCard } from "./row.js";
import { Selection } from "./selection.js";

async function cards(source, signal) {
  const { model } = source;
  const [{ features }, history] = await Promise.all([
    source.get("profile", {}, signal),
    model.time !== null && source.get("history", { steps: firstSteps(model) }, signal),
  ]);
  const ordinary = features.filter(({ name }) => name !== timeOf(model) && !model.group?.includes(name));
  const plan = history && new Plan(source, ordinary);
  // The row starts as one that the model was made for: the next moment, or else a new group.
  const [next] = history ? await plan.rows(history) : [];
  const given = next ?? Object.fromEntries((model.group ?? []).map((name) => [name, null]));
  const selection = new Selection(model, features, given);
  // Durations that begin at odd times, as tickets do, have no next step and no total.
  const hasForecast = history && !(model.event && model.step === null);
  return [
    hasForecast && forecastCard(source, selection, plan, history),
    rowCard(source, selection, (series) => (history ? plan.held(history, series) : {})),
    ordinary.length && fanCard(source, selection, ordinary),
    batchCard(source),
    codeCard(source, selection),
  ].filter(Boolean);
}

export function askPart(source) {
  const alert = html("p", { class: "error", role: "alert" });
  const root = html("div", { class: "stack results" }, alert);
  source.loader(alert, async (signal) => root.append(...(await cards(source, signal))))();
  return root;
}
