import { get, path, url, withQuery } from "../api.js";
import { h, slot } from "../dom.js";
import * as format from "../format.js";
import { to } from "../links.js";
import { every } from "../polling.js";
import { activateButton, cautions, rollBackButton } from "../ui/activation.js";
import { linkButton } from "../ui/forms.js";
import { activeVersion } from "../ui/instruments.js";
import { card, facts, figures, heading, notice, table, time } from "../ui/layout.js";
import { simulated, state } from "../ui/marks.js";
import { provenanceCard } from "../ui/provenance.js";
import { errorLines, quantityNames, validationCard } from "../ui/quantities.js";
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

function summary({ version, manifest }, isActive) {
  const { validation, recipe, classes } = manifest;
  const several = classes.length > 1;
  return card(
    [isActive ? `Active: version ${version}` : `Version ${version}, not active`, simulated(manifest)],
    validation &&
      figures(
        ["Accuracy", several && format.percent(validation.accuracy)],
        [several ? "Classified" : "Own spectra accepted", format.percent(validation.share_classified)],
        ["Right when classified", several && format.percent(validation.precision)],
      ),
    h(
      "small",
      "From cross-validation, with the spectra of one sample kept together.",
      classes.length === 1 &&
        " With one class there is no accuracy: this does not say how many substitutes it would refuse.",
    ),
    manifest.notes.map((note) => h("small", note)),
    facts(
      [several ? "Classes" : "Class", classes.join(", ") || null],
      ["Quantities", quantityNames(manifest).join(", ") || null],
      ["Recipe", recipe.steps.map(({ method }) => method).join(", ")],
      [
        "Trained on",
        `${format.count(manifest.spectra, "spectrum", "spectra")} of ${format.count(manifest.samples, "sample")}`,
      ],
      ["Units", [format.xUnit(manifest.x_unit), manifest.y_unit].filter(Boolean).join(", ") || "Not stated"],
    ),
  );
}

const fileButton = (name, version) =>
  linkButton(null, url(path`/models/${name}/versions/${version}`), "download", {
    download: true,
    "aria-label": `Download version ${version}`,
  });

function versions(model) {
  const { name, active_version: active, versions } = model;
  const actions = ({ version }) =>
    h(
      "div.row.right",
      version !== active && [
        active && linkButton("Compare", to.comparison(name, version)),
        activateButton(model, version),
      ],
      linkButton("Report", reportUrl(name, version), null, { target: "_blank" }),
      fileButton(name, version),
    );
  const columns = [
    [
      "Version",
      (each) =>
        h(
          "div.row",
          h(
            "a",
            { href: withQuery(to.model(name), { version: each.version }) },
            h("strong", `v${each.version}`),
          ),
          each.version === active && state("good", "Active"),
          simulated(each.manifest),
        ),
    ],
    ["Added", (each) => [time(each.created_at), h("small", ` by ${each.created_by}`)], "optional"],
    ["Classes", (each) => each.manifest.classes.length, "number optional"],
    ["Spectra", (each) => format.whole(each.manifest.spectra), "number optional"],
    versions.some(({ manifest }) => manifest.classes.length) && [
      "Accuracy",
      (each) => format.percent(accuracy(each.manifest)),
      "number",
    ],
    versions.some(({ manifest }) => quantityNames(manifest).length) && [
      "Error",
      (each) => errorLines(each.manifest),
    ],
    ["", actions],
  ];
  return card(
    ["Versions", rollBackButton(model)],
    table(
      columns,
      [...versions].sort((a, b) => b.version - a.version),
    ),
  );
}

function movedVersions({ name, moved }) {
  // A box's instruments are standardised on the box, whose entries end in a slash.
  const place = ({ moved_to: id, created_by: by }) =>
    by === `${id}/` ? `The box ${id}` : h("a", { href: to.standards(id) }, id);
  const columns = [
    ["Version", ({ version }) => h("strong", `v${version}`)],
    ["From", ({ moved_from: parent }) => `v${parent}`],
    ["To", place],
    ["Standards", ({ manifest }) => manifest.transfer.standards.length, "number optional"],
    ["Added", (each) => time(each.created_at), "optional"],
    ["", ({ version }) => fileButton(name, version), "number"],
  ];
  return moved.length > 0 && card("Moved to instruments", table(columns, [...moved].reverse()));
}

function overview(model, shown) {
  const isActive = shown.version === model.active_version;
  return [
    !model.active_version && notice("warn", "No version is active, so this model classifies nothing yet."),
    cautions(model, shown.version),
    h("div.columns.roomy", summary(shown, isActive), confusion(shown.manifest)),
    validationCard(shown.manifest),
  ];
}

/** The ids of the standardised instruments that the active version has not reached. */
async function leftBehind({ name, moved, active_version: active }) {
  const parent = (version) => moved.find((each) => each.version === version)?.moved_from ?? version;
  const { instruments } = await get("/instruments");
  return instruments
    .filter((each) => each.model === name && each.standardised && parent(each.model_version) !== active)
    .map(({ id }) => id);
}

export async function modelPage({ signal, query, ids: [name] }) {
  const top = slot(overview);
  const stuck = slot((ids) =>
    ids.map((id) =>
      notice("warn", `The active version does not judge ${id}.`, linkButton("See why", to.standards(id))),
    ),
  );
  const list = slot(versions);
  const moved = slot(movedVersions);
  const trainings = slot(jobsCard);
  const descent = slot(provenanceCard);
  let traced;
  await every(signal, POLL_MS, async () => {
    const { jobs } = await get("/jobs", { subject: name, limit: 3 });
    const model = await get(path`/models/${name}`);
    const asked = model.versions.find(({ version }) => String(version) === query.version);
    const shown = asked ?? activeVersion(model) ?? model.versions.at(-1);
    top.show(model, shown);
    stuck.show(await leftBehind(model));
    list.show(model);
    moved.show(model);
    trainings.show(jobs);
    if (traced === shown.version) return;
    const route = path`/models/${name}/versions/${shown.version}/provenance`;
    // A file that this release cannot load must not hide the button that rolls it back.
    const found = await get(route).catch((error) =>
      error.status === 422 ? { fault: error.message } : Promise.reject(error),
    );
    descent.show(shown, found, url(route));
    traced = shown.version;
  });
  const actions = [
    linkButton("Audit trail", to.audit({ subject: name })),
    trainButton("Train a new version", name),
  ];
  return [heading(name, { actions }), stuck, top, trainings, list, moved, descent];
}
