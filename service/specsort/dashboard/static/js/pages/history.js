import { get, send, url, withQuery } from "../api.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { go, to } from "../links.js";
import { selection } from "../ui/editing.js";
import { ask, download, field, form, input, linkButton, select, submit } from "../ui/forms.js";
import { labelButton } from "../ui/labelling.js";
import { card, empty, heading } from "../ui/layout.js";
import { look, VERDICTS } from "../ui/marks.js";
import { pager } from "../ui/paging.js";
import { optional, resultName, resultTable } from "../ui/results.js";
import { complain } from "../ui/toasts.js";

// Excel's 16,384, less those that describe a spectrum.
const SPREADSHEET_COLUMNS = 16_370;

/** The start of a day in the browser's time zone, `later` days on. */
function midnight(day, later = 0) {
  const date = new Date(`${day}T00:00`);
  date.setDate(date.getDate() + later);
  return date.toJSON();
}

function search(query, choices) {
  // A link may ask for a value that is not among the choices.
  const pick = (name, known) =>
    select(name, [["", "Any"], ...new Set([...known, query[name]].filter(Boolean))], query[name]);
  const text = (name, type) => input(name, { type, value: query[name] });
  return form(
    (given) => go(to.history(given)),
    h(
      "div.fields.search",
      field("Sample", text("sample")),
      field("Lot", text("lot")),
      field("Class", pick("class", choices.classes)),
      field(
        "Verdict",
        select("verdict", [["", "Any"], ...VERDICTS.map((name) => [name, look(name).text])], query.verdict),
      ),
      field("Instrument", pick("instrument", choices.instruments)),
      field("From", text("from", "date")),
      field("To", text("to", "date")),
      h(
        "div.row.ends",
        submit("Search", "search"),
        Object.keys(query).length > 0 && linkButton("Clear", to.history()),
      ),
    ),
  );
}

/** Spectra on several axes make a wide table that is mostly empty, so the user is asked which are meant. */
function spectraDownload(filters) {
  const save = (axis) => download("", url("/exports/spectra.csv", { ...filters, axis })).click();
  const describe = ({ first, last, x_unit, points, spectra }) =>
    `${format.count(spectra, "spectrum", "spectra")}: ${format.fixed(first, 1)} – ${format.fixed(last, 1)} ` +
    `${format.xUnit(x_unit)}, ${format.count(points, "point")}`;
  async function choose() {
    // A browser would show only that the download failed, and not which archive file is needed.
    const [{ axes }] = await Promise.all([
      get("/history/axes", filters),
      send("GET", withQuery("/history/archive-check", filters)), // without a time limit
    ]);
    if (axes.length < 2) return save();
    const choices = axes.map((axis) => [axis.id, describe(axis)]);
    if (axes.reduce((sum, axis) => sum + axis.points, 0) <= SPREADSHEET_COLUMNS)
      choices.push(["", "All in one table, with empty cells off each axis"]);
    const about = "These spectra lie on several axes, as those of different instruments do.";
    const fields = field("Axis", select("axis", choices));
    ask({ title: "Export spectra", about, fields, confirm: "Download" }, ({ axis }) => save(axis));
  }
  const link = download("Spectra CSV", url("/exports/spectra.csv", filters));
  link.onclick = (event) => {
    event.preventDefault();
    if (event.detail < 2) choose().catch((error) => complain(error.message));
  };
  return link;
}

export async function historyPage({ query }) {
  const { from, to: last, before, ...wanted } = query;
  const filters = {
    ...wanted,
    since: from ? midnight(from) : wanted.since,
    until: last && midnight(last, 1),
  };
  const [{ results, next }, choices] = await Promise.all([
    get("/history", { ...filters, before }),
    get("/history/choices"),
  ]);
  const label = labelButton(() => chosen(), "Label selected");
  const { chosen, column } = selection(results, resultName, label ? [label] : []);
  const none = Object.keys(query).length
    ? empty("search", "Nothing matches", "Sample and lot must be given whole, in any letter case.")
    : empty("history", "No results yet", "Every result is kept, and can be found here.");
  const { sample, lot } = wanted;
  const actions = results.length > 0 && [
    (sample || lot) && linkButton("Sample verdicts", to.samples({ sample, lot }), "sample"),
    download("Results CSV", url("/exports/results.csv", filters)),
    spectraDownload(filters),
  ];
  return [
    heading("History", { actions, about: wanted.since && `Since ${format.moment(wanted.since)}.` }),
    card(null, search(query, choices)),
    results.length
      ? card(
          ["Results", label],
          resultTable(
            results,
            label && column,
            optional("time"),
            "source",
            "lot",
            optional("instrument"),
            "verdict",
            "class",
            "confidence",
            "model",
          ),
        )
      : card(null, none),
    pager(to.history, query, next),
  ];
}
