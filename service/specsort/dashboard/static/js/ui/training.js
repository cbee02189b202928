// Starting a training, and following it.

import { get, path, post, url } from "../api.js";
import { fill, h } from "../dom.js";
import * as format from "../format.js";
import { go, to } from "../links.js";
import { may } from "../session.js";
import { ask, button, field, select, suggesting } from "./forms.js";
import { card, notice, table, time } from "./layout.js";
import { state } from "./marks.js";
import { quantityNames } from "./quantities.js";
import { realClasses, ticks } from "./references.js";

export const reportUrl = (name, version) => url(path`/models/${name}/versions/${version}/report`);

export function datasetSize({ classes, quantities = [] }) {
  const spectra = classes.reduce((sum, each) => sum + each.spectra, 0);
  const kinds = realClasses(classes).length;
  const among = kinds ? ` in ${format.count(kinds, "class", "classes")}` : "";
  const measured = quantities.length ? ` with ${quantities.map(({ name }) => name).join(", ")}` : "";
  return `${format.count(spectra, "spectrum", "spectra")}${among}${measured}`;
}

const USUAL = "Usually auto; for many camera pixels of few objects, pixels.";

/** The data set that a model was last trained on; failing that, the one of its name. */
export async function datasetOf(name) {
  const { models } = await get("/models");
  const versions = models.find((model) => model.name === name)?.versions ?? [];
  // A hub's copy of a box's model is NAME@BOX, which no data set can be called.
  if (!versions.length || name.includes("@")) return name?.split("@")[0];
  const latest = Math.max(...versions.map(({ version }) => version));
  // A file that this release cannot load must not keep anyone from training its successor.
  const unloadable = (error) => (error.status === 422 ? {} : Promise.reject(error));
  return (await get(path`/models/${name}/versions/${latest}/provenance`).catch(unloadable)).dataset ?? name;
}

function lacking(model, dataset) {
  const held = [...dataset.classes, ...dataset.quantities].map(({ label, name }) =>
    (label ?? name).toLowerCase(),
  );
  const active = model?.versions.find(({ version }) => version === model.active_version);
  const known = [...(active?.manifest.classes ?? []), ...quantityNames(active?.manifest)];
  const lost = known.filter((name) => !held.includes(name.toLowerCase()));
  const text = `The new version would not know ${lost.join(", ")}. To keep them, first add the model's training files to the data set.`;
  return lost.length > 0 && notice("warn", text);
}

async function askToTrain(name, from) {
  const [{ datasets: all }, { recipes }, { models }, wanted] = await Promise.all([
    get("/datasets"),
    get("/recipes"),
    get("/models"),
    from ?? datasetOf(name),
  ]);
  const datasets = all.filter(({ archived, classes }) => !archived && classes.length);
  if (!datasets.length) return go(to.datasets({ name }));
  const sources = datasets.map((dataset) => [dataset.name, `${dataset.name}: ${datasetSize(dataset)}`]);
  const source = select("dataset", [["", "Choose a data set"], ...sources], wanted, { required: true });
  const recipe = select("recipe", [
    ["", "Chosen for the data"],
    ...recipes.map((each) => [each.name, each.name]),
  ]);
  const modelField = suggesting(
    "Model name",
    "name",
    models.map((model) => model.name),
    { required: true, value: name },
  );
  const named = () => models.find((model) => model.name === modelField.querySelector("input").value.trim());
  const [description, warning] = [h("span"), h("div.slot")];
  const quantities = ticks("Quantities to train");
  let offered = [];
  const update = () => {
    const dataset = datasets.find((each) => each.name === source.value);
    offered = dataset?.quantities.map(({ name }) => name) ?? [];
    quantities.offer(offered, offered);
    fill(warning, dataset && lacking(named(), dataset));
    fill(description, recipes.find((each) => each.name === recipe.value)?.description ?? USUAL);
  };
  source.onchange = recipe.onchange = modelField.oninput = update;
  update();
  const adding = [
    "For a table or a folder, ",
    h("a", { href: to.datasets({ name: wanted }) }, "add files"),
    " first.",
  ];
  const fields = [
    modelField,
    field("Train on", source, adding),
    quantities.element,
    warning,
    field("Recipe", recipe, description),
  ];
  const about =
    "A model's first version is active at once, if it does better than chance. A later one waits until you activate it.";
  ask(
    { title: "Train a model", about, fields, confirm: "Start training" },
    async ({ name, dataset, recipe }) => {
      // With all ticked, one that has too few values is left out with a warning.
      const chosen = quantities.chosen();
      await post(path`/models/${name}/train`, {
        dataset,
        recipe,
        quantities: chosen.length < offered.length ? chosen : null,
      });
      go(named() ? to.model(name) : "#/models");
    },
  );
}

export const trainButton = (text, name, dataset) =>
  may("manager") && button(text, () => askToTrain(name, dataset), { symbol: "play", kind: "primary" });

function jobState({ state: now, progress, error, result }) {
  if (now === "succeeded") {
    const made = h(
      "div.row",
      state("good", `Made version ${result.version}`),
      h("a", { href: reportUrl(result.model, result.version), target: "_blank" }, "Read the report"),
      result.dataset && h("a", { href: to.dataset(result.dataset) }, "Open the data set"),
    );
    const remarks = (tone, texts) => texts.map((text) => h("p.remark", state(tone, ""), text));
    return [made, remarks("warn", result.warnings), remarks("info", result.notes ?? [])];
  }
  if (now === "failed") return [state("bad", "Failed"), h("p.remark", error)];
  if (now === "cancelled") return state("plain", "Cancelled");
  const bar = h("progress", { value: progress?.done, max: progress?.total, "aria-label": "Progress" });
  return [bar, h("small", progress?.what ?? format.words(now))];
}

export function jobsCard(jobs) {
  const cancel = (job) =>
    ["queued", "running"].includes(job.state)
      ? button("Cancel", () => post(path`/jobs/${job.id}/cancel`), { kind: "quiet" })
      : "";
  const columns = [
    ["Started", (job) => h("span.muted", time(job.created_at)), "optional"],
    ["Model", (job) => job.subject],
    ["By", (job) => job.created_by, "optional"],
    ["State", jobState, "wide"],
    may("manager") && ["", cancel, "number"],
  ];
  const trainings = jobs.filter(({ kind }) => kind === "train");
  return trainings.length > 0 && card("Latest trainings", table(columns, trainings));
}

/** With one class, every spectrum is nearest to the right one. */
export const accuracy = ({ classes, validation }) => (classes.length > 1 ? validation.accuracy : null);
