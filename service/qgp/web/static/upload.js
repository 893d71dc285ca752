// A drop zone for a table, with the options that say how its file is read.

import { call, events, send } from "./api.js";
import { attempt, latest, template, withProgress } from "./dom.js";
import { count } from "./format.js";

/** The server would take JSON for a request's fields, and a model for text in some encoding. */
function refuseOtherKinds({ name }) {
  if (/\.(nd)?jsonl?$/i.test(name)) throw new Error("JSON files are not read here. Save the table as CSV or Parquet.");
  if (/\.qgp$/i.test(name)) throw new Error("This is a model, not a table. Import it, at the foot of “New model”.");
}

/** A place to drop a file or to choose one, which then goes to `choose`. */
export function dropZone(prompt, hint, choose) {
  const ui = template("drop");
  [ui.title.textContent, ui.hint.textContent] = [prompt, hint];
  function take(file) {
    if (!file) return;
    ui.title.textContent = file.name;
    ui.root.classList.add("filled");
    return choose(file);
  }
  ui.file.onchange = () => {
    take(ui.file.files[0]);
    ui.file.value = ""; // so that choosing the same file again, once mended, counts as a change
  };
  ui.root.ondragover = () => ui.root.classList.add("over");
  ui.root.ondragleave = () => ui.root.classList.remove("over");
  ui.root.ondrop = (event) => {
    ui.root.classList.remove("over");
    take(event.dataTransfer.files[0]);
  };
  return { root: ui.root, hint: ui.hint, take };
}

/**
 * `show(preview)` is called with each reading of the file, and with null from when that no longer holds.
 * `reset()` comes first if the file is another one. Returns the `root` element, `choose(file)`, and
 * `post(path, request, parent)`, which sends the file as it was read and shows its progress in `parent`.
 * Its reply also has that `file`, and `isSuperseded` if another was chosen meanwhile.
 */
export function tableUpload({ prompt, hint, show, reset = () => {} }) {
  const ui = template("upload");
  const zone = dropZone(prompt, hint, choose);
  const inputs = [...ui.reading.querySelectorAll("[name]")];
  const nextRequest = latest();
  let file, readWith, preview;

  function options() {
    const given = Object.fromEntries(inputs.map((input) => [input.name, input.value]));
    // Not at commas or spaces, which a value such as "-99,9" or "not known" holds.
    return {
      ...given,
      missing: given.missing
        .split(";")
        .map((value) => value.trim())
        .filter(Boolean),
    };
  }

  async function read() {
    const signal = nextRequest();
    readWith = options();
    show((preview = null));
    zone.hint.textContent = "Reading…";
    try {
      refuseOtherKinds(file);
      const request = { file, query: readWith, signal };
      preview = await withProgress(zone.root, (progress) => call("POST", "columns", { ...request, progress }));
    } catch (error) {
      if (signal.aborted) return;
      zone.hint.textContent = "This file could not be read. Drop or choose another.";
      ui.reading.open ||= error.status === 422;
      throw error;
    }
    zone.hint.textContent = `${count(preview.rows, "row")}, ${count(preview.columns.length, "column")}`;
    show(preview);
  }

  function choose(chosen) {
    if (chosen.name !== file?.name) {
      // One file's decimal mark or date order could silently misread the next.
      for (const input of inputs) input.value = "";
      reset();
    }
    file = chosen;
    ui.reading.hidden = false;
    ui.reading.open = inputs.some((input) => input.value); // an option is never at work unseen
    return attempt(ui.error, read);
  }

  async function post(path, { query, ...request }, parent) {
    if (!preview) throw new Error("The file has not been read yet.");
    const whole = { ...request, file, query: { ...readWith, ...query } };
    const reply = await withProgress(parent, (progress) => send("POST", path, { ...whole, progress }));
    return { ...reply, file: whole.file, isSuperseded: file !== whole.file };
  }

  ui.options.onchange = ui.options.onsubmit = (event) => {
    event.preventDefault();
    if (JSON.stringify(options()) !== JSON.stringify(readWith)) attempt(ui.error, read);
  };
  events.addEventListener("key", () => file && !preview && ui.root.isConnected && attempt(ui.error, read));
  ui.root.prepend(zone.root);
  return { root: ui.root, choose: zone.take, post };
}
