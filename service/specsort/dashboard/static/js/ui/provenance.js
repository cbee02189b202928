// What a model's version was made from.

import { h } from "../dom.js";
import * as format from "../format.js";
import { to } from "../links.js";
import { folded } from "./folded.js";
import { download } from "./forms.js";
import { card, facts, table } from "./layout.js";

const MOST_ROWS = 200;

const spectra = ["Spectra", (each) => format.whole(each.spectra), "number"];
const SOURCES = [
  ["File", (each) => each.name, "breakable"],
  ["SHA-256", (each) => h("code", each.sha256), "breakable"],
];
const SAMPLES = [["Sample", (each) => each.id, "breakable"], ["Class", (each) => each.label], spectra];
const EXCLUSIONS = [
  ["Sample", (each) => each.sample, "breakable"],
  ["Class", (each) => each.label, "optional"],
  spectra,
  ["Why", (each) => each.reason],
];

const listing = (rows, noun, columns) =>
  rows.length > 0 &&
  folded(
    format.count(rows.length, noun),
    table(columns, rows.slice(0, MOST_ROWS)),
    rows.length > MOST_ROWS && h("small", `The first ${MOST_ROWS} are shown; the download has them all.`),
  );

/** `address` is that of the route that gave `descent`. */
export function provenanceCard({ version, manifest, sha256 }, { dataset, provenance, fault }, address) {
  return card(
    [`Provenance of version ${version}`, provenance && download("Provenance JSON", address)],
    facts(
      ["Data set", dataset && h("a", { href: to.dataset(dataset) }, dataset)],
      ["Trained", manifest.trained_at && format.moment(manifest.trained_at)],
      ["Trained by", manifest.trained_by],
      ["With specsort", manifest.specsort_version],
      ["File's SHA-256", h("code.breakable", sha256)],
    ),
    provenance
      ? [
          listing(provenance.sources, "source file", SOURCES),
          listing(provenance.samples, "sample", SAMPLES),
          listing(provenance.exclusions, "exclusion", EXCLUSIONS) || h("small", "Nothing was excluded."),
        ]
      : h("small", fault ?? "This file is from a release that did not record its sources and samples."),
  );
}
