// A drop zone, with the options that say how its file is read.

import { call } from "./api.js";
import { attempt, latest, template } from "./dom.js";
import { count } from "./format.js";

/**
 * Wire up `ui`'s drop zone. `show(columns)` is called with each file's columns, or with null if it is unreadable.
 * `review(columns)` follows each reading, also one that only other options set apart from the last.
 * Returns `choose(file)`, and `request(query)`, which gives what `send` needs to upload the file.
 */
export function upload(ui, show, review = () => {}) {
  const reading = template("reading").root;
  const nextRequest = latest();
  let file, shown;

  function request(query) {
    const inputs = [...reading.querySelectorAll("[name]")];
    const options = Object.fromEntries(inputs.map((input) => [input.name, input.value]));
    // Not at commas or spaces, which a value such as "-99,9" or "not known" holds.
    const missing = options.missing.split(";").map((value) => value.trim()).filter(Boolean);
    return { file, query: { ...options, missing, ...query } };
  }

  const inspect = () =>
    attempt(ui.error, async () => {
      const signal = nextRequest();
      ui.shape.textContent = "Reading…";
      try {
        const { rows, columns } = await call("POST", "columns", { ...request(), signal });
        ui.shape.textContent = `${count(rows, "row")}, ${count(columns.length, "column")}`;
        const layout = JSON.stringify([file.name, ...columns.map((column) => column.name)]);
        if (layout !== shown) show(columns); // otherwise the choices made so far still stand
        shown = layout;
        review(columns);
      } catch (error) {
        if (signal.aborted) return;
        ui.shape.textContent = "This file could not be read. Drop or choose another.";
        reading.open ||= error.status === 422;
        show(null);
        shown = undefined;
        throw error;
      }
    });

  async function choose(chosen) {
    if (!chosen) return;
    if (chosen.name !== file?.name) {
      // One file's decimal mark or date order could silently misread the next.
      for (const input of reading.querySelectorAll("[name]")) input.value = "";
      reading.open = false;
    }
    file = chosen;
    ui.file.value = ""; // so that choosing the same file again, once mended, counts as a change
    ui.filename.textContent = file.name;
    ui.drop.classList.add("filled");
    await inspect();
  }

  ui.reading.append(reading);
  reading.onchange = inspect;
  ui.file.onchange = () => choose(ui.file.files[0]);
  ui.drop.ondragover = () => ui.drop.classList.add("over");
  ui.drop.ondragleave = () => ui.drop.classList.remove("over");
  ui.drop.ondrop = (event) => {
    ui.drop.classList.remove("over");
    choose(event.dataTransfer.files[0]);
  };
  return { choose, request };
}
