// Labels say what stored spectra truly are. They are filed under a data set, which a model is trained on.

import { get, path, post } from "../api.js";
import * as format from "../format.js";
import { may } from "../session.js";
import { ask, button, field, input, reasonField, suggesting } from "./forms.js";
import { activeVersion } from "./instruments.js";
import { announce } from "./toasts.js";
import { datasetOf } from "./training.js";

const MOST_AT_ONCE = 1000;

/** Names worth suggesting for a data set, and for a label in the one called `name`. */
export async function suggestions(name) {
  const [{ datasets }, { models }] = await Promise.all([get("/datasets"), get("/models")]);
  const archived = datasets.filter((dataset) => dataset.archived).map((dataset) => dataset.name);
  const known = [
    ...datasets.map((dataset) => [dataset.name, dataset.classes.map(({ label }) => label)]),
    ...models.map((model) => [model.name, (activeVersion(model) ?? model.versions.at(-1)).manifest.classes]),
  ];
  return {
    datasets: [...new Set(known.map(([each]) => each))].filter((each) => !archived.includes(each)),
    labels: [...new Set(known.flatMap(([each, classes]) => (each === name ? classes : [])))],
  };
}

/** A spectrum's labels, in words. */
export async function labelsOf(spectrum_id) {
  const inDataset = async ({ name }) =>
    (await get(path`/datasets/${name}/labels`, { spectrum_id })).labels.map(
      ({ label }) => `${label} (in ${name})`,
    );
  return (await Promise.all((await get("/datasets")).datasets.map(inDataset))).flat();
}

async function askForLabel(results, onLabelled, into) {
  const ids = [...new Set(results.map((result) => result.spectrum_id))];
  const wanted = into ?? (await datasetOf(results[0].model));
  const known = await suggestions(wanted);
  const spectra = format.count(ids.length, "spectrum", "spectra");
  const fields = [
    suggesting("True class", "label", known.labels, { placeholder: "Leave it empty to withdraw a label" }),
    suggesting("Data set", "dataset", known.datasets, { required: true, value: wanted }),
    field(
      "Sample id (optional)",
      input("sample"),
      "Give one if these are replicates that were stored under different ids.",
    ),
    reasonField(false),
  ];
  ask(
    {
      title: `Label ${spectra}`,
      about: "Labels are for training. They change no result.",
      fields,
      confirm: "Save label",
    },
    async ({ dataset, label, sample, reason }) => {
      for (let start = 0; start < ids.length; start += MOST_AT_ONCE) {
        const spectrum_ids = ids.slice(start, start + MOST_AT_ONCE);
        await post(path`/datasets/${dataset}/labels`, {
          spectrum_ids,
          label: label || null,
          sample: sample || null,
          reason: reason || null,
        });
      }
      announce(label ? `Labelled ${spectra} as ${label}.` : `Withdrew the label of ${spectra}.`);
      onLabelled?.();
    },
  );
}

/** `chosen()` gives the results whose spectra are meant. Only a manager gets the button. */
export const labelButton = (chosen, text, onLabelled, dataset) =>
  may("manager") && button(text, () => askForLabel(chosen(), onLabelled, dataset), { symbol: "tag" });
