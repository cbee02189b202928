// A capture's regions: those that are saved, and those that this tab has drawn and keeps until they are.

import { get, path, post, send } from "../api.js";
import { bounds, drawingSurface, outlines } from "../charts/regions.js";
import { fill, h } from "../dom.js";
import * as format from "../format.js";
import { to } from "../links.js";
import { may } from "../session.js";
import {
  ask,
  button,
  field,
  form,
  input,
  linkButton,
  options,
  select,
  submit,
  suggesting,
  values,
} from "./forms.js";
import { suggestions } from "./labelling.js";
import { card } from "./layout.js";
import { announce } from "./toasts.js";
import { trainButton } from "./training.js";

const MOST_UNSAVED = 100;
const SPECTRA = [
  ["0", "The mean spectrum"],
  ["20", "Up to 20 single pixels"],
  ["200", "Up to 200 single pixels"],
];
const HOW =
  "Drag for a rectangle. For a polygon, click its corners and double-click the last. Draw over a region to replace it.";

const recall = (key) => JSON.parse(sessionStorage.getItem(key));
const remember = (key, value) => sessionStorage.setItem(key, JSON.stringify(value));
const quiet = (symbol, name, task) =>
  button(null, task, { symbol, kind: "quiet", "aria-label": name, title: name });

/** `model` is the name of the camera's. */
export async function regionsPanel(capture, model, viewer) {
  const route = path`/captures/${capture.id}/regions`;
  const [unsavedKey, settingsKey] = [
    `specsort.regions ${capture.id}`,
    `specsort.drawing ${capture.instrument}`,
  ];
  const manager = may("manager");
  let { regions: saved } = await get(route);
  let unsaved = (manager && recall(unsavedKey)) || [];
  const usual = recall(settingsKey) ?? { dataset: saved.at(-1)?.dataset ?? model ?? capture.instrument };
  const known = await suggestions(usual.dataset);
  const classes = () => [...new Set([...known.labels, ...[...saved, ...unsaved].map(({ label }) => label)])];
  const marks = outlines(capture);
  const [savedList, unsavedList, train] = [h("ol.marked"), h("ol.marked"), h("div.slot")];
  const none = h("div.slot");
  const suggested = h("datalist", { id: "region-classes" });

  const numberButton = ({ points }, number) =>
    button(`${number}`, () => viewer.reveal(...bounds(points)), { "aria-label": `Show region ${number}` });

  async function change(method, region, body) {
    ({ regions: saved } = await send(method, `${route}/${region.id}`, body));
    draw();
  }
  function savedRow(region, index) {
    const [number, size] = [index + 1, format.count(region.spectrum_ids.length, "spectrum", "spectra")];
    const relabel = () =>
      ask(
        {
          title: `Change the class of region ${number}`,
          fields: suggesting("Class", "label", classes(), { required: true, value: region.label }),
          confirm: "Save class",
        },
        ({ label }) => change("PATCH", region, { label }),
      );
    const about = `This takes ${size} of ${region.label} out of ${region.dataset}.`;
    const remove = () =>
      ask({ title: `Remove region ${number}`, about, confirm: "Remove" }, () => change("DELETE", region));
    return h(
      "li",
      numberButton(region, number),
      h(
        "div",
        region.label,
        h("small", `${size} in ${region.dataset}${region.excluded ? ", excluded" : ""}`),
      ),
      manager && [
        quiet("tag", `Change region ${number}`, relabel),
        quiet("close", `Remove region ${number}`, remove),
      ],
    );
  }
  function unsavedRow(region, index) {
    const number = saved.length + index + 1;
    const oninput = ({ target }) => {
      region.label = target.value.trim();
      mark();
    };
    const remove = () => {
      unsaved = unsaved.filter((other) => other !== region);
      draw();
    };
    const attributes = { "aria-label": `Class of region ${number}`, placeholder: "Class", maxlength: 100 };
    return h(
      "li",
      numberButton(region, number),
      input(null, { list: suggested.id, required: true, value: region.label, oninput, ...attributes }),
      quiet("close", `Remove region ${number}`, remove),
    );
  }

  function mark() {
    remember(unsavedKey, unsaved);
    marks.show(
      [...saved, ...unsaved].map(({ id, points, label }, index) => ({
        points,
        text: `${index + 1} ${label}`,
        kind: id ? "region" : "unsaved",
      })),
    );
  }
  function draw() {
    mark();
    fill(savedList, saved.map(savedRow));
    // The newest is first, next to the picture.
    fill(unsavedList, unsaved.map(unsavedRow).reverse());
    fill(suggested, options(classes().filter(Boolean)));
    const dataset = saved.at(-1)?.dataset;
    const open = () => linkButton("Data set", to.dataset(dataset));
    fill(train, dataset && h("div.row", trainButton("Train a model", model ?? dataset, dataset), open()));
    fill(none, !saved.length && h("p.muted", "None yet."));
    save.disabled = !unsaved.length;
  }

  const surface = drawingSurface(capture, (points) => {
    unsaved.push({ points, label: [...saved, ...unsaved].at(-1)?.label ?? "" });
    draw();
    unsavedList.scrollTop = 0;
    // On a touch screen, the keyboard would cover the picture.
    if (matchMedia("(pointer: coarse)").matches) return;
    const label = unsavedList.querySelector("input");
    label.focus({ preventScroll: true });
    label.setSelectionRange(0, label.value.length);
  });

  async function store({ dataset, pixels }) {
    const regions = unsaved.slice(0, MOST_UNSAVED);
    const sent = new Map(regions.map((region) => [region, region.label]));
    const { spectra, replaced } = await post(route, { dataset, regions, pixels: Number(pixels) });
    ({ regions: saved } = await get(route));
    // The user may have gone on meanwhile: a changed class stays unsaved, and typing keeps its place.
    const typing = document.activeElement;
    const typedFor = unsaved.toReversed()[[...unsavedList.querySelectorAll("input")].indexOf(typing)];
    unsaved = unsaved.filter((region) => sent.get(region) !== region.label);
    draw();
    const twin = unsavedList.querySelectorAll("input")[unsaved.toReversed().indexOf(typedFor)];
    twin?.focus({ preventScroll: true });
    twin?.setSelectionRange(typing.selectionStart, typing.selectionEnd);
    const instead = replaced ? `, in place of ${format.count(replaced, "region")}` : "";
    const added = format.count(spectra.length, "labelled spectrum", "labelled spectra");
    announce(`Added ${added} to ${dataset}${instead}.`);
    if (unsaved.length && regions.length === MOST_UNSAVED) await store({ dataset, pixels });
  }
  const save = submit("Save regions", "tag");
  const drawing = form(
    store,
    unsavedList,
    suggested,
    h("p.muted", HOW),
    suggesting("Data set", "dataset", known.datasets, { required: true, value: usual.dataset }),
    field("From each region, keep", select("pixels", SPECTRA, usual.pixels)),
    save,
  );
  drawing.onchange = () => remember(settingsKey, values(drawing));
  const savedCard = card("Saved regions", savedList, none, train);
  const toggle = () => {
    move.textContent = viewer.frame.classList.toggle("moving") ? "Draw" : "Move";
  };
  const move = button("Move", toggle, { kind: "for-touch" });
  draw();
  return {
    layers: manager ? [...marks.layers, surface] : marks.layers,
    panel: [manager && card("New regions", drawing), savedCard],
    controls: manager && move,
    hasUnsaved: () => unsaved.length > 0,
  };
}
