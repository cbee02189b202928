// Starting a training, and following it.

import { get, path, post, url } from "../api.js";
import { fill, h } from "../dom.js";
import * as format from "../format.js";
import { go, to } from "../links.js";
import { may } from "../session.js";
import { ask, button, field, select, suggesting } from "./forms.js";
import { card, table, time } from "./layout.js";
import { state } from "./marks.js";

const FILE = "";

export const reportUrl = (name, version) => url(path`/models/${name}/versions/${version}/report`);

export function datasetSize({ classes }) {
  const spectra = classes.reduce((sum, each) => sum + each.spectra, 0);
  return `${format.count(spectra, "spectrum", "spectra")} in ${format.count(classes.length, "class", "classes")}`;
}

const USUAL = "Usually auto; for many camera pixels of few objects, pixels.";

export const fileInput = (attributes) => h("input", { type: "file", required: true, ...attributes });

async function askToTrain(name) {
  const [{ datasets }, { recipes }, { models }] = await Promise.all([
    get("/datasets"),
    get("/recipes"),
    get("/models"),
  ]);
  const table = fileInput();
  const tableField = field(
    "Labelled table",
    table,
    "CSV or Excel, with a spectrum and its class in each row.",
  );
  const sources = [
    ...datasets.map((dataset) => [dataset.name, `Data set ${dataset.name}: ${datasetSize(dataset)}`]),
    [FILE, "A labelled table from this computer"],
  ];
  const source = select("dataset", sources, datasets.some((dataset) => dataset.name === name) ? name : FILE);
  const recipe = select("recipe", [
    ["", "Chosen for the data"],
    ...recipes.map((each) => [each.name, each.name]),
  ]);
  const description = h("span");
  const update = () => {
    tableField.hidden = table.disabled = source.value !== FILE;
    fill(description, recipes.find((each) => each.name === recipe.value)?.description ?? USUAL);
  };
  source.onchange = recipe.onchange = update;
  update();
  const fields = [
    suggesting(
      "Model name",
      "name",
      models.map((model) => model.name),
      { required: true, value: name },
    ),
    field("Train on", source),
    tableField,
    field("Recipe", recipe, description),
  ];
  const about = "A model's first version is active at once. A later one waits until you activate it.";
  ask(
    { title: "Train a model", about, fields, confirm: "Start training" },
    async ({ name, dataset, recipe }) => {
      const upload = new FormData();
      upload.append("recipe", recipe);
      upload.append("file", table.files[0]);
      await post(path`/models/${name}/train`, dataset === FILE ? upload : { dataset, recipe });
      go(models.some((model) => model.name === name) ? to.model(name) : "#/models");
    },
  );
}

export const trainButton = (text, name) =>
  may("manager") && button(text, () => askToTrain(name), { symbol: "play", kind: "primary" });

function jobState({ state: now, progress, error, result }) {
  if (now === "succeeded") {
    const made = h(
      "div.row",
      state("good", `Made version ${result.version}`),
      h("a", { href: reportUrl(result.model, result.version), target: "_blank" }, "Read the report"),
    );
    return [made, result.warnings.map((warning) => h("p.remark", state("warn", ""), warning))];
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
    ["Started", (job) => h("span.muted", time(job.created_at))],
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
