// The part of a model's page that keeps it in service.

import { html } from "../shared/dom.js";
import { groupsCard } from "./groups.js";
import { monitorCard } from "./monitor.js";
import { namesCard } from "./names.js";
import { outcomesCard } from "./outcomes.js";

/** `renamed` is told of each change to the model's names. */
export function keepPart(source, renamed) {
  const cards = [monitorCard(source), groupsCard(source), outcomesCard(source), namesCard(source, renamed)];
  return html("div", { class: "stack" }, ...cards.filter(Boolean));
}
