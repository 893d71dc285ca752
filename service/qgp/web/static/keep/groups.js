// Which groups of the recorded outcomes are off, such as the one shop among many.

import { clipped, option, tableRow, template } from "../shared/dom.js";
import { count, coverageCells, listed, number } from "../shared/format.js";

const MOST_SHOWN = 200;
const STATUSES = { drifted: "Drifted", doubtful: "Looks off", ok: "Holds", too_few_rows: "Too few rows" };
const rank = ({ status }) => Object.keys(STATUSES).indexOf(status);
const nameOf = ({ value }) => value ?? "(missing)";

function sentence(groups) {
  for (const [status, verb] of [
    ["drifted", "drifted"],
    ["doubtful", "may be off"],
  ]) {
    const off = groups.filter((group) => group.status === status).map(nameOf);
    if (off.length) return `${off.length} of ${count(groups.length, "group")} ${verb}: ${listed(off, 6)}.`;
  }
  const isJudged = groups.some(({ status }) => status === "ok");
  return isJudged ? "No group is known to be off." : "No group has enough outcomes to tell.";
}

/** Null for a model that has no category to tell rows apart by. */
export function groupsCard(source) {
  const { features, group } = source.model;
  const columns = features.filter(({ type }) => type === "category").map(({ name }) => name);
  if (!columns.length) return null;
  const ui = template("groups");
  ui.by.append(...columns.map((name) => option(name)));
  ui.by.value = group?.[0] ?? columns[0];
  ui.by.onchange = source.keepLoaded(ui.error, async (signal) => {
    ui.root.hidden = false;
    for (const part of [ui.verdict, ui.rows]) part.replaceChildren();
    const { groups, rows, tau } = await source.get("monitor", { by: ui.by.value }, signal);
    ui.root.hidden = !rows;
    ui.verdict.append(sentence(groups), groups.length > MOST_SHOWN ? ` The first ${MOST_SHOWN} are listed.` : "");
    for (const each of groups.toSorted((first, second) => rank(first) - rank(second)).slice(0, MOST_SHOWN)) {
      const cells = [STATUSES[each.status], number(each.rows), ...coverageCells(tau, each)];
      ui.rows.appendChild(tableRow(clipped(nameOf(each), 30), cells)).className = each.status;
    }
  });
  return ui.root;
}
