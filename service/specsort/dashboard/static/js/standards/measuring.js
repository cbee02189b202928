import { path, postOnce, send } from "../api.js";
import { h, slot } from "../dom.js";
import * as format from "../format.js";
import { to } from "../links.js";
import { may } from "../session.js";
import { button, field, options, select } from "../ui/forms.js";
import { isCamera } from "../ui/instruments.js";
import { card, empty, table, time } from "../ui/layout.js";
import { state } from "../ui/marks.js";
import { filesFor, idColumn, pickStored } from "./shared.js";

const quiet = { kind: "quiet" };
// A camera may lack a stage, so its next objects are awaited.
const scans = (instrument) => instrument.can_scan && !isCamera(instrument);

function list(step, scan, { standards, measuring }) {
  const { route, instrument, act } = step;
  if (!standards.length) return empty("sample", "No standards yet", "Choose them in the first step.");
  const measure = (sample) =>
    act(
      scans(instrument) ? scan(`${route}/scans`, { sample }) : send("PUT", `${route}/measuring`, { sample }),
    );
  const drop = ({ spectrum_id: id }) => act(send("DELETE", route + path`/spectra/${id}`));
  const spectra = ({ sample, results }) => {
    const lines = results.map((result) =>
      h(
        "div.row",
        h("a", { href: to.result(result.id) }, time(result.created_at)),
        result.verdict === "bad_scan" && !result.error && state("warn", "Bad scan"),
        may("operator") &&
          button(null, () => drop(result), {
            ...quiet,
            symbol: "close",
            "aria-label": `Drop this spectrum of ${sample}`,
          }),
      ),
    );
    if (measuring?.sample === sample) lines.push(state("info", "Waiting", "history"));
    return lines.length ? lines : h("span.muted", "Not yet");
  };
  const taken = standards.flatMap(({ results }) => results.map((result) => result.spectrum_id));
  const free = (result) => !result.sample_id && !taken.includes(result.spectrum_id);
  const actions = ({ sample, results }) =>
    h(
      "div.row.right",
      button(results.length ? "Add a replicate" : scans(instrument) ? "Scan" : "Measure", () =>
        measure(sample),
      ),
      may("manager") &&
        !results.length &&
        button("Stored result", () => pickStored(step, sample, instrument.id, free), quiet),
    );
  const columns = [idColumn, ["Measured", spectra], may("operator") && ["", actions]];
  return [table(columns, standards), h("small", "To measure one again, drop its spectrum first.")];
}

export function measuringStep(step) {
  const { route, instrument, act } = step;
  const scan = postOnce();
  const rows = slot((draft) => list(step, scan, draft));
  const count = slot((done, all) => h("small", `${done} of ${format.count(all, "standard")} measured`));
  const whose = select("sample", []);
  const byName =
    may("operator") &&
    !instrument.can_scan &&
    !isCamera(instrument) &&
    card(
      "Exports with names",
      h("p.muted", "Measure the standards in any order, and save each under its sample id."),
      h(
        "div.row",
        button("Take exports by name", () => act(send("PUT", `${route}/measuring`, {})), { symbol: "play" }),
      ),
    );
  const files =
    may("manager") &&
    card(
      "Files",
      field("They are of", whose),
      filesFor(step, "files", `Measured on ${instrument.id}.`, () => [["sample", whose.value]]),
    );
  const main = card([`Measure on ${instrument.id}`, count], rows);
  const show = (draft) => {
    const { standards } = draft;
    rows.show(draft);
    count.show(standards.filter(({ results }) => results.length).length, standards.length);
    const choices = [["", "The standards that they name"], ...standards.map(({ sample }) => sample)];
    if (whose.length !== choices.length) whose.replaceChildren(...options(choices));
  };
  return { content: byName || files ? h("div.split", main, h("div.page", byName, files)) : main, show };
}
