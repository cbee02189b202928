import { get, withoutBlanks } from "../api.js";
import { fill, h, slot } from "../dom.js";
import { classifyFiles, dropEvents, drops, forgetDrops, isSending, MOST_ROWS } from "../drops.js";
import * as format from "../format.js";
import { to } from "../links.js";
import { may } from "../session.js";
import { dropzone, strays } from "../ui/dropzone.js";
import { folded } from "../ui/folded.js";
import { button, field, input, linkButton, select, values } from "../ui/forms.js";
import { labelButton } from "../ui/labelling.js";
import { card, empty, heading, notice, table, time } from "../ui/layout.js";
import { AS_STATED, X_UNITS, Y_UNITS } from "../ui/preview.js";
import { resultTable } from "../ui/results.js";

const REMEMBERED = "specsort.model";
const MOST_NOTICES = 5;
const REMARKS = [
  ["File", (each) => each.file, "breakable"],
  ["Why", (each) => each.reason],
];

// The latest drop's files, to try again with other settings.
let latest = [];
// How they were read. After Back, the next drop must be read the same way.
let reading = {};

/** The labels are the words by which a refusal asks for an option. */
function settingsForm(models) {
  const text = (label, name, placeholder) => field(label, input(name, { placeholder }));
  const choices = models.map(({ name, active_version }) => [name, format.modelName(name, active_version)]);
  return h(
    "form.stack",
    { onsubmit: (event) => event.preventDefault() },
    h(
      "div.fields",
      field("Model", select("model", choices, localStorage.getItem(REMEMBERED))),
      field("x unit", select("x_unit", X_UNITS)),
      field("y unit", select("y_unit", Y_UNITS)),
      text("Name pattern (optional)", "pattern", "Such as {sample}_*"),
    ),
    folded(
      "More reading options",
      h(
        "div.fields",
        field("Layout", select("layout", [AS_STATED, "rows", "columns"])),
        field("Decimal", select("decimal", [AS_STATED, "point", "comma"])),
        text("Sample from", "sample_from", "A column's heading"),
        text("Axis", "axis", "Such as 850:1050"),
        text("Points", "points", "Such as 900"),
        text("Encoding", "encoding", "Such as cp1250"),
        text("Sheet", "sheet"),
        text("Variable", "variable"),
      ),
    ),
  );
}

const remarks = (title, rows) => rows.length > 0 && folded(title, table(REMARKS, rows));

function dropCard(drop) {
  const { model, results, spectra, refused, skipped } = drop;
  const summary = `${format.count(spectra.length, "spectrum", "spectra")} from ${format.count(drop.read, "file")}`;
  const all = () => spectra.map((spectrum_id) => ({ spectrum_id, model }));
  const further = refused.slice(MOST_NOTICES);
  return card(
    [summary, !isSending(drop) && spectra.length > 0 && labelButton(all, "Label all")],
    h(
      "small",
      "Dropped at ",
      time(drop.at),
      ` for ${model}.`,
      drop.repeats > 0 && ` Already stored, and not stored again: ${format.count(drop.repeats, "file")}.`,
      spectra.length > MOST_ROWS && ` The first ${MOST_ROWS} are shown; the history has them all.`,
    ),
    isSending(drop) && h("progress", { value: drop.sent, max: drop.files, "aria-label": "Files sent" }),
    drop.interrupted &&
      notice(
        "warn",
        `The sending stopped after ${drop.sent} of ${drop.files} files. Drop them again: none is stored twice.`,
      ),
    refused.slice(0, MOST_NOTICES).map(({ file, reason }) => notice("bad", `${file}: ${reason}`)),
    remarks(`${format.count(further.length, "more file")} refused`, further),
    results.length > 0 && resultTable(results, "source", "verdict", "class", "confidence", "model"),
    remarks(`${format.count(skipped.length, "file")} skipped`, skipped),
  );
}

function dropList(signal) {
  const list = h("div.slot", { role: "status" });
  // Each card is drawn again only when its own drop changes, so what is unfolded stays so.
  const cards = new WeakMap();
  const show = () => {
    for (const drop of drops()) {
      if (!cards.has(drop)) cards.set(drop, slot(dropCard));
      cards.get(drop).show(drop);
    }
    fill(
      list,
      drops().map((drop) => cards.get(drop)),
      drops().length > 0 && h("div.row.right", button("Clear this list", forgetDrops)),
    );
  };
  dropEvents.addEventListener("change", show, { signal });
  show();
  return list;
}

function withoutModel(anyInactive) {
  const about = anyInactive
    ? empty("model", "No model is active", "Activate one, or train a better one from a data set.")
    : empty("model", "No model yet", "A model is trained on a data set: files whose classes you know.");
  about.append(
    h(
      "div.row",
      linkButton("Start a data set", to.datasets(), "upload", { class: "button primary" }),
      linkButton(anyInactive ? "See the models" : "Add a model file", "#/models"),
    ),
  );
  return card(null, about);
}

export async function filesPage({ signal }) {
  const title = heading("Classify files", {
    about: "Each file is stored as it is. One that was sent before is not stored twice.",
  });
  if (!may("operator"))
    return [
      title,
      card(null, empty("upload", "This needs an operator's key", "A viewer's key cannot add results.")),
    ];
  const { models } = await get("/models");
  const active = models.filter((model) => model.active_version);
  if (!active.length) return [title, withoutModel(models.length > 0)];

  const settings = settingsForm(active);
  const waiting = h("div.slot");
  const take = (files) => {
    const chosen = withoutBlanks(values(settings));
    [latest, reading] = [files, chosen];
    fill(waiting);
    localStorage.setItem(REMEMBERED, chosen.model);
    classifyFiles(files, chosen);
  };
  const offer = () =>
    fill(
      waiting,
      latest.length > 0 &&
        notice(
          "info",
          `Classify ${format.count(latest.length, "dropped file")} with these settings?`,
          button("Classify", () => take(latest), { kind: "primary" }),
        ),
    );
  settings.oninput = offer;
  if (!drops().length) [latest, reading] = [[], {}];
  for (const control of settings.elements) {
    if (control.name === "model" || !reading[control.name]) continue;
    control.value = reading[control.name];
    control.closest("details")?.setAttribute("open", "");
  }
  if (strays.length) {
    latest = strays.splice(0);
    offer();
  }
  const kinds = "SPC, SPA, A2R, ASP, JCAMP-DX, NIRscan files, CSV or Excel tables; a folder or a zip of them";
  return [title, card(null, settings, waiting, dropzone(signal, kinds, take)), dropList(signal)];
}
