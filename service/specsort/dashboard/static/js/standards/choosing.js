import { post } from "../api.js";
import { h, slot } from "../dom.js";
import * as format from "../format.js";
import { may } from "../session.js";
import { numberIn, titleOf } from "../ui/amounts.js";
import { button, field, form, input, select, submit } from "../ui/forms.js";
import { card, empty, table } from "../ui/layout.js";
import { state } from "../ui/marks.js";
import { quantitiesOf } from "../ui/quantities.js";
import { filesFor, idColumn, known, pickStored } from "./shared.js";

function list(step, { paired, standards }) {
  const { route, instrument, act } = step;
  if (!standards.length)
    return empty("sample", "No standards yet", "Ten that differ from each other are usual.");
  const elsewhere = (result) => result.instrument !== instrument.id;
  const actions = ({ sample, originals }) =>
    h(
      "div.row.right",
      paired &&
        !originals.length &&
        button("Stored result", () => pickStored(step, sample, null, elsewhere), { kind: "quiet" }),
      button("Remove", () => act(post(`${route}/remove`, { sample })), { kind: "quiet" }),
    );
  const first = ({ originals: { length } }) =>
    length ? state("good", format.count(length, "spectrum", "spectra")) : state("warn", "None");
  const columns = [
    idColumn,
    ["Known", known, paired && "optional"],
    paired && ["First instrument", first],
    may("manager") && ["", actions],
  ];
  return table(columns, standards);
}

function suggestForm({ route, act }, dataset) {
  const count = input("count", { type: "number", min: 1, max: 200, value: 10, required: true });
  return card(
    "Let the model choose",
    h(
      "p.muted",
      `It picks the samples of the data set ${dataset} that cover the most. You need them at hand.`,
    ),
    form(
      (given) => act(post(`${route}/suggest`, { count: Number(given.count) })),
      h("div.row.ends", field("How many", count), submit("Suggest")),
    ),
  );
}

function addForm({ route, manifest, act }, paired) {
  const amounts = paired
    ? []
    : quantitiesOf(manifest).map((each) => [each, input("", { inputmode: "decimal" })]);
  const task = async ({ sample, label }) => {
    const given = amounts.map(([{ name }, control]) => [name, numberIn(control)]);
    const quantities = Object.fromEntries(given.filter(([, value]) => value != null));
    await act(post(`${route}/standards`, { sample, label: label || null, quantities }));
    element.reset();
    element.elements.sample.focus();
  };
  const element = form(
    task,
    field("Sample id", input("sample", { required: true, maxlength: 256 })),
    !paired &&
      manifest.classes.length > 0 &&
      field("Class", select("label", [["", "Not known"], ...manifest.classes])),
    amounts.map(([each, control]) => field(titleOf(each), control)),
    h("div.row.right", submit("Add", null, null)),
  );
  return card("Add a standard", element);
}

function filesCard(step, paired) {
  if (paired) {
    const about = "Named by sample id. With no standards listed, they give the list.";
    return card("Spectra from the first instrument", filesFor(step, "originals", about));
  }
  const names = quantitiesOf(step.manifest).map(({ name }) => name);
  const columns = input("columns", { value: names.join("; ") });
  const fields = () => columns.value.split(";").map((name) => ["quantity", name.trim()]);
  const about = `Measured on ${step.instrument.id}, with classes or values. With no standards listed, it gives the list.`;
  return card(
    "A table of known samples",
    names.length > 0 && field("Columns with values", columns, "Separated by semicolons."),
    filesFor(step, "files", about, fields),
  );
}

export function choosingStep(step, { dataset, draft: { paired } }) {
  const rows = slot((draft) => list(step, draft));
  const side = may("manager") && [dataset && suggestForm(step, dataset), addForm(step, paired)];
  const main = h("div.page", card("Standards", rows), may("manager") && filesCard(step, paired));
  return { content: side ? h("div.split", main, h("div.page", side)) : main, show: rows.show };
}
