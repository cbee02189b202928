// Limits and known values: the fields that ask for them, and a sample's amounts beside them.

import { h } from "../dom.js";
import { amount, numberIn, titleOf } from "./amounts.js";
import { field, input } from "./forms.js";
import { card, table } from "./layout.js";
import { badge, sampleVerdict } from "./marks.js";

// The keys that the service takes, with their labels.
export const LIMITS = { min: "Lowest", max: "Highest" };
export const KNOWN = { value: "Known", tolerance: "Tolerance for" };

/** A row of fields for each of a manifest's quantities. `read()` gives those that were filled in. */
export function amountFields(quantities, keys, given = {}) {
  const rows = quantities.map(({ name, unit }) => {
    const controls = Object.keys(keys).map((key) => [
      key,
      input(null, { inputmode: "decimal", value: given[name]?.unit === unit ? given[name][key] : null }),
    ]);
    const labelled = ([key, control]) => field(`${keys[key]} ${titleOf({ name, unit })}`, control);
    return { name, controls, element: h("div.fields.pair", controls.map(labelled)) };
  });
  const filled = ({ name, controls }) => {
    const typed = controls.filter(([, control]) => control.value.trim());
    return typed.length
      ? [[name, Object.fromEntries(typed.map(([key, control]) => [key, numberIn(control)]))]]
      : [];
  };
  return {
    elements: rows.map(({ element }) => element),
    read: () => Object.fromEntries(rows.flatMap(filled)),
  };
}

/** The replicates' mean of each quantity, with what is required of it. */
export function amountsCard({ quantities, check, held }) {
  const rows = Object.entries(quantities);
  const quantity = ([name, { required }]) => [h("strong", name), required && h("div", h("small", required))];
  const mean = ([, { mean }]) => (mean ? amount(mean) : held ? h("small", "withheld") : null);
  const outcome = ([, { verdict }]) => verdict && badge(sampleVerdict({ check, verdict }));
  const columns = [
    ["Quantity", quantity],
    ["Mean (95% interval)", (row) => h("div.row", mean(row), outcome(row))],
  ];
  return rows.length > 0 && card("Amounts", table(columns, rows));
}
