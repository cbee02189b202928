// Dropped files before they are stored: how they were read, and the choices that change that.

import { Problem, path, post, withoutBlanks } from "../api.js";
import { curvesChart } from "../charts/dataset.js";
import { fill, h } from "../dom.js";
import * as format from "../format.js";
import { go, to } from "../links.js";
import { formWith } from "./dropzone.js";
import { folded } from "./folded.js";
import { button, field, input, options, select, suggesting, values } from "./forms.js";
import { card, figures, notice, table } from "./layout.js";
import { NO_CLASS, rangeTable, realClasses, referenceChoices } from "./references.js";
import { announce } from "./toasts.js";

const MOST_MIB = 64;
const TYPING_MS = 500;
const LISTED = 8;
export const AS_STATED = ["", "As the file says"];
const BY_ITSELF = ["", "Found by itself"];
export const X_UNITS = [AS_STATED, ["cm-1", "cm⁻¹"], "nm", ["um", "µm"]];
export const Y_UNITS = [
  AS_STATED,
  "absorbance",
  "log(1/R)",
  "transmittance",
  "percent transmittance",
  "reflectance",
  "percent reflectance",
];

const CLASS_COLUMNS = [
  ["Class", ({ label }) => h("strong", label), "breakable"],
  ["Spectra", ({ spectra }) => format.whole(spectra), "number"],
  ["Samples", ({ samples }) => format.whole(samples), "number"],
];
const GROUP_COLUMNS = [
  ["Sample ids", ({ ids }) => ids.join(", "), "breakable"],
  ["Class", ({ label }) => label],
  ["Spectra", ({ spectra }) => format.whole(spectra), "number"],
];

const listed = (names) =>
  names.slice(0, LISTED).join(", ") + (names.length > LISTED ? ` and ${names.length - LISTED} more` : "");

/** A name for the data set, from the folder or the one file. */
export function nameFor(files) {
  const [top, ...others] = new Set(files.map((file) => file.path.split("/")[0]));
  const stem = files[0].path.includes("/") ? top : top.replace(/\.\w+$/, "");
  const name = stem.replace(/[^\p{L}\p{M}\p{N}_.()+&-]+/gu, " ").replace(/^[^\p{L}\p{N}]+/u, "");
  return (!others.length && name.slice(0, 64).trim()) || `Files of ${format.day(new Date())}`;
}

function choices(chosen, names, references) {
  const text = (name, placeholder) => input(name, { value: chosen[name], placeholder });
  const pick = (name, known) => select(name, known, chosen[name]);
  const columns = ["label_from", "sample_from"].map((name) =>
    pick(name, [BY_ITSELF, chosen[name]].filter(Boolean)),
  );
  const element = h(
    "form.stack",
    { onsubmit: (event) => event.preventDefault() },
    h(
      "div.fields.reading",
      suggesting("Data set", "name", names, { value: chosen.name, required: true }),
      field("Label from", columns[0], "The column that holds the classes."),
      field("Sample from", columns[1], "The column that replicates share."),
      field("Name pattern", text("pattern", "Such as {label}_{sample}_*"), "With * for a part to skip."),
      field("x unit", pick("x_unit", X_UNITS), "Where the file states none."),
      field("y unit", pick("y_unit", Y_UNITS), "Where the file states none."),
    ),
    references,
    folded(
      "More choices",
      h(
        "div.fields.reading",
        field("One class for all", text("label")),
        field("Layout", pick("layout", [BY_ITSELF, ["rows", "Rows"], ["columns", "Columns"]])),
        field("Decimal", pick("decimal", [BY_ITSELF, ["point", "Point"], ["comma", "Comma"]])),
        field("Axis", text("axis", "Such as 850:1050")),
        field("Sheet", text("sheet")),
        field("Variable", text("variable")),
        field("Encoding", text("encoding", "Such as cp1250")),
        field("Points", text("points")),
      ),
    ),
  );
  const offer = (found) => {
    for (const list of columns)
      fill(
        list,
        options([BY_ITSELF, ...new Set([...found, "sheet", list.value].filter(Boolean))], list.value),
      );
  };
  return { element, offer };
}

