import { h } from "../dom.js";
import * as format from "../format.js";
import { to } from "../links.js";
import { meter, table, time } from "./layout.js";
import { badge, checkTag, simulated, tag } from "./marks.js";

export const resultName = (result) => result.sample || "Unnamed";

function className({ label, nearest, held }) {
  if (held) return h("small", "withheld");
  if (label != null) return h("strong", label);
  return nearest == null ? null : h("small", `nearest: ${nearest}`);
}

export const COLUMNS = {
  time: ["Time", (result) => h("span.muted", time(result.created_at))],
  sample: [
    "Sample",
    (result) =>
      h(
        "div.row.name",
        h("a", { href: to.result(result.id) }, resultName(result)),
        checkTag(result),
        result.job && tag("Reclassified"),
        result.corrects && tag("Corrected"),
        simulated(result),
      ),
  ],
  lot: ["Lot", (result) => result.lot, "optional breakable"],
  instrument: ["Instrument", (result) => result.instrument ?? h("span.muted", "upload"), "unbroken"],
  verdict: ["Verdict", (result) => badge(result.held ? "on_hold" : result.verdict)],
  class: ["Class", className],
  // Confidence compares the known classes, so it says nothing of a spectrum that is like none of them.
  confidence: [
    "Confidence",
    (result) => meter(["classified", "ambiguous"].includes(result.verdict) ? result.confidence : null),
    "optional",
  ],
  model: [
    "Model",
    (result) => h("span.muted", format.modelName(result.model, result.model_version)),
    "optional",
  ],
};

/** A column is a name from `COLUMNS`, or one as `table` takes it. */
export const resultTable = (results, ...columns) =>
  table(
    columns.map((column) => (typeof column === "string" ? COLUMNS[column] : column)),
    results,
  );
