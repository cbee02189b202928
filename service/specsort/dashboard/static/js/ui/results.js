import { h } from "../dom.js";
import * as format from "../format.js";
import { to } from "../links.js";
import { amountLines } from "./amounts.js";
import { meter, table, time } from "./layout.js";
import { badge, checkTag, simulated, tag } from "./marks.js";

export const resultName = (result) => result.sample || "Unnamed";

function className({ label, nearest, held, membership }) {
  if (held) return h("small", "withheld");
  if (label != null) return h("strong", label);
  if (nearest == null) return null;
  // The only class of a model is nearest to everything.
  return Object.keys(membership ?? {}).length === 1 ? null : h("small", `nearest: ${nearest}`);
}

function answerCell(result) {
  const [name, amounts] = [className(result), amountLines(result.quantities)];
  return amounts.length ? [name, amounts] : name;
}

const sampleLink = (result) =>
  h(
    "div.row.name",
    h("a", { href: to.result(result.id) }, resultName(result)),
    checkTag(result),
    result.standard && tag("Standard"),
    (result.job || result.reclassified) && tag("Reclassified"),
    result.corrects && tag("Corrected"),
    simulated(result),
  );

const modelName = (result) => format.modelName(result.model, result.model_version);

// Confidence compares the known classes, so it says nothing of a spectrum that is like none of them.
function confidence(result) {
  const { verdict, confidence, conformity, nearest, held } = result;
  if (held || !["classified", "ambiguous"].includes(verdict)) return null;
  const fit = conformity?.[nearest];
  // A model of one class has nothing to compare with.
  return confidence == null && fit != null ? h("small", `fit: ${format.percent(fit)}`) : meter(confidence);
}

export const COLUMNS = {
  time: ["Time", (result) => h("span.muted", time(result.created_at))],
  sample: ["Sample", sampleLink],
  source: [
    "Sample",
    (result) => [
      sampleLink(result),
      result.file && h("small.origin", result.file),
      h(
        "small.origin.narrow",
        time(result.created_at),
        [result.instrument, result.model && modelName(result)].filter(Boolean).map((text) => ` · ${text}`),
      ),
    ],
  ],
  lot: ["Lot", (result) => result.lot, "optional breakable"],
  instrument: ["Instrument", (result) => result.instrument ?? h("span.muted", "upload"), "unbroken"],
  verdict: ["Verdict", (result) => badge(result.held ? "on_hold" : result.verdict)],
  class: ["Class", answerCell],
  confidence: ["Confidence", confidence, "optional"],
  model: ["Model", (result) => h("span.muted", modelName(result)), "optional"],
};

/** A column that gives way on a narrow screen, where "source" says the same. */
export const optional = (name) => [...COLUMNS[name].slice(0, 2), `optional ${COLUMNS[name][2] ?? ""}`];

/** A column is a name from `COLUMNS`, or one as `table` takes it. */
export function resultTable(results, ...columns) {
  const known = { ...COLUMNS };
  if (results.some(({ quantities }) => quantities)) known.class = ["Answer", answerCell];
  return table(
    columns.map((column) => (typeof column === "string" ? known[column] : column)),
    results,
  );
}
