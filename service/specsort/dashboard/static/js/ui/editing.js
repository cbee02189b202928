// Choosing rows of a data set, and changing them.

import { path, post, withoutBlanks } from "../api.js";
import { h } from "../dom.js";
import { ask, button, field, input, reasonField, suggesting } from "./forms.js";
import { announce } from "./toasts.js";

/** A column of checkboxes. The `controls` are enabled while `chosen()` has rows. */
export function selection(rows, nameOf, controls) {
  const box = (text, onchange) => h("input", { type: "checkbox", "aria-label": `Select ${text}`, onchange });
  const chosen = () => rows.filter((row) => boxes.get(row).checked);
  const update = () => {
    for (const control of controls) control.disabled = !chosen().length;
  };
  const boxes = new Map(rows.map((row) => [row, box(nameOf(row), update)]));
  const all = box("all", () => {
    for (const each of boxes.values()) each.checked = all.checked;
    update();
  });
  update();
  return { chosen, column: [all, (row) => boxes.get(row), "choice"] };
}

/** `target()` gives the words for what is meant, and its part of the request. */
export function editButtons({ name, classes }, target, onChanged, canInclude) {
  const labels = classes.map(({ label }) => label);
  const edit = (verb, done, about, fields, more) =>
    button(verb, () => {
      const [what, which] = target();
      ask({ title: `${verb} ${what}`, about, fields: fields(), confirm: verb }, async (given) => {
        await post(path`/datasets/${name}/changes`, { ...which, ...withoutBlanks(given), ...more });
        announce(`${done} ${what}.`);
        await onChanged(given);
      });
    });
  return [
    edit("Relabel", "Relabelled", "Sample ids stay as they are.", () => [
      suggesting("True class", "label", labels, { required: true }),
      reasonField(false),
    ]),
    edit(
      "Regroup",
      "Regrouped",
      "Spectra with one sample id are replicates, and are validated together.",
      () => [field("Sample id", input("sample", { required: true })), reasonField(false)],
    ),
    edit("Exclude", "Excluded", "Training leaves them out, and the model records why.", reasonField, {
      excluded: true,
    }),
    canInclude &&
      edit("Include", "Included", "Training uses them again.", () => reasonField(false), { excluded: false }),
  ].filter(Boolean);
}
