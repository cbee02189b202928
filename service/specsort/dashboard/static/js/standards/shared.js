// What the steps of standardising share. A step gets `{signal, route, instrument, manifest, act}`.

import { get, post } from "../api.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { amountLines } from "../ui/amounts.js";
import { dropzone, formWith } from "../ui/dropzone.js";
import { ask, field, select } from "../ui/forms.js";
import { notice } from "../ui/layout.js";
import { badge } from "../ui/marks.js";
import { resultName } from "../ui/results.js";
import { announce, complain } from "../ui/toasts.js";

export const idColumn = ["Standard", ({ sample }) => h("strong", sample), "unbroken"];

export const known = ({ label, quantities }) =>
  [label, ...Object.entries(quantities).map(([name, value]) => `${name} ${Number(value.toPrecision(5))}`)]
    .filter(Boolean)
    .join(", ") || null;

export const answerOf = (answer) =>
  answer && [
    answer.label
      ? h("strong", answer.label)
      : answer.verdict !== "measured" && badge(answer.held ? "on_hold" : answer.verdict),
    amountLines(answer.quantities),
  ];

/** Files for `part` of the route. `fields()` gives what is sent with them. */
export function filesFor({ signal, route, act }, part, about, fields = () => []) {
  const outcome = h("div.slot", { role: "alert" });
  const take = async (files) => {
    const body = formWith(files);
    for (const [name, value] of fields()) if (value) body.append(name, value);
    outcome.replaceChildren(notice("info", "Reading…"));
    try {
      await act(post(`${route}/${part}`, body));
      outcome.replaceChildren();
      announce(`${format.count(files.length, "file")} read.`);
    } catch (error) {
      outcome.replaceChildren(notice("bad", error.message));
    }
  };
  return [dropzone(signal, about, take), outcome];
}

/** Let the user pick one of the latest stored results that `suits`, those with the standard's id first. */
export async function pickStored({ route, act }, sample, instrument, suits) {
  const pages = await Promise.all([get("/history", { instrument, sample }), get("/history", { instrument })]);
  const found = [
    ...Map.groupBy(pages.flatMap(({ results }) => results).filter(suits), (each) => each.spectrum_id),
  ];
  if (!found.length) return complain("No stored result could be used.");
  const text = (result) =>
    [
      resultName(result),
      format.moment(result.created_at),
      !instrument && (result.instrument ?? "upload"),
      result.file,
    ]
      .filter(Boolean)
      .join(" · ");
  const choices = [["", "Choose…"], ...found.map(([, [result]]) => [result.id, text(result)])];
  const question = {
    title: `Use a stored result for ${sample}`,
    about: "It must be a measurement of this very sample.",
    fields: field("Result", select("result", choices, "", { required: true })),
    confirm: "Use it",
  };
  ask(question, ({ result }) => act(post(`${route}/results`, { sample, results: [result] })));
}
