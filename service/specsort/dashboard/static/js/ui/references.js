// Reference values on a data set's page: what it has, a file of values, and typing them.

import { path, post, withoutBlanks } from "../api.js";
import { fill, h } from "../dom.js";
import * as format from "../format.js";
import { numberIn, titleOf, withUnit } from "./amounts.js";
import { formWith } from "./dropzone.js";
import { ask, button, field, fileInput, input, reasonField, suggesting } from "./forms.js";
import { table } from "./layout.js";
import { announce } from "./toasts.js";

/** The label of spectra that have reference values alone. */
export const NO_CLASS = "(no class)";

export const realClasses = (classes) => classes.filter(({ label }) => label !== NO_CLASS);
export const plain = (value) => (value == null ? null : String(Number(value.toPrecision(6))));

const valueIn = ({ quantities }, name) => (Object.hasOwn(quantities, name) ? quantities[name] : null);

export const valueColumns = ({ quantities }) =>
  quantities.map((each, at) => [
    titleOf(each),
    (row) => plain(valueIn(row, each.name)),
    at ? "number optional" : "number",
  ]);

/** What a drop has of each quantity. */
export const rangeTable = (quantities) =>
  table(
    [
      ["Quantity", ({ name }) => h("strong", name), "breakable"],
      [
        "Range",
        ({ low, high, unit }) => (low == null ? null : withUnit(`${plain(low)} to ${plain(high)}`, unit)),
      ],
      ["Samples with a value", ({ samples }) => format.whole(samples), "number"],
    ],
    quantities,
  );

function tell(counts) {
  const words = { added: "added", changed: "changed", removed: "removed", known: "as before" };
  const parts = Object.keys(words).filter((key) => counts[key]);
  announce(
    `Values: ${parts.map((key) => `${format.whole(counts[key])} ${words[key]}`).join(", ") || "none changed"}.`,
  );
}

function askForValues({ name, quantities }, rows, onChanged) {
  const samples = [...new Map(rows.map((row) => [row.sample, row])).values()];
  const which = suggesting(
    "Quantity",
    "quantity",
    quantities.map((each) => each.name),
    { required: true, value: quantities[0]?.name, placeholder: "Such as fat" },
  );
  const unit = input("unit", { placeholder: "Such as %" });
  const boxes = samples.map(({ sample }) => input(null, { inputmode: "decimal", "aria-label": sample }));
  // What was typed stays when the quantity's name is corrected.
  const untouched = (box) => box.value === box.defaultValue;
  const offer = (box, text) => {
    if (untouched(box)) box.value = text;
    box.defaultValue = text;
  };
  which.oninput = () => {
    const typed = which.querySelector("input").value.trim().toLowerCase();
    const known = quantities.find((each) => each.name.toLowerCase() === typed);
    offer(unit, known?.unit ?? "");
    for (const [at, box] of boxes.entries())
      offer(box, (known && plain(valueIn(samples[at], known.name))) ?? "");
  };
  which.oninput();
  for (const [at, box] of boxes.entries())
    box.addEventListener("keydown", ({ key }) => key === "Enter" && boxes[at + 1]?.focus());
  const columns = [
    ["Sample", ({ sample }) => sample, "breakable"],
    ["Value", (row) => boxes[samples.indexOf(row)]],
  ];
  const fields = [
    h("div.fields", which, field("Unit", unit)),
    h("div.typed", table(columns, samples)),
    reasonField(false),
  ];
  const about = "For the samples on this page. Emptying a field removes its value.";
  ask({ title: "Type reference values", about, fields, confirm: "Save values" }, async (given) => {
    const values = Object.fromEntries(
      samples.flatMap(({ sample }, at) =>
        untouched(boxes[at]) ? [] : [[sample, numberIn(boxes[at], sample)]],
      ),
    );
    tell(await post(path`/datasets/${name}/values`, { ...withoutBlanks(given), values }));
    await onChanged();
  });
}

function askForFile({ name }, onChanged) {
  const file = fileInput();
  const fields = [
    field("File of values", file),
    field(
      "Quantity (optional)",
      input("quantity"),
      "One column, such as fat (%). Otherwise, all that hold numbers.",
    ),
  ];
  const about =
    "A table with a column of sample ids. Its values replace earlier ones; an empty cell changes nothing.";
  ask({ title: "Add a file of values", about, fields, confirm: "Add values" }, async (given) => {
    tell(await post(path`/datasets/${name}/values/file`, formWith(file.files[0], withoutBlanks(given))));
    await onChanged();
  });
}

export const valueButtons = (dataset, samples, onChanged) =>
  h(
    "div.row",
    samples.length > 0 && button("Type values", () => askForValues(dataset, samples, onChanged)),
    button("Add a file of values", () => askForFile(dataset, onChanged)),
  );

const tick = (text, attributes) => h("label.tick", h("input", { type: "checkbox", ...attributes }), text);

/** A tick for each of `offer(names, ticked)`; `chosen()` gives the ticked ones. */
export function ticks(legend) {
  const element = h("fieldset.ticks", { hidden: true });
  let offered;
  const offer = (names, ticked) => {
    if (offered === JSON.stringify(names)) return;
    offered = JSON.stringify(names);
    element.hidden = !names.length;
    fill(
      element,
      h("legend", legend),
      names.map((value) => tick(value, { value, checked: ticked.includes(value) })),
    );
  };
  return { element, offer, chosen: () => [...element.querySelectorAll(":checked")].map((box) => box.value) };
}

/** The preview's choices of reference values, which `drop` keeps. */
export function referenceChoices(drop) {
  const columns = ticks("Quantities: columns of reference values");
  const file = h("input", { type: "file" });
  if (drop.values) {
    const kept = new DataTransfer();
    kept.items.add(drop.values);
    file.files = kept.files;
  }
  const named = input(null, { value: drop.named, placeholder: "Such as fat (%); protein (%)" });
  const element = h(
    "div.stack",
    columns.element,
    h(
      "div.fields.reading",
      field("File of values", file, "A table of reference values by sample id."),
      field("Quantity", named, "To name a column, or to give its unit."),
    ),
  );
  element.oninput = () =>
    Object.assign(drop, { ticked: columns.chosen(), values: file.files[0], named: named.value });
  const bare = (text) => text.replace(/\s*[([%].*/, "").toLowerCase();
  /** Gives what adds the present choices to a form. */
  const adder = () => {
    const typed = (drop.named ?? "").split(";").map((text) => text.trim());
    const ticked = drop.values ? [] : (drop.ticked ?? []);
    const names = [
      ...ticked.filter((name) => !typed.map(bare).includes(bare(name))),
      ...typed.filter(Boolean),
    ];
    const { values } = drop;
    return (body) => {
      for (const name of names) body.append("quantity", name);
      if (values) body.append("values", values);
      return body;
    };
  };
  return { element, adder, offer: (names) => columns.offer(drop.values ? [] : names, drop.ticked ?? []) };
}
