// Quantities on the pages of a result, a model and a comparison.

import { h } from "../dom.js";
import * as format from "../format.js";
import { intervalText, rangeMark, rounded, valueText, withUnit } from "./amounts.js";
import { card, table } from "./layout.js";
import { plain } from "./references.js";

// Manifests of release 0.1 have none.
export const quantitiesOf = (manifest) => manifest?.quantities ?? [];
export const quantityNames = (manifest) => quantitiesOf(manifest).map(({ name }) => name);

const named = ["Quantity", ({ name }) => h("strong", name), "breakable"];
const error = (value, margin, unit) => (value == null ? format.NONE : withUnit(rounded(value, margin), unit));
const rmse = ({ validation, unit }) => error(validation.rmse, validation.rmse, unit);

export const errorLines = (manifest) =>
  quantitiesOf(manifest).map((each) => h("div.amount", h("small", `${each.name} RMSECV`), rmse(each)));

export function valuesCard({ quantities, held }) {
  const given = Object.entries(quantities ?? {});
  if (!given.length) return null;
  const figure = ([name, each]) =>
    h(
      "div",
      h("dt", name),
      h("dd", valueText(each)),
      each.value != null && h("dd.interval", intervalText(each), rangeMark(each)),
    );
  const about = given.some(([, { value }]) => value != null)
    ? "Under each value is its 95% interval."
    : held
      ? "Values are given once the hold is released."
      : "A spectrum that is unknown or a bad scan gets no value.";
  return card("Values", h("dl.figures", given.map(figure)), h("small", about));
}

export function validationCard(manifest) {
  const figure = (title, key, write) => [
    title,
    ({ validation }) => write(validation[key]),
    "number optional",
  ];
  const columns = [
    named,
    ["Trained range", ({ low, high, unit }) => withUnit(`${plain(low)} to ${plain(high)}`, unit)],
    ["Samples", ({ samples }) => format.whole(samples), "number optional"],
    ["RMSECV", rmse, "number"],
    ["Bias", ({ validation, unit }) => error(validation.bias, validation.rmse, unit), "number optional"],
    figure("Slope", "slope", format.fixed),
    ["R²", ({ validation }) => format.fixed(validation.r2, 3), "number"],
    figure("RPD", "rpd", (value) => format.fixed(value, 1)),
    figure("In their interval", "coverage", format.percent),
    figure("Given a value", "share_with_value", format.percent),
  ];
  const quantities = quantitiesOf(manifest);
  return quantities.length > 0 && card("Quantities in validation", table(columns, quantities));
}

export function shiftsCard({ quantities, version, active_version: active }) {
  const gap = (title, key, kind = "number") => [title, (each) => error(each[key], each.rms, each.unit), kind];
  const columns = [
    named,
    ["Spectra", ({ spectra }) => format.whole(spectra), "number optional"],
    gap("Mean", "mean"),
    gap("RMS", "rms"),
    gap("Largest", "largest", "number optional"),
    [`Outside v${active}'s interval`, ({ outside }) => format.whole(outside), "number"],
  ];
  return (
    quantities.length > 0 &&
    card(`Values of v${version} less those of v${active}`, table(columns, quantities))
  );
}
