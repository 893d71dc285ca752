// Calls to the service. Paths are relative, so the page also works behind a proxy's prefix.

import { inPageWords } from "./words.js";

const KEY = "qgp-key";

/** How far ahead the server gives a history. */
export const MOST_STEPS = 1000;

// The server tells any other file's format from its first bytes.
const mediaType = (file) => (/\.(csv|tsv|txt)$/i.test(file.name) ? "text/csv" : "application/octet-stream");

/** The API key, kept only as long as the tab. */
export const key = {
  get: () => sessionStorage.getItem(KEY) ?? "",
  set: (value) => sessionStorage.setItem(KEY, value),
  forget: () => sessionStorage.removeItem(KEY),
};

/** Fires "unauthorized" when a key is needed, "key" when one was entered, and "models" when those have changed. */
export const events = new EventTarget();

/** The Idempotency-Key of each write that may or may not have arrived, by what it asked for. */
const unsettled = new Map();

function idempotencyKey(write) {
  // Browsers offer `randomUUID` only on https and on localhost.
  if (!unsettled.has(write)) unsettled.set(write, crypto.getRandomValues(new Uint32Array(4)).join("-"));
  return unsettled.get(write);
}

/** A browser will not read a file that was saved again after it was chosen, and does not say so. */
async function whyUnsent(file) {
  try {
    await file?.slice(0, 1).arrayBuffer();
    return Object.assign(new Error("The server does not answer. Is it still running?"), { status: 0 });
  } catch {
    return new Error(`${file.name} has changed since you chose it, or cannot be opened. Drop or choose it again.`);
  }
}

/** The finished request, whose status is 0 if no reply came. `fetch` cannot tell how far an upload is. */
function transmit(method, url, { headers, body, signal, progress }) {
  signal?.throwIfAborted();
  const request = new XMLHttpRequest();
  const abort = () => request.abort();
  request.open(method, url);
  request.responseType = "blob";
  for (const [name, value] of Object.entries(headers)) if (value) request.setRequestHeader(name, value);
  if (progress) request.upload.onprogress = ({ loaded, total }) => progress(loaded / total);
  signal?.addEventListener("abort", abort);
  return new Promise((resolve) => {
    request.onloadend = () => resolve(request);
    request.send(body);
  }).finally(() => signal?.removeEventListener("abort", abort));
}

/** An empty field is not set, but in a list, "" is the name of a column that has none. Lists repeat their key. */
function search(query) {
  const given = Object.entries(query).filter(([, value]) => value !== "" && value != null);
  return new URLSearchParams(given.flatMap(([name, value]) => [value].flat().map((item) => [name, item])));
}

/**
 * The reply's `body` and `header(name)`, or an Error with the server's `status`, `code` and `detail`.
 * With `once`, sending the same again after a lost reply does not do the work twice.
 */
export async function send(method, path, { query = {}, json, file, accept, once, signal, progress, token } = {}) {
  const url = `${path}?${search(query)}`;
  const write = JSON.stringify([url, file?.name, file?.size, file?.lastModified]);
  token ??= key.get();
  const headers = {
    Accept: accept ?? "application/json",
    Authorization: token && `Bearer ${token}`,
    "Content-Type": file ? mediaType(file) : json && "application/json",
    "Idempotency-Key": once && idempotencyKey(write),
  };
  const reply = await transmit(method, url, { headers, body: file ?? JSON.stringify(json), signal, progress });
  const { status, response: body } = reply;
  signal?.throwIfAborted();
  if (!status) throw await whyUnsent(file);
  if (status < 500) unsettled.delete(write);
  if (status < 300) return { body, header: (name) => reply.getResponseHeader(name) };
  if (status === 401) events.dispatchEvent(new Event("unauthorized"));
  const { detail, code } = await new Response(body).json().catch(() => ({}));
  const message = detail ? inPageWords(detail) : `The server answered ${status} ${reply.statusText}.`;
  throw Object.assign(new Error(message), { status, code, detail });
}

export const parsed = async (reply) => JSON.parse(await reply.body.text());

/** The warnings of a reply that is CSV. */
export const warningsOf = (reply) => JSON.parse(reply.header("QGP-Warnings") ?? "[]");

/** As `send`, but the reply's JSON. */
export async function call(method, path, request = {}) {
  const value = await parsed(await send(method, path, request));
  request.signal?.throwIfAborted();
  return value;
}

export const modelsChanged = () => events.dispatchEvent(new Event("models"));

export const isActive = (model) => model.status === "queued" || model.status === "running";

export const addressOf = (model) => `#models/${model.id}`;

/** The `reference` in the page's address, which is a model's id or name, and the `part` of its page. */
export const addressed = () => location.hash.match(/^#\/?models\/(?<reference>[\w.-]+)\/*(?<part>\w*)$/)?.groups ?? {};

/** Show a model that `origin` has just made, unless the user has since gone elsewhere. */
export function openNew(model, origin) {
  if (origin.isConnected) location.hash = addressOf(model);
  modelsChanged();
}
