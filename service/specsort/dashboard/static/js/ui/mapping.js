// A capture's class map and objects, under a model of the user's choice.

import { get, path, post, url } from "../api.js";
import { outlines } from "../charts/regions.js";
import { h, slot } from "../dom.js";
import * as format from "../format.js";
import { to } from "../links.js";
import { may } from "../session.js";
import { amountLines } from "./amounts.js";
import { button, download } from "./forms.js";
import { card, notice } from "./layout.js";
import { outcome, resultLook, state } from "./marks.js";

const FILES = [
  ["Objects", "objects.csv"],
  ["Picture", "classes.png"],
  ["ENVI header", "classes.hdr"],
  ["ENVI data", "classes.img"],
];
const QUANTITY_FILES = [
  ["Quantities' header", "quantities.hdr"],
  ["Quantities' data", "quantities.img"],
];

export const swatch = (colour) => h("span.swatch", { "--colour": colour });

export const legendKey = (legend) =>
  h(
    "div.legend",
    legend.map(({ name, colour }) => h("span", swatch(colour), outcome(name))),
  );

const corners = (found) => [
  [found.first_sample, found.first_line],
  [found.last_sample, found.last_line],
];

const box = (found, index) => ({
  points: corners(found),
  text: `${index + 1} ${resultLook(found).text}`,
  kind: "object",
});

function objectRow(found, index, viewer) {
  const { tone, text, symbol } = resultLook(found);
  const verdict = state(tone, text, symbol);
  const facts = [
    format.count(found.pixels, "pixel"),
    found.label != null && format.percent(found.confidence),
    found.verdict === "ambiguous" && found.nearest != null && `nearest ${found.nearest}`,
  ];
  return h(
    "li",
    button(`${index + 1}`, () => viewer.reveal(...corners(found)), {
      "aria-label": `Show object ${index + 1}`,
    }),
    h(
      "div",
      found.result_id ? h("a", { href: to.result(found.result_id) }, verdict) : verdict,
      h("small", facts.filter(Boolean).join(" · ")),
      amountLines(found.quantities),
      found.reason && h("small", found.reason),
    ),
  );
}

/** `follow` is to be called now and then: it looks after the job that finds the objects. */
export function objectsPanel(capture, { model, version }, viewer) {
  const route = path`/captures/${capture.id}/objects`;
  // Kept, so that a job is still followed after Back.
  const key = `specsort.map ${capture.id} ${version} ${model}`;
  const boxes = outlines(capture);
  let found, waiting;

  async function start() {
    if (sessionStorage.getItem(key)) return;
    const job = await post(path`/models/${model}/maps`, { captures: [capture.id], version });
    sessionStorage.setItem(key, job.id);
    await follow();
  }
  const progress = slot((job, { total, quantities, job: done }) => {
    if (["queued", "running"].includes(job?.state)) return h("progress", { "aria-label": "Mapping" });
    if (done)
      return h(
        "div.row",
        [...FILES, ...(quantities.length ? QUANTITY_FILES : [])].map(([text, file]) =>
          download(text, url(path`/jobs/${done}/maps/${capture.id}/${file}`)),
        ),
      );
    return [
      job?.error && notice("bad", job.error),
      may("manager")
        ? button(total == null ? "Find objects" : "Make files to download", start)
        : total == null && h("p.muted", "A manager can have its objects found."),
    ];
  });
  const list = slot(({ total, objects }) => {
    if (total == null) return h("p.muted", "This version has not looked for objects here yet.");
    const kind = objects[0]?.result_id ? "stored in History" : "not stored as results";
    const shown = objects.length < total ? ` The first ${format.whole(objects.length)} are shown.` : "";
    return [
      h("p.muted", total ? `${format.count(total, "object")}, ${kind}.${shown}` : "It shows no object."),
      h(
        "ol.marked",
        objects.map((each, index) => objectRow(each, index, viewer)),
      ),
    ];
  });

  async function follow() {
    const id = sessionStorage.getItem(key);
    if (found && !id && !waiting) return;
    const job = id && (await get(path`/jobs/${id}`));
    const ended = !["queued", "running"].includes(job?.state);
    if (ended || !found) found = await get(route, { model, version });
    if (ended && id) sessionStorage.removeItem(key);
    waiting = !ended;
    boxes.show(found.objects.map(box));
    list.show(found);
    progress.show(job, { total: found.total, quantities: found.quantities, job: found.job });
  }
  return { layers: boxes.layers, panel: card("Objects", list, progress), follow };
}
