import { get, Problem, path, post, url } from "../api.js";
import { curvesChart, outline, setScoreChart } from "../charts/dataset.js";
import { fill, h } from "../dom.js";
import * as format from "../format.js";
import { go, to } from "../links.js";
import { refresher } from "../polling.js";
import { may } from "../session.js";
import { titleOf } from "../ui/amounts.js";
import { editButtons, selection } from "../ui/editing.js";
import { ask, button, field, form, input, linkButton, reasonField, select, submit } from "../ui/forms.js";
import { card, empty, figures, heading, notice, table } from "../ui/layout.js";
import { state, tag } from "../ui/marks.js";
import { realClasses, valueButtons, valueColumns } from "../ui/references.js";
import { trainButton } from "../ui/training.js";

const PAGE = 25;

const total = (classes, what) => classes.reduce((sum, each) => sum + each[what], 0);
const labelsOf = ({ classes }) => classes.map(({ label }) => label);

function archiveButton({ name, archived }) {
  const [verb, about] = archived
    ? ["Restore", "It can be changed and trained on again."]
    : ["Archive", "It stays readable, as do its models, but can no longer be changed or trained on."];
  const task = async ({ reason }) => {
    await post(path`/datasets/${name}/${verb.toLowerCase()}`, { reason: reason || null });
    go();
  };
  return button(verb, () =>
    ask({ title: `${verb} ${name}`, about, fields: reasonField(false), confirm: verb }, task),
  );
}

function summary({ classes, quantities, excluded }) {
  return card(
    null,
    figures(
      ["Spectra", format.whole(total(classes, "spectra"))],
      ["Samples", format.whole(total(classes, "samples"))],
      realClasses(classes).length > 0 && ["Classes", realClasses(classes).length],
      quantities.length > 0 && ["Quantities", quantities.length],
      excluded > 0 && ["Excluded spectra", format.whole(excluded)],
    ),
    quantities.length > 0 &&
      h(
        "p.muted.breakable",
        quantities.map((each) => `${titleOf(each)}: ${format.count(each.samples, "value")}`).join(" · "),
      ),
    realClasses(classes).length > 0 &&
      h(
        "p.muted.breakable",
        classes.map(({ label, samples }) => `${label}: ${format.count(samples, "sample")}`).join(" · "),
      ),
    h(
      "small",
      "Samples are counted by their ids. Training also joins replicates that names or spectra show.",
    ),
  );
}

function flagsCard({ last_training: last }, flags, address) {
  const why = ({ kind, like }) => [
    state("warn", kind === "outlier" ? "Outlier" : "Doubtful label"),
    like && h("small", ` looks like ${like}`),
  ];
  const columns = [
    ["Sample", ({ sample }) => h("a", { href: address({ sample }) }, sample), "breakable"],
    ["Class", ({ label }) => label, "optional"],
    ["Finding", why],
  ];
  return (
    flags.length > 0 &&
    card(`Flagged by ${format.modelName(last.model, last.version)}`, table(columns, flags))
  );
}

function pictures(dataset, plot, address) {
  if (!plot.curves) return null;
  const [classes, size] = [labelsOf(dataset), total(dataset.classes, "spectra")];
  const part = (shown) => shown < size && h("small", `${shown} of ${format.whole(size)} spectra`);
  return h(
    "div.columns.roomy",
    card(["Spectra", part(plot.curves.y.length)], curvesChart(plot.curves, classes, plot.sample)),
    card(
      ["Score plot", part(plot.points.length)],
      setScoreChart(plot, classes, (sample) => go(address({ sample }))),
    ),
  );
}

/** A table whose rows a manager can choose and change. */
function editable(dataset, rows, columns, { nameOf, target, onChanged }) {
  if (!may("manager") || dataset.archived) return table(columns, rows);
  const canInclude = rows.some(({ excluded }) => excluded);
  const buttons = editButtons(dataset, () => target(chosen()), onChanged, canInclude);
  const { chosen, column } = selection(rows, nameOf, buttons);
  return [h("div.row", buttons), table([column, ...columns], rows)];
}

function sampleCard(dataset, { sample, spectra }, address, refresh, wanted) {
  if (!spectra.length) return sample && notice("info", `The data set has no sample ${sample} any more.`);
  const nameOf = (row) => `spectrum ${spectra.indexOf(row) + 1}`;
  const original = ({ spectrum_id, file }) =>
    file && h("a", { href: url(path`/spectra/${spectrum_id}/original`), download: true }, file);
  const columns = [
    [
      "Spectrum",
      (row) => h("div.row", spectra.indexOf(row) + 1, row.spectrum_id === wanted && tag("From the report")),
    ],
    ["File", original, "breakable optional"],
    ["Class", ({ label }) => label],
    [
      "Use",
      ({ excluded }) => (excluded ? [state("plain", "Excluded"), h("small", ` ${excluded}`)] : "In training"),
    ],
  ];
  const target = (rows) => [
    format.count(rows.length, "spectrum", "spectra"),
    { spectrum_ids: rows.map(({ spectrum_id }) => spectrum_id) },
  ];
  const onChanged = (given) => (given.sample ? go(address({ sample: given.sample })) : refresh());
  return card(
    [`Sample ${sample}`, linkButton("Close", address({}))],
    editable(dataset, spectra, columns, { nameOf, target, onChanged }),
  );
}

