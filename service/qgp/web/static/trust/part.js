// The part of a model's page that says how far its answers can be trusted.

import { html } from "../shared/dom.js";
import { backtestCard } from "./backtest.js";
import { compareCard } from "./compare.js";
import { optionsCard } from "./options.js";
import { breakdownCard, calibrationCard, relevanceCard } from "./quality.js";

const pair = (...cards) => html("div", { class: "pair" }, ...cards.filter(Boolean));

export function trustPart(source) {
  const { model } = source;
  return html(
    "div",
    { class: "stack" },
    pair(calibrationCard(model), breakdownCard(model)),
    backtestCard(source) ?? "",
    pair(relevanceCard(model), optionsCard(model)),
    compareCard(source),
  );
}
