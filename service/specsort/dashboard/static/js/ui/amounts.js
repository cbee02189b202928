// How a value and its interval are written, as `specsort_models.amounts` writes them.

import { h } from "../dom.js";
import * as format from "../format.js";
import { state } from "./marks.js";

/** Enough to show two digits of a margin. */
export const decimals = (margin) =>
  margin > 0 ? Math.min(Math.max(1 - Math.floor(Math.log10(margin)), 0), 9) : 2;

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
