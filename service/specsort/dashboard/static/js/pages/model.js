import { get, path, url } from "../api.js";
import { h, slot } from "../dom.js";
import * as format from "../format.js";
import { to } from "../links.js";
import { every } from "../polling.js";
import { activateButton, rollBackButton } from "../ui/activation.js";
import { linkButton } from "../ui/forms.js";
import { activeVersion } from "../ui/instruments.js";
import { card, facts, figures, heading, table, time } from "../ui/layout.js";
import { simulated, state } from "../ui/marks.js";
import { accuracy, jobsCard, reportUrl, trainButton } from "../ui/training.js";

const POLL_MS = 1500;

function confusion({ classes, validation }) {
  if (classes.length < 2) return null;
  const cell = (column) => (row) => {
    const counts = validation.confusion[row];
    const share = counts[column] / (counts.reduce((sum, number) => sum + number) || 1);
    return h(
      `span.cell.${row === column ? "good" : "bad"}`,
      { "--share": share },
      counts[column] || h("span.muted", "0"),
    );
  };
  const columns = [
    ["True class", (row) => classes[row]],
    ...classes.map((name, column) => [name, cell(column), "centred"]),
  ];
  return card(
    ["Confusion in validation", h("small", "Columns: the nearest class")],
    table(columns, [...classes.keys()]),
  );
}

function summary({ version, manifest }) {
  const { validation, recipe } = manifest;
  return card(
    [`Active: version ${version}`, simulated(manifest)],
    figures(
      ["Accuracy", manifest.classes.length > 1 && format.percent(validation.accuracy)],
      ["Classified", format.percent(validation.share_classified)],
      ["Right when classified", manifest.classes.length > 1 && format.percent(validation.precision)],
    ),
    h("small", "From cross-validation, with a sample's replicates kept together."),
    facts(
      ["Recipe", recipe.steps.map(({ method }) => method).join(", ")],
      [
        "Trained on",
        `${format.count(manifest.spectra, "spectrum", "spectra")} of ${format.count(manifest.samples, "sample")}`,
      ],
      ["Units", [format.xUnit(manifest.x_unit), manifest.y_unit].filter(Boolean).join(", ") || "Not stated"],
    ),
  );
}

function versions({ name, active_version: active, versions }) {
  const actions = ({ version }) =>
    h(
      "div.row.right",
      version !== active && [
        linkButton("Compare", to.comparison(name, version)),
        activateButton(name, version),
      ],
      linkButton("Report", reportUrl(name, version), null, { target: "_blank" }),
      linkButton(null, url(path`/models/${name}/versions/${version}`), "download", {
        download: true,
        "aria-label": `Download version ${version}`,
      }),
    );
  const columns = [
    [
      "Version",
      (each) =>
        h(
          "div.row",
          h("strong", `v${each.version}`),
          each.version === active && state("good", "Active"),
          simulated(each.manifest),
        ),
    ],
    ["Added", (each) => [time(each.created_at), h("small", ` by ${each.created_by}`)], "optional"],
    ["Classes", (each) => each.manifest.classes.length, "number optional"],
    ["Spectra", (each) => format.whole(each.manifest.spectra), "number optional"],
    ["Accuracy", (each) => format.percent(accuracy(each.manifest)), "number"],
    ["", actions],
  ];
  return card(
    ["Versions", versions.length > 1 && rollBackButton(name)],
    table(
      columns,
      [...versions].sort((a, b) => b.version - a.version),
    ),
  );
}

export async function modelPage({ signal, ids: [name] }) {
  const active = slot((version) => h("div.columns.roomy", summary(version), confusion(version.manifest)));
  const list = slot(versions);
  const trainings = slot(jobsCard);
  await every(signal, POLL_MS, async () => {
    const { jobs } = await get("/jobs", { subject: name, limit: 3 });
    const model = await get(path`/models/${name}`);
    active.show(activeVersion(model));
    list.show(model);
    trainings.show(jobs);
  });
  return [heading(name, { actions: trainButton("Train a new version", name) }), active, trainings, list];
}
