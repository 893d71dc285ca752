// Work that may fail: what a button asks for, which is tried once, and what a panel shows, which is tried until it loads.

import { events } from "./api.js";
import { write } from "./dom.js";

const [FIRST_PAUSE, LONGEST_PAUSE] = [1000, 8000]; // milliseconds between tries

/** Whether the same request may well succeed later. A status of 0 is no reply at all. */
export const isPassing = ({ status }) => status === 0 || status === 429 || status >= 500;

function report(alert, error) {
  write(alert, error.message);
  if (error instanceof TypeError) reportError(error); // the page's own fault, which belongs in the console too
}

/** Run `work` and show its error, if any, in `alert`. The `button` that asked for it waits meanwhile. */
export async function attempt(alert, work, button) {
  if (button.ariaDisabled) return;
  alert.textContent = "";
  button.ariaDisabled = "true"; // a button that is really disabled loses the keyboard's focus
  try {
    await work();
  } catch (error) {
    if (error.name !== "AbortError") report(alert, error);
    alert.scrollIntoView({ block: "nearest" });
  } finally {
    button.ariaDisabled = null;
  }
}

/** A source of abort signals, each of which ends the one before, so a slow old reply never wins. */
export function latest() {
  let controller;
  return () => {
    controller?.abort();
    controller = new AbortController();
    return controller.signal;
  };
}

/**
 * Returns `load()`, which runs `work(signal)` in place of any earlier run, and `load.cancel()`.
 * An error shows in `alert`. One that passes, or that a key would mend, is tried again until `life` is aborted.
 */
export function loader(alert, work, life = new AbortController().signal) {
  const nextRun = latest();

  async function run(pause) {
    const signal = AbortSignal.any([life, nextRun()]);
    try {
      await work(signal);
      if (!signal.aborted) write(alert, "");
    } catch (error) {
      if (signal.aborted) return;
      report(alert, error);
      const again = () => signal.aborted || run(Math.min(2 * pause, LONGEST_PAUSE));
      if (isPassing(error)) setTimeout(again, pause);
      if (error.status === 401) events.addEventListener("key", again, { signal });
    }
  }

  function load() {
    write(alert, "");
    return run(FIRST_PAUSE);
  }

  return Object.assign(load, { cancel: nextRun });
}
