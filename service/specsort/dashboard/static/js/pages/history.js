import { get, url } from "../api.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { go, to } from "../links.js";
import { download, field, form, input, linkButton, select, submit } from "../ui/forms.js";
import { labelButton } from "../ui/labelling.js";
import { card, empty, heading } from "../ui/layout.js";
import { look, VERDICTS } from "../ui/marks.js";
import { pager } from "../ui/paging.js";
import { resultName, resultTable } from "../ui/results.js";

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

function selectable(results) {
  const boxes = new Map(
    results.map((result) => [
      result,
      h("input", { type: "checkbox", "aria-label": `Select ${resultName(result)}` }),
    ]),
  );
  const chosen = () => results.filter((result) => boxes.get(result).checked);
  const label = labelButton(chosen, "Label selected");
  if (!label) return {};
  const update = () => {
    label.disabled = !chosen().length;
  };
  const onchange = ({ target }) => {
    for (const box of boxes.values()) box.checked = target.checked;
    update();
  };
  for (const box of boxes.values()) box.addEventListener("change", update);
  update();
  return {
    label,
    column: [
      h("input", { type: "checkbox", "aria-label": "Select all", onchange }),
      (result) => boxes.get(result),
      "choice",
    ],
  };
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
  const { label, column } = selectable(results);
  const none = Object.keys(query).length
    ? empty("search", "Nothing matches", "Sample and lot must be given whole, in any letter case.")
    : empty("history", "No results yet", "Every result is kept, and can be found here.");
  const { sample, lot } = wanted;
  const actions = results.length > 0 && [
    (sample || lot) && linkButton("Sample verdicts", to.samples({ sample, lot }), "sample"),
    download("Results CSV", url("/exports/results.csv", filters)),
    download("Spectra CSV", url("/exports/spectra.csv", filters)),
  ];
  return [
    heading("History", { actions, about: wanted.since && `Since ${format.moment(wanted.since)}.` }),
    card(null, search(query, choices)),
    results.length
      ? card(
          ["Results", label],
          resultTable(
            results,
            column,
            "time",
            "sample",
            "lot",
            "instrument",
            "verdict",
            "class",
            "confidence",
          ),
        )
      : card(null, none),
    pager(to.history, query, next),
  ];
}
