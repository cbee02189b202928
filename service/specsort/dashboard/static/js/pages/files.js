import { get, Problem, path, post, withoutBlanks } from "../api.js";
import { fill, h } from "../dom.js";
import * as format from "../format.js";
import { may } from "../session.js";
import { dropzone, formWith, strays } from "../ui/dropzone.js";
import { button, field, input, select, values } from "../ui/forms.js";
import { labelButton } from "../ui/labelling.js";
import { card, empty, heading, notice } from "../ui/layout.js";
import { resultTable } from "../ui/results.js";

const MOST_ROWS = 200;
const REMEMBERED = "specsort.model";
const FILE_COLUMN = ["File", ({ file }) => h("span.muted", file), "optional breakable"];
const X_UNITS = [["", "As the file says"], ["cm-1", "cm⁻¹"], "nm", ["um", "µm"]];
const Y_UNITS = [
  ["", "As the file says"],
  "absorbance",
  "log(1/R)",
  "transmittance",
  "percent transmittance",
  "reflectance",
  "percent reflectance",
];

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
  if (!models.length)
    return [
      title,
      card(
        null,
        empty(
          "model",
          "No model yet",
          h("a", { href: "#/models" }, "Train or add a model"),
          " to classify files with.",
        ),
      ),
    ];

  const settings = h(
    "form.fields",
    field(
      "Model",
      select(
        "model",
        models.map(({ name, active_version }) => [name, format.modelName(name, active_version)]),
        localStorage.getItem(REMEMBERED),
      ),
    ),
    field("x unit", select("x_unit", X_UNITS)),
    field("y unit", select("y_unit", Y_UNITS)),
    field("Name pattern (optional)", input("pattern", { placeholder: "Such as {sample}_*" })),
  );
  const progress = h("div.slot", { role: "status" });
  const list = h("div.slot");

  // A request for each file, so that one unreadable file does not hold up the others.
  async function classify(files, { model, ...reading }) {
    const results = [];
    const refusals = [];
    for (const [done, file] of files.entries()) {
      fill(progress, h("progress", { value: done, max: files.length, "aria-label": "Files sent" }), refusals);
      try {
        const reply = await post(path`/models/${model}/classify`, formWith(file, withoutBlanks(reading)));
        results.push(reply.results.map((result) => ({ ...result, file: file.name })));
      } catch (error) {
        if (!(error instanceof Problem)) throw error;
        refusals.push(
          notice(
            "bad",
            error.message.startsWith(file.name) ? error.message : `${file.name}: ${error.message}`,
          ),
        );
      }
    }
    const all = results.flat();
    const summary = `${format.count(all.length, "spectrum", "spectra")} from ${format.count(results.length, "file")}`;
    const more =
      all.length > MOST_ROWS && h("small", `The first ${MOST_ROWS} are shown; the history has them all.`);
    fill(progress, refusals);
    fill(
      list,
      all.length > 0 &&
        card(
          [summary, labelButton(() => all, "Label all")],
          more,
          resultTable(
            all.slice(0, MOST_ROWS),
            "sample",
            FILE_COLUMN,
            "verdict",
            "class",
            "confidence",
            "model",
          ),
        ),
    );
  }

  let queue = Promise.resolve();
  let latest = strays.splice(0);
  const waiting = h("div.slot");
  const take = (files) => {
    const chosen = values(settings);
    latest = files;
    fill(waiting);
    localStorage.setItem(REMEMBERED, chosen.model);
    queue = queue.then(() => classify(files, chosen)).catch(reportError);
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
  settings.onsubmit = (event) => event.preventDefault();
  offer();
  return [
    title,
    card(
      null,
      settings,
      waiting,
      dropzone(signal, "SPC, SPA, A2R, ASP, JCAMP-DX, NIRscan files, CSV or Excel tables", take),
    ),
    progress,
    list,
  ];
}
