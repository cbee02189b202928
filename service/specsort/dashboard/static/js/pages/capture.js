import { get, path, post, url, withQuery } from "../api.js";
import { captureViewer } from "../charts/viewer.js";
import { fill, h } from "../dom.js";
import * as format from "../format.js";
import { go, to } from "../links.js";
import { every } from "../polling.js";
import { may } from "../session.js";
import { folded } from "../ui/folded.js";
import { button, field, linkButton, select } from "../ui/forms.js";
import { card, facts, heading, notice } from "../ui/layout.js";
import { legendKey, objectsPanel } from "../ui/mapping.js";
import { simulated } from "../ui/marks.js";
import { regionsPanel } from "../ui/regions.js";

const POLL_MS = 1000;
const NO_PICTURE = "The picture could not be made. The capture's files may have been moved.";
const NEAREST_ONLY =
  "This model was trained on means. Each pixel shows its nearest class, even if it is another material: go by the objects' verdicts.";

function unsuitable(models) {
  const problems = models.filter(({ problem }) => problem).map(({ model, problem }) => [model, problem]);
  const title = `${format.count(problems.length, "model")} cannot map this capture`;
  return problems.length > 0 && folded(title, facts(...problems));
}

/** The picture with its regions, or one model's class map with its objects. */
async function views(route, capture, { signal, query }) {
  const [{ models }, { cameras }] = await Promise.all([get(`${route}/models`), get("/cameras")]);
  const own = cameras.find(({ id }) => id === capture.instrument)?.model;
  const suitable = models.filter(({ problem }) => !problem);
  const [side, below] = [h("div.stack"), h("div.slot")];
  const viewer = captureViewer(capture, signal, () => fill(below, notice("bad", NO_PICTURE)));
  const regions = await regionsPanel(capture, own, viewer);
  let objects;

  async function show(name) {
    const chosen = suitable.find(({ model }) => model === name);
    objects = chosen && objectsPanel(capture, chosen, viewer);
    const { model, version, legend } = chosen ?? {};
    const { layers, panel } = objects ?? regions;
    const address = (part) => url(`${route}/${chosen ? "map" : "preview"}.png`, { model, version, ...part });
    viewer.show(address, chosen ? "The capture's class map" : "The capture in false colour", ...layers);
    fill(side, panel);
    fill(below, chosen && legendKey(legend), chosen?.nearest_only && notice("info", NEAREST_ONLY));
    await objects?.follow();
  }
  const choices = [
    // No model can have this name.
    ["/", "Picture and regions"],
    ...suitable.map(({ model, version }) => [model, `Class map: ${format.modelName(model, version)}`]),
  ];
  const choice = select("show", choices, query.show ?? (regions.hasUnsaved() ? "/" : own));
  choice.onchange = () => {
    history.replaceState(null, "", withQuery(to.capture(capture.id), { show: choice.value }));
    show(choice.value);
  };
  await show(choice.value);
  await every(signal, POLL_MS, () => objects?.follow());
  const bar = h("header.ends", field("Show", choice), h("div.row", regions.controls, viewer.controls));
  return h("div.split", card(null, bar, viewer.frame, viewer.note, below, unsuitable(models)), side);
}

export async function capturePage(visit) {
  const { signal, ids } = visit;
  const route = path`/captures/${ids[0]}`;
  const capture = await get(route);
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
    return [title, notice("info", "This capture is shown once it has been read to its end.")];
  }
  if (!capture.lines) return [title, message, notice("info", "There are no lines to show.")];
  if (capture.archive) {
    const bringBack = () => post(`${route}/bring-back`).then(() => signal.aborted || go());
    const text = `Its lines are in the archive file ${capture.archive}. Bring them back to see or map them.`;
    return [title, message, notice("info", text, may("operator") && button("Bring back", bringBack))];
  }
  const unreadable = (error) => {
    if (![404, 422].includes(error.status)) throw error;
    return notice("bad", error.message);
  };
  return [title, message, await views(route, capture, visit).catch(unreadable)];
}
