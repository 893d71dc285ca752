// How a model was trained.

import { addressOf } from "../shared/api.js";
import { html, template } from "../shared/dom.js";
import { count, created, listed } from "../shared/format.js";
import { choiceOf, labelOf } from "../shared/words.js";

function written(value) {
  if (Array.isArray(value)) return listed(value.map(String), 30);
  return typeof value === "object" || value === "\t" ? JSON.stringify(value) : String(value);
}

export function optionsCard(model) {
  const ui = template("options");
  const { update } = model.diagnostics;
  const lines = [
    ...Object.entries({ method: model.method, ...model.options }).map(([name, value]) => [
      labelOf(name),
      choiceOf(name, value) ?? written(value),
    ]),
    ["Id", model.id],
    ["Created", created(model)],
    ["Fitted in", model.fit_seconds != null && `${model.fit_seconds.toFixed(1)} s`],
    ["By qgp", model.version],
    ["Updated from", model.parent && html("a", { href: addressOf({ id: model.parent }) }, model.parent)],
    [
      "With",
      update && `${count(update.new_rows, "new row")}${update.retuned ? `, and tuned anew: ${update.reason}` : ""}`,
    ],
  ];
  ui.list.append(
    ...lines.filter(([, value]) => value).flatMap(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]),
  );
  ui.unrecorded.hidden = Boolean(model.options);
  return ui.root;
}
