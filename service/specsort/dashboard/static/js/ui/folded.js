import { h } from "../dom.js";

/** Content that opens under its title. */
export const folded = (title, ...children) =>
  h("details.folded", h("summary", title), h("div.stack", children));
