// The cards of a ready model, in order.

import { call } from "./api.js";
import { batchCard } from "./batch.js";
import { codeCard } from "./code.js";
import { fanCard } from "./fan.js";
import { firstSteps, forecastCard, nextRow } from "./forecast.js";
import { monitorCard } from "./monitor.js";
import { qualityCards } from "./quality.js";
import { rowCard } from "./row.js";
import { Selection } from "./selection.js";

/** Returns the `cards`, and the `selection` that they share. */
export async function results(model, signal) {
  const get = (route, query) => call("GET", `models/${model.id}/${route}`, { query, signal });
  const [{ features }, history] = await Promise.all([
    get("profile"),
    model.time !== null && get("history", { steps: firstSteps(model) }),
  ]);
  // The row starts as one that the model was made for: the next moment, or else a new group.
  const given = history ? nextRow(model, history) : Object.fromEntries((model.group ?? []).map((name) => [name, null]));
  const selection = new Selection(model, features, given);
  const ordinary = features.filter(({ name }) => !Object.hasOwn(given, name));
  const cards = [
    history && forecastCard(selection, history),
    ordinary.length && fanCard(selection, ordinary),
    rowCard(selection),
    qualityCards(model),
    batchCard(model),
    monitorCard(selection),
    codeCard(selection),
  ];
  return { cards: cards.filter(Boolean), selection };
}
