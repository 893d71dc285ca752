// A drop zone for a table, with the options that say how its file is read.

import { call, send } from "./api.js";
import { template, withProgress } from "./dom.js";
import { unflag } from "./faults.js";
import { count } from "./format.js";
import { loader } from "./loading.js";

const LISTS = ["missing", "zero"]; // the options that take several values

/** The server would take JSON for a request's fields, and a model for text in some encoding. */
function refuseOtherKinds({ name }) {
  if (/\.(nd)?jsonl?$/i.test(name)) throw new Error("JSON files are not read here. Save the table as CSV or Parquet.");
  if (/\.qgp$/i.test(name)) throw new Error("This is a model, not a table. Import it, at the foot of “New model”.");
}

/** Not at commas or spaces, which a value such as "-99,9" or "not known" holds. */
const listOf = (text) => text.split(";").flatMap((value) => value.trim() || []);

/** A place to drop a file or to choose one, which then goes to `choose`. `clear()` empties it again. */
export function dropZone(prompt, hint, choose) {
  const ui = template("drop");
  function clear() {
    [ui.title.textContent, ui.hint.textContent] = [prompt, hint];
    ui.root.classList.remove("filled");
  }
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
  clear();
  return { root: ui.root, hint: ui.hint, take, clear };
}

/**
 * Puts a drop zone before `form`, which shows while there is a table to send. Each reading of the file empties
 * the `notices`, which were about the one before, and goes to `show(preview)`; `closed()` says that there is none.
 * If the file is another one, `reset()` comes first. Returns `root`, `choose(file)`, `clear()`, `ready()` and `post`.
 */
export function tableUpload(form, { prompt, hint, notices, show, closed = () => {}, reset = () => {}, life }) {
  const ui = template("upload");
  const zone = dropZone(prompt, hint, choose);
  const inputs = [...ui.options.querySelectorAll("[name]")];
  const options = () =>
    Object.fromEntries(inputs.map(({ name, value }) => [name, LISTS.includes(name) ? listOf(value) : value.trim()]));
  let file, readWith, reading;
  let isRead = false;

  async function read(signal) {
    [readWith, isRead] = [options(), false];
    zone.hint.textContent = "Reading…";
    let preview;
    try {
      refuseOtherKinds(file);
      const request = { file, query: readWith, signal };
      preview = await withProgress(zone.root, (progress) => call("POST", "columns", { ...request, progress }));
    } catch (error) {
      if (signal.aborted) return;
      zone.hint.textContent = "This file could not be read. Drop or choose another.";
      ui.reading.open ||= error.status === 422;
      close();
      throw error;
    }
    zone.hint.textContent = `${count(preview.rows, "row")}, ${count(preview.columns.length, "column")}`;
    clearNotices();
    [form.hidden, isRead] = [false, true];
    show(preview);
  }

  function clearNotices() {
    for (const notice of notices) notice.replaceChildren();
    unflag(form);
  }

  function close() {
    form.hidden = true;
    clearNotices();
    closed();
  }

  const load = loader(ui.error, read, life);

  function choose(chosen) {
    if (chosen.name !== file?.name) {
      ui.options.reset(); // one file's decimal mark or date order could silently misread the next
      reset();
    }
    file = chosen;
    close();
    ui.reading.hidden = false;
    ui.reading.open = inputs.some((input) => input.value); // an option is never at work unseen
    return (reading = load());
  }

  function clear() {
    load.cancel();
    zone.clear();
    [file, isRead, ui.reading.hidden] = [undefined, false, true];
    close();
  }

  /** Whether the file can be sent, once it has been read with the options as they are typed now. */
  async function ready() {
    if (file && JSON.stringify(options()) !== JSON.stringify(readWith)) reading = load();
    await reading;
    return isRead;
  }

  /** Send the file as it was read. The reply also has that `file`, and `isSuperseded` if another came meanwhile. */
  async function post(path, { query, ...request }) {
    if (!(await ready())) throw new DOMException("The cause shows at the drop zone.", "AbortError");
    const whole = { ...request, file, query: { ...readWith, ...query } };
    const reply = await withProgress(form, (progress) => send("POST", path, { ...whole, progress }));
    return { ...reply, file: whole.file, isSuperseded: file !== whole.file };
  }

  ui.options.onchange = ui.options.onsubmit = (event) => {
    event.preventDefault();
    ready();
  };
  ui.root.prepend(zone.root);
  form.before(ui.root);
  return { root: ui.root, choose: zone.take, clear, ready, post };
}
