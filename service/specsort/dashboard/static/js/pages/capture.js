import { get, path, postOnce, url, withQuery } from "../api.js";
import { regionEditor } from "../charts/regions.js";
import { fill, h } from "../dom.js";
import * as format from "../format.js";
import { go, to } from "../links.js";
import { every } from "../polling.js";
import { may } from "../session.js";
import { button, field, form, linkButton, select, submit, suggesting } from "../ui/forms.js";
import { suggestions } from "../ui/labelling.js";
import { card, heading, notice } from "../ui/layout.js";
import { simulated } from "../ui/marks.js";
import { announce } from "../ui/toasts.js";

const POLL_MS = 2000;
const LINES_SHOWN = 1024;
const SPECTRA = [
  ["0", "The mean spectrum"],
  ["20", "Up to 20 single pixels"],
  ["200", "Up to 200 single pixels"],
];

async function labelling(route, capture, view) {
  const { model } = await get(path`/cameras/${capture.instrument}`);
  const known = await suggestions(model);
  let regions = [];
  const list = h("div.stack");
  const labelOf = (region) => region.field.querySelector("input").value.trim();

  const row = (region, index) => {
    const remove = () => change(regions.filter((other) => other !== region));
    region.field.firstChild.textContent = `Class of region ${index + 1}`;
    return h(
      "div.row.ends",
      region.field,
      button(null, remove, { symbol: "close", kind: "quiet", "aria-label": `Remove region ${index + 1}` }),
    );
  };
  function change(next) {
    regions = next;
    editor.show(regions);
    fill(
      list,
      regions.length
        ? regions.map(row)
        : h("p.muted", "Drag for a rectangle. For a polygon, click its corners and double-click the last."),
    );
    save.disabled = !regions.length;
  }
  const editor = regionEditor(view, (points) => {
    const field = suggesting("Class", "", known.labels, {
      required: true,
      value: regions.length ? labelOf(regions.at(-1)) : null,
    });
    change([...regions, { points, field }]);
    field.querySelector("input").select();
  });
  const store = postOnce();
  const task = async ({ dataset, pixels }) => {
    const labelled = regions.map((region) => ({ label: labelOf(region), points: region.points }));
    const { spectra } = await store(`${route}/regions`, {
      dataset,
      regions: labelled,
      pixels: Number(pixels),
    });
    announce(`Added ${format.count(spectra.length, "labelled spectrum", "labelled spectra")} to ${dataset}.`);
    change([]);
  };
  const save = submit("Save regions", "tag");
  change([]);
  const settings = [
    suggesting("Data set", "dataset", known.datasets, { required: true, value: model }),
    field("From each region, keep", select("pixels", SPECTRA)),
  ];
  return { layers: editor.layers, panel: card("Regions to label", form(task, list, settings, save)) };
}

export async function capturePage({ signal, query, ids: [id] }) {
  const route = path`/captures/${id}`;
  const capture = await get(route);
  const first = Number(query.line) || 0;
  const view = { columns: capture.samples, first, lines: Math.min(LINES_SHOWN, capture.lines - first) };
  const size = `${format.count(capture.lines, "line")} of ${capture.samples} columns and ${capture.bands} bands`;
  const title = heading(capture.name, {
    about: `${format.moment(capture.created_at)} · ${size}`,
    marks: simulated(capture),
    actions: linkButton("Camera", to.camera(capture.instrument), "camera"),
  });
  const message = capture.message && notice(capture.state === "complete" ? "info" : "warn", capture.message);
  if (capture.state === "recording") {
    await every(
      signal,
      POLL_MS,
      async () => (await get(route)).state !== "recording" && !signal.aborted && go(),
    );
    return [title, notice("info", "This capture is shown once its recording has ended.")];
  }
  if (view.lines <= 0) return [title, message, notice("info", "There are no lines to show.")];

  const { layers, panel } = may("manager") ? await labelling(route, capture, view) : {};
  const picture = h("img", {
    src: url(`${route}/preview.png`, { first_line: first, lines: view.lines }),
    alt: "The capture in false colour",
    width: view.columns,
    height: view.lines,
  });
  picture.onerror = () =>
    picture.parentElement.replaceWith(
      notice("bad", "The picture could not be made. The capture's files may have been moved."),
    );
  const step = (text, line) =>
    line >= 0 && line < capture.lines && linkButton(text, withQuery(to.capture(id), { line }));
  const lines = `Lines ${format.whole(first + 1)} to ${format.whole(first + view.lines)}, in false colour`;
  const shown = card(
    [lines, h("div.row", step("Earlier", first - LINES_SHOWN), step("Later", first + LINES_SHOWN))],
    h("div.capture", picture, layers),
  );
  return [title, message, h("div.split", shown, panel)];
}
