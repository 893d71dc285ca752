// Taking a forecast away: all series under the plan, as a file of their steps or of their totals.

import { send, warningsOf } from "../shared/api.js";
import { merged, saveCsv, showWarnings, template } from "../shared/dom.js";
import { attempt } from "../shared/loading.js";

/**
 * `readHistory()` goes by the steps as they are typed now, which the figures on show may not do yet.
 * Returns the `root`, and `show(history)`, which says what is forecast, or with null that nothing is.
 */
export function takeaway(source, selection, plan, readHistory) {
  const ui = template("takeaway");
  const { group, step } = source.model;

  async function download(route, fields, name) {
    const { x, warnings } = await plan.allRows(await readHistory());
    const json = { x, tau: selection.levels, ...fields };
    const reply = await send("POST", source.path(route), { json, accept: "text/csv" });
    showWarnings(ui.warnings, merged(warningsOf(reply), warnings));
    saveCsv(reply.body, `${source.reference}-${name}`);
  }

  function show(history) {
    ui.root.hidden = !history;
    ui.totals.hidden = !history?.one_per_step;
    for (const notice of [ui.error, ui.warnings]) notice.replaceChildren();
  }

  if (group && step !== null) ui.steps.textContent = "Download all series";
  ui.steps.onclick = () => attempt(ui.error, () => download("quantiles", { keep: ["*"] }, "forecast"), ui.steps);
  ui.totals.onclick = () => attempt(ui.error, () => download("totals", { by: group }, "totals"), ui.totals);
  return { root: ui.root, show };
}
