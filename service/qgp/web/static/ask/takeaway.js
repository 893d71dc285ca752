// Taking a forecast away: all series under the plan, as a file of their steps or of their totals.

import { send, warningsOf } from "../shared/api.js";
import { merged, saveCsv, showWarnings, template } from "../shared/dom.js";
import { attempt } from "../shared/loading.js";

/** Returns the `root`, and `show(history)`, which says what is forecast now, or with null that nothing is. */
export function takeaway(source, selection, plan) {
  const ui = template("takeaway");
  const { group, step } = source.model;
  let history;

  async function download(route, fields, name) {
    const { x, warnings } = await plan.allRows(history);
    const json = { x, tau: selection.levels, ...fields };
    const reply = await send("POST", source.path(route), { json, accept: "text/csv" });
    showWarnings(ui.warnings, merged(warningsOf(reply), warnings));
    saveCsv(reply.body, `${source.reference}-${name}`);
  }

  function show(shown) {
    history = shown;
    ui.root.hidden = !history;
    ui.totals.hidden = !history?.one_per_step;
    for (const notice of [ui.error, ui.warnings]) notice.replaceChildren();
  }

  if (group && step !== null) ui.steps.textContent = "Download all series";
  ui.steps.onclick = () => attempt(ui.error, () => download("quantiles", { keep: ["*"] }, "forecast"), ui.steps);
  ui.totals.onclick = () => attempt(ui.error, () => download("totals", { by: group }, "totals"), ui.totals);
  return { root: ui.root, show };
}
