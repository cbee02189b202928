// Choosing measured spectra to label into a data set.

import { get, Problem, path } from "../api.js";
import { h } from "../dom.js";
import { go, to } from "../links.js";
import { selection } from "../ui/editing.js";
import { field, form, input, linkButton, submit } from "../ui/forms.js";
import { labelButton } from "../ui/labelling.js";
import { card, empty, heading, time } from "../ui/layout.js";
import { pager } from "../ui/paging.js";
import { resultName, resultTable } from "../ui/results.js";

const WHEN = ["Time", ({ created_at }) => time(created_at), "optional"];

export async function storedSpectraPage({ query, ids: [name, part] }) {
  if (part !== "stored") throw new Problem(404, { detail: "There is no such page." });
  const address = (wanted) => to.storedSpectra(name, wanted);
  const { results, next } = await get("/history", query);
  const ids = new URLSearchParams(results.map(({ spectrum_id }) => ["spectrum_id", spectrum_id]));
  const { labels } = results.length ? await get(`${path`/datasets/${name}/labels`}?${ids}`) : { labels: [] };
  const known = new Map(labels.map(({ spectrum_id, label }) => [spectrum_id, label]));
  const add = labelButton(
    () => chosen(),
    "Add selected",
    () => go(),
    name,
  );
  const { chosen, column } = selection(results, resultName, add ? [add] : []);
  const held = ["In the data set as", ({ spectrum_id }) => known.get(spectrum_id), "breakable"];
  const text = (label, key) => field(label, input(key, { value: query[key] }));
  return [
    heading(`Add stored spectra to ${name}`, {
      actions: linkButton("Back to the data set", to.dataset(name)),
    }),
    card(
      null,
      form(
        (given) => go(address(given)),
        h("div.row.ends", text("Sample", "sample"), text("Lot", "lot"), submit("Search", "search")),
      ),
    ),
    results.length
      ? card(
          ["Measured spectra", add],
          resultTable(results, add && column, "sample", held, "class", "lot", WHEN),
        )
      : card(
          null,
          empty("search", "No measured spectra", "Sample and lot must be given whole, in any letter case."),
        ),
    pager(address, query, next),
  ];
}
