import { get, path, send } from "../api.js";
import { h, slot } from "../dom.js";
import { go, to } from "../links.js";
import { every } from "../polling.js";
import { may } from "../session.js";
import { ask, button, field, fileInput, suggesting } from "../ui/forms.js";
import { activeVersion } from "../ui/instruments.js";
import { card, empty, heading, meter, table } from "../ui/layout.js";
import { simulated, tag } from "../ui/marks.js";
import { errorLines, quantitiesOf } from "../ui/quantities.js";
import { accuracy, jobsCard, trainButton } from "../ui/training.js";

const POLL_MS = 1500;

const manifest = (model) => (activeVersion(model) ?? model.versions.at(-1)).manifest;

const MODEL_COLUMNS = [
  [
    "Model",
    (model) => h("div.row", h("a", { href: to.model(model.name) }, model.name), simulated(manifest(model))),
  ],
  [
    "Active",
    (model) =>
      h(
        "div.row",
        model.active_version ? `v${model.active_version}` : "None",
        model.versions.some(({ version }) => version > (model.active_version ?? 1)) && tag("Newer version"),
      ),
  ],
  ["Classes", (model) => manifest(model).classes.join(", ") || null],
  ["Validated accuracy", (model) => meter(accuracy(manifest(model)))],
];
const QUANTITIES = ["Quantities", (model) => errorLines(manifest(model))];

function askForFile(models) {
  const file = fileInput({ accept: ".specsort" });
  const fields = [
    suggesting(
      "Model name",
      "name",
      models.map(({ name }) => name),
      { required: true },
    ),
    field("Model file", file),
  ];
  ask(
    {
      title: "Add a model file",
      about: "A trained model, as a .specsort file.",
      fields,
      confirm: "Add",
    },
    async ({ name }) => {
      await send("PUT", path`/models/${name}`, file.files[0]);
      go(to.model(name));
    },
  );
}

export async function modelsPage({ signal }) {
  let models;
  const list = slot((found) =>
    found.length
      ? table(
          [...MODEL_COLUMNS, found.some((model) => quantitiesOf(manifest(model)).length) && QUANTITIES],
          found,
        )
      : empty(
          "model",
          "No models yet",
          "A manager drops labelled files into a ",
          h("a", { href: to.datasets() }, "data set"),
          " and trains on it, or adds a model file.",
        ),
  );
  const trainings = slot(jobsCard);
  const follow = async () => {
    const { jobs } = await get("/jobs", { limit: 5 });
    ({ models } = await get("/models"));
    trainings.show(jobs);
    list.show(models);
  };
  await every(signal, POLL_MS, follow);
  const actions = may("manager") && [
    button("Add a model file", () => askForFile(models), { symbol: "upload" }),
    trainButton("Train a model"),
  ];
  return [heading("Models", { actions }), card(null, list), trainings];
}
