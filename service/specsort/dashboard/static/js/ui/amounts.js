// How a value and its interval are written, as `specsort_models.amounts` writes them.

import { Problem } from "../api.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { state } from "./marks.js";

/** Of a text field, or null if it is empty. A number field would read "3,5" as 35 in some browsers. */
export function numberIn(control, name = control.labels[0].textContent) {
  const text = control.value.trim();
  if (!text) return null;
  if (/^[-+]?[1-9]\d{0,2},\d{3}$/.test(text))
    throw new Problem(422, {
      detail: `${name}: the comma of “${text}” may mark thousands. Use a point, or none.`,
    });
  if (!/^[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d{1,2})?$/i.test(text))
    throw new Problem(422, { detail: `${name}: “${text}” is not a number.` });
  return Number(text.replace(",", "."));
}

/** Enough to show two digits of a margin. */
const decimals = (margin) => (margin > 0 ? Math.min(Math.max(1 - Math.floor(Math.log10(margin)), 0), 9) : 2);

export const titleOf = ({ name, unit }) => (unit ? `${name} (${unit})` : name);

export const withUnit = (number, unit) => `${number}${!unit ? "" : unit === "%" ? unit : ` ${unit}`}`;

/** As exact as `margin` warrants. */
export const rounded = (number, margin) => format.fixed(number, decimals(margin)).replace(/^-(?=[0.]+$)/, "");

/** As in "0.42%". */
export const valueText = ({ value, high, unit }) =>
  value == null ? "withheld" : withUnit(rounded(value, high - value), unit);

/** As in "0.31 to 0.53". */
export const intervalText = ({ value, low, high }) =>
  value == null ? null : `${rounded(low, high - value)} to ${rounded(high, high - value)}`;

export const rangeMark = ({ in_range }) => in_range === false && state("warn", "Outside the trained range");

/** The value, its interval and any warning. */
export const amount = (given) =>
  given.value == null
    ? h("small", "withheld")
    : h(
        "span.amount",
        h("strong", valueText(given)),
        h("small", `(${intervalText(given)})`),
        rangeMark(given),
      );

/** For a table's cell: a line for each quantity that has a value. */
export const amountLines = (quantities) =>
  Object.entries(quantities ?? {})
    .filter(([, { value }]) => value != null)
    .map(([name, given]) =>
      h(
        "div.amount",
        { title: `95% interval: ${intervalText(given)}` },
        h("small", name),
        h("strong", valueText(given)),
        given.in_range === false && state("warn", "Out of range"),
      ),
    );
