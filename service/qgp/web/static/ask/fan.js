// The card that shows the fan along one feature, with the others as in the typed row.

import { fanPanel } from "../charts/fan-panel.js";
import { LEVELS, sortedWarnings } from "../charts/levels.js";
import { option, showWarnings, template } from "../shared/dom.js";
import { clock, count, listed, moment, rowSetting, setting } from "../shared/format.js";
import { about } from "../shared/words.js";
import { concerning } from "./row-form.js";

const DIRECTIONS = { dates: "The dates", weekdays: "The weekday", hours: "The time of day" };

const weekday = (cell) => moment(clock(cell), { weekday: "long" });

function fanOf(profile, feature, row) {
  const { grid, x, y, group, groups, alike, seen } = profile;
  const inGroup = (index) => group === null || groups[index] === row[group];
  const fan = { name: feature.name, type: grid.length > 1 ? feature.type : "category", grid, x, y };
  const marks = { alike: y.map((_, index) => inGroup(index) && (alike[index] ?? true)), open: seen?.map((is) => !is) };
  const days = profile.along === "weekdays" && { type: "category", grid: grid.map(weekday), x: x.map(weekday) };
  return { ...fan, ...marks, ...days };
}

/** Which dates a slice through a date is for. */
function dates({ along, held, grid }) {
  if (!along) return "";
  const day = moment(clock(grid[0]), { dateStyle: "medium" });
  const which = { dates: held, weekdays: `in the week of ${day} ${held}`, hours: `on ${day}` }[along].trim();
  const others = along === "dates" ? "" : " Rows of other dates may lie outside it.";
  return which && `The fan is for moments ${which}, like the one under “One row”.${others}`;
}

/** A sentence on the values at which the fan holds the features other than the `running` one, if there are any. */
function held(model, row, running) {
  const values = Object.entries(row).flatMap(([name, cell]) => (name === running ? [] : rowSetting(model, name, cell)));
  return (
    values.length &&
    `The fan is for ${listed(values, 4)}, as set under “One row”. Other kinds of rows may lie outside it.`
  );
}

export function fanCard(source, selection, features) {
  const ui = template("fan");
  const { model } = source;
  const panel = fanPanel(selection);
  let profile;

  /** Only a date's profile depends on the row. It opens along the part that matters most. */
  async function profileOf({ name, type }, signal) {
    const isKnown = profile?.feature === name;
    if (isKnown && type !== "datetime") return profile;
    const query = { feature: name, at: type === "datetime" ? selection.row[name] : null };
    const found = await source.get("profile", { ...query, along: isKnown ? ui.along.value : null }, signal);
    const [strongest = null] = found.directions;
    if (isKnown || strongest === found.along) return found;
    return source.get("profile", { ...query, along: strongest }, signal);
  }

  async function load(signal) {
    const { row } = selection;
    const feature = features.find(({ name }) => name === ui.feature.value);
    panel.wait();
    profile = await profileOf(feature, signal);
    ui.along.replaceChildren(...profile.directions.map((along) => option(along, DIRECTIONS[along])));
    ui.along.value = profile.along;
    ui.along.hidden = profile.directions.length < 2;

    const x = profile.grid.map((cell) => ({ ...row, [feature.name]: cell }));
    const { quantiles, warnings } = await source.ask("quantiles", { x, tau: LEVELS }, signal);
    const { ofRows, ofEnds } = sortedWarnings(warnings);
    const kinds = [profile.group !== null && `with ${setting(profile.group, row[profile.group])}`, profile.held];
    const legend = kinds.some(Boolean) ? `Rows ${kinds.filter(Boolean).join(", ")}` : "Training rows";
    ui.title.textContent = `${model.target} by ${feature.name}`;
    panel.show({ ...fanOf(profile, feature, row), quantiles, target: model.target }, legend, [
      held(model, row, feature.name),
      dates(profile),
      ...ofEnds,
      feature.levels.length > profile.grid.length &&
        `Only the ${profile.grid.length} most common categories are drawn.`,
    ]);
    showWarnings(
      ui.warnings,
      about(concerning(model, x[0], ofRows), (many) => `${count(many, "point")} of the fan`),
    );
  }

  const reload = source.keepLoaded(ui.error, load);
  const relevance = ({ name }) => model.diagnostics.relevance[name];
  ui.feature.append(...features.map(({ name }) => option(name)));
  ui.feature.value = features.reduce((best, each) => (relevance(each) > relevance(best) ? each : best)).name;
  ui.feature.onchange = ui.along.onchange = reload;
  ui.chooser.hidden = features.length < 2;
  ui.warnings.before(panel.root);
  if (selection.features.length > 1 || features[0].type === "datetime") selection.addEventListener("row", reload);
  return ui.root;
}