function use({ spectra, excluded, reason }) {
  if (!excluded) return h("span.muted", "In training");
  return [state("plain", excluded < spectra ? `${excluded} excluded` : "Excluded"), h("small", ` ${reason}`)];
}

function samplesTable(dataset, samples, address, onChanged) {
  if (!samples.length) return empty("search", "No sample matches", "Try a part of its id, or another class.");
  const link = ({ sample, excluded }) =>
    h(
      "div.row.name",
      h("a", { href: address({ sample }) }, sample),
      excluded > 0 && h("span.tag.narrow", "Excluded"),
    );
  const columns = [
    ["Sample", link],
    ...(realClasses(dataset.classes).length ? [["Class", ({ label }) => label]] : []),
    ...valueColumns(dataset),
    ["Spectrum", (row) => outline(row, labelsOf(dataset)), "optional"],
    ["Spectra", ({ spectra }) => format.whole(spectra), "number"],
    ["Use", use, "optional"],
  ];
  const target = (rows) => [
    format.count(rows.length, "sample"),
    { samples: rows.map(({ sample, label }) => ({ sample, label })) },
  ];
  return editable(dataset, samples, columns, { nameOf: ({ sample }) => sample, target, onChanged });
}

function search(dataset, { search, label, excluded }) {
  return form(
    (given) => go(to.dataset(dataset.name, given)),
    h(
      "div.row.ends",
      field("Sample id contains", input("search", { value: search })),
      field("Class", select("label", [["", "Any"], ...labelsOf(dataset)], label)),
      field(
        "Show",
        select(
          "excluded",
          [
            ["", "All"],
            ["true", "Excluded"],
          ],
          excluded,
        ),
      ),
      submit("Search", "search", null),
    ),
  );
}

function pages(name, filters, next) {
  const start = Number(filters.start ?? 0);
  const link = (text, at) => linkButton(text, to.dataset(name, { ...filters, start: at }));
  const links = [start > 0 && link("Previous", Math.max(start - PAGE, 0)), next && link("Next", next)];
  return links.some(Boolean) && h("nav.row.right", { "aria-label": "Pages" }, links);
}

export async function datasetPage({ query, ids: [name] }) {
  const { sample, spectrum, ...filters } = query;
  const address = (more) => to.dataset(name, { ...filters, ...more });
  const [top, body] = [h("div.slot"), h("div.slot")];
  let dataset;
  const load = () =>
    Promise.all([
      get(path`/datasets/${name}`),
      get(path`/datasets/${name}/plot`, { sample, spectrum_id: spectrum }),
      get(path`/datasets/${name}/samples`, { ...filters, limit: PAGE }),
    ]);
  const refresh = refresher(load, ([found, plot, { samples, next }]) => {
    dataset = found;
    fill(top, summary(dataset), plot.problem && notice("bad", `It cannot be trained on. ${plot.problem}`));
    const entry = may("manager") && !dataset.archived && valueButtons(dataset, samples, refresh);
    const list = card(
      ["Samples", entry],
      search(dataset, filters),
      samplesTable(dataset, samples, address, refresh),
    );
    const shown = [pictures(dataset, plot, address), flagsCard(dataset, plot.flags, address)];
    const listed = [list, pages(name, filters, next)];
    // Whoever searches or turns a page wants the list first.
    const listFirst = Object.keys(filters).length > 0 && !plot.sample;
    fill(
      body,
      sampleCard(dataset, plot, address, refresh, spectrum),
      listFirst ? [listed, shown] : [shown, listed],
    );
  });
  await refresh();
  if (!dataset.classes.length && !dataset.excluded)
    throw new Problem(404, { detail: "There is no such data set." });
  const model = dataset.last_training?.model;
  const actions = may("manager") && [
    archiveButton(dataset),
    !dataset.archived && [
      linkButton("Add stored spectra", to.storedSpectra(name), "history"),
      linkButton("Add files", to.datasets({ name }), "upload"),
      trainButton(model ? "Train a new version" : "Train a model", model ?? name, name),
    ],
  ];
  const about = model && [
    "Last trained: ",
    h("a", { href: to.model(model) }, format.modelName(model, dataset.last_training.version)),
  ];
  return [heading(name, { marks: dataset.archived && tag("Archived"), about, actions }), top, body];
}
