import { h } from "../dom.js";
import { linkButton } from "./forms.js";

/** Links through a list that comes newest first; `address(query)` is one of `to`. */
export function pager(address, query, next) {
  if (!query.before && !next) return null;
  return h(
    "nav.row.right",
    { "aria-label": "Pages" },
    query.before && linkButton("Newest", address({ ...query, before: null })),
    next && linkButton("Older", address({ ...query, before: next })),
  );
}
