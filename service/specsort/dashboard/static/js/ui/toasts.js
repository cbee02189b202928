import { h } from "../dom.js";
import { icon } from "./icons.js";
import { notice } from "./layout.js";

const SHOWN_MS = 5000;

export const toasts = h("div.toasts", { role: "status" });

export function announce(text) {
  const toast = notice("good", text);
  toasts.replaceChildren(toast);
  setTimeout(() => toast.remove(), SHOWN_MS);
}

/** A failure stays until it is dismissed or something else is tried. */
export function complain(text) {
  const onclick = () => toasts.replaceChildren();
  toasts.replaceChildren(
    notice("bad", text, h("button.quiet", { onclick, "aria-label": "Dismiss" }, icon("close"))),
  );
}