function contents({ spectra, points, curves, classes = [], quantities = [], groups, note, unused, names }) {
  const samples = classes.reduce((sum, each) => sum + each.samples, 0);
  const units = [format.xUnit(curves.x_unit), curves.y_unit].map((unit) => unit || "not stated");
  return [
    card(
      "Spectra",
      figures(
        ["Spectra", format.whole(spectra)],
        classes.length > 0 && ["Samples", format.whole(samples)],
        realClasses(classes).length > 0 && ["Classes", classes.length],
        ["Points", format.whole(points)],
      ),
      h(
        "p.muted.breakable",
        `x unit: ${units[0]}; y unit: ${units[1]}. From ${[...new Set(names)].join(", ")}.`,
      ),
      curvesChart(
        curves,
        classes.map(({ label }) => label),
      ),
      unused.length > 0 &&
        h("small.breakable", `Not used, as second exports or no samples' spectra: ${listed(unused)}.`),
    ),
    groups &&
      h(
        "div.columns.roomy.unstretched",
        h(
          "div.stack",
          quantities.length > 0 && card("Reference values", rangeTable(quantities)),
          realClasses(classes).length > 0 && card("Classes", table(CLASS_COLUMNS, classes)),
        ),
        card(
          [
            "Replicate groups",
            groups.length < samples && h("small", `${groups.length} of ${format.whole(samples)}`),
          ],
          h("p.muted", note ?? "Validation keeps the spectra of a group together."),
          table(GROUP_COLUMNS, groups),
        ),
      ),
  ];
}

const outcome = ({ added, changed, known }) =>
  [
    `${format.count(added, "new spectrum", "new spectra")}`,
    changed > 0 && `${format.whole(changed)} with another class, sample, value or unit than before`,
    known > 0 && `${format.whole(known)} in the data set already`,
  ]
    .filter(Boolean)
    .join(", ");

/** `drop` is `{files, chosen, skip}`, and keeps the user's choices. `onDone` follows storing or discarding. */
export function previewPanel(drop, names, onDone) {
  const references = referenceChoices(drop);
  const { element: settings, offer } = choices(drop.chosen, names, references.element);
  const [verdict, shown] = [h("div.slot", { role: "status" }), h("div.slot")];
  const discard = button("Discard", () => onDone(drop));
  const send = (action, { name, ...reading }, skip, addValues) => {
    if (!name) throw new Problem(422, { detail: "Give the data set a name." });
    if (/\/|^\.+$/.test(name)) throw new Problem(422, { detail: `“${name}” cannot be a name.` });
    if (drop.files.reduce((sum, { size }) => sum + size, 0) > MOST_MIB * 2 ** 20)
      throw new Problem(413, {
        detail: `One drop takes ${MOST_MIB} MiB. Add the files in parts, or as a zip.`,
      });
    return post(
      path`/datasets/${name}/${action}`,
      addValues(formWith(drop.files, withoutBlanks({ ...reading, skip }))),
    );
  };
  let turn = 0;
  let timer;

  async function look(own) {
    const [chosen, skip] = [values(settings), drop.skip.join("\n")];
    const addValues = references.adder();
    const found = await send("preview", chosen, skip, addValues).catch((error) => {
      if (!(error instanceof Problem)) throw error;
      const hint = error.status === 0 ? " If a file has changed since it was dropped, drop it again." : "";
      return { problem: error.message + hint, passing: error.passing };
    });
    if (own !== turn) return;
    // What is stored is what was shown.
    const store = async () => {
      announce(`Saved: ${outcome(await send("files", chosen, skip, addValues))}.`);
      const watched = settings.isConnected;
      onDone(drop);
      if (watched) go(to.dataset(chosen.name.normalize()));
    };
    const leaveOut = () => {
      drop.skip.push(found.file);
      again(0);
    };
    if (found.columns) offer(found.columns);
    if (found.numeric_columns) references.offer(found.numeric_columns);
    const withoutClasses = () => {
      settings.elements.label.value = NO_CLASS;
      again(0);
    };
    const lacksClasses = /^(No classes were found|It is not clear which are the classes)/.test(found.problem);
    const remedy = found.file
      ? button("Leave this file out", leaveOut)
      : lacksClasses
        ? button("Go on without classes", withoutClasses)
        : found.passing && button("Try again", () => again(0));
    fill(
      verdict,
      drop.skip.length > 0 && h("small.breakable", `Left out: ${listed(drop.skip)}.`),
      found.problem
        ? notice("bad", found.problem, remedy)
        : notice(
            "info",
            `${outcome(found)}. Nothing is stored yet.`,
            button("Save to data set", store, { kind: "primary" }),
          ),
    );
    fill(shown, found.curves && contents(found));
  }

  function again(delay) {
    const own = ++turn;
    drop.chosen = values(settings);
    fill(verdict, h("progress", { "aria-label": "Reading the files" }));
    clearTimeout(timer);
    timer = setTimeout(() => look(own), delay);
  }

  settings.oninput = () => again(TYPING_MS);
  // A choice that is typed into a list sends no input event.
  settings.onchange = ({ target }) => target.matches("select") && again(0);
  again(0);
  return [card([`Preview of ${format.count(drop.files.length, "file")}`, discard], settings, verdict), shown];
}
