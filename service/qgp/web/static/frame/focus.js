// When the control that has the focus goes, a browser sends the keyboard back to the top. This keeps it nearby.

let trail = []; // the last control to have the focus outside a dialog, and what lies around it

function restore() {
  const [control, ...around] = trail;
  if (!control || control.checkVisibility() || document.querySelector("dialog[open]")) return;
  const place = around.find((node) => node.matches?.("section, main, aside") && node.checkVisibility());
  if (!place) return;
  place.tabIndex = -1;
  place.focus({ preventScroll: true });
}

export function keepFocus() {
  addEventListener("focusin", (event) => {
    if (!event.target.closest("dialog")) trail = event.composedPath();
  });
  new MutationObserver(restore).observe(document.body, { subtree: true, childList: true, attributeFilter: ["hidden"] });
}
