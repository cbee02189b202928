// What surrounds every page: the menu, the barcode field, and whether the service answers.

import { get } from "./api.js";
import { codeField, forgetCodes, hasCodes, onFirstCode } from "./barcodes.js";
import { h, slot } from "./dom.js";
import { words } from "./format.js";
import { go, to } from "./links.js";
import { connection, every, isFollowing, outage, patiently } from "./polling.js";
import { may, signOut, user } from "./session.js";
import { catchStrays } from "./ui/dropzone.js";
import { button } from "./ui/forms.js";
import { icon } from "./ui/icons.js";
import { notice, refreshAges, time } from "./ui/layout.js";
import { state } from "./ui/marks.js";
import { toasts } from "./ui/toasts.js";

const HEARTBEAT_MS = 3000;

const menu = (hasBoxes, hasOutputs) => [
  ["", "Overview", "overview"],
  ["samples", "Samples", "sample"],
  ["worklist", "Worklist", "barcode"],
  ["checks", "Checks", "check"],
  ["camera", "Camera", "camera"],
  may("operator") && ["files", "Files", "upload"],
  ["history", "History", "history"],
  ["datasets", "Data sets", "tag"],
  ["models", "Models", "model"],
  hasBoxes && ["boxes", "Boxes", "box"],
  may("manager") && ["retention", "Retention", "archive"],
  hasOutputs && ["outputs", "Outputs", "send"],
  ["audit", "Audit trail", "record"],
];

/** A code opens the samples page, which takes it and those that follow. Going elsewhere drops them. */
function barcodeField(signal) {
  let opened;
  addEventListener("hashchange", () => hasCodes() && location.hash !== opened && forgetCodes(), { signal });
  onFirstCode((sample) => {
    opened = to.samples({ sample });
    go(opened);
  });
  return h("form", { role: "search" }, icon("barcode"), codeField);
}

/** On a data set's page, without a model, or in a zip, dropped files are meant for training. */
async function placeFor(files) {
  const [, dataset] = location.hash.match(/^#\/datasets\/([^/?]+)/) ?? [];
  if (dataset && may("manager")) return to.datasets({ name: decodeURIComponent(dataset) });
  const { models } = await get("/models").catch(() => ({}));
  const toTrainOn = models?.length === 0 || files.some(({ name }) => /\.zip$/i.test(name));
  return toTrainOn && may("manager") ? to.datasets() : "#/files";
}

function connectionState(signal) {
  const light = slot((away, live) =>
    away ? state("bad", "Offline") : state("good", live ? "Live" : "Connected"),
  );
  const banner = slot(
    (away) =>
      away &&
      notice("bad", [
        `${away.message} This page has stood still since `,
        time(away.since),
        " and will catch up by itself.",
      ]),
  );
  const update = () => {
    light.show(outage(), isFollowing(signal));
    banner.show(outage());
  };
  connection.addEventListener("change", update, { signal });
  update();
  return [light, h("div.outage", { role: "alert" }, banner)];
}

export function shell(signal, onSignOut) {
  const links = slot((section, hasBoxes, hasOutputs) =>
    menu(hasBoxes, hasOutputs)
      .filter(Boolean)
      .map(([name, text, symbol]) =>
        h("a", { href: `#/${name}`, "aria-current": name === section && "page" }, icon(symbol), text),
      ),
  );
  let section;
  let hasBoxes = false;
  let hasOutputs = false;
  const onNavigate = (next) => {
    section = next;
    links.show(section, hasBoxes, hasOutputs);
  };
  // This also notices an outage or a revoked key on pages that poll nothing.
  const heartbeat = async () => {
    refreshAges();
    hasBoxes = (await get("/boxes")).boxes.length > 0;
    hasOutputs ||= (await get("/outputs")).outputs.length > 0;
    links.show(section, hasBoxes, hasOutputs);
  };
  patiently(signal, () => every(signal, HEARTBEAT_MS, heartbeat));

  catchStrays(signal, async (files) => go(await placeFor(files)));

  const leave = async () => {
    await signOut();
    onSignOut();
  };
  const [light, banner] = connectionState(signal);
  const main = h("main", { tabindex: -1 });
  const bar = h(
    "div.bar",
    barcodeField(signal),
    light,
    h("div.who", h("strong", user.name), h("small", words(user.role))),
    button("Sign out", leave, { symbol: "leave", kind: "quiet" }),
  );
  const brand = h("a.brand", { href: "#/" }, h("img", { src: "static/logo.svg", alt: "" }), "specsort");
  const element = h(
    "div.shell",
    h("nav.rail", { "aria-label": "Sections" }, brand, links),
    h("div", h("header.top", bar, banner), main, toasts),
  );
  return { element, main, onNavigate };
}
