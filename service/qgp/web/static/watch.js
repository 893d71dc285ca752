// Keeping an open model's record current: its job goes on, and others may rename or delete it.

import { call, events, isActive } from "./api.js";
import { latest } from "./dom.js";

const [WHILE_TRAINING, OTHERWISE] = [400, 3000]; // milliseconds between looks

/**
 * Call `show(model)` with the record as it stands, until `signal` ends it; or `fail(error)`.
 * A name only finds the model: from then on, the same one is followed. Returns `refresh()`, which looks at once.
 */
export function watch(reference, signal, show, fail) {
  const nextRequest = latest();
  let timer, model;

  async function refresh() {
    clearTimeout(timer);
    const own = AbortSignal.any([signal, nextRequest()]);
    try {
      if (!model || !document.hidden) {
        model = await call("GET", `models/${model?.id ?? reference}`, { signal: own });
        show(model);
      }
    } catch (error) {
      if (own.aborted) return;
      fail(error);
      // A model outlives a restart of the server, so only a refusal ends the watch.
      if (error.status < 500) return;
    }
    timer = setTimeout(refresh, model && isActive(model) ? WHILE_TRAINING : OTHERWISE);
  }

  document.addEventListener("visibilitychange", refresh, { signal });
  events.addEventListener("key", refresh, { signal });
  refresh();
  return refresh;
}
