// A page is an async function from `{signal, query, ids}` to its content. Leaving the page ends the signal.

import { Problem } from "./api.js";
import { fill, h } from "./dom.js";
import { go } from "./links.js";
import { auditPage } from "./pages/audit.js";
import { boxesPage } from "./pages/boxes.js";
import { cameraPage } from "./pages/camera.js";
import { capturePage } from "./pages/capture.js";
import { checksPage } from "./pages/checks.js";
import { comparisonPage } from "./pages/comparison.js";
import { datasetPage } from "./pages/dataset.js";
import { datasetsPage } from "./pages/datasets.js";
import { filesPage } from "./pages/files.js";
import { historyPage } from "./pages/history.js";
import { instrumentPage } from "./pages/instrument.js";
import { modelPage } from "./pages/model.js";
import { modelsPage } from "./pages/models.js";
import { outputsPage } from "./pages/outputs.js";
import { overviewPage } from "./pages/overview.js";
import { resultPage } from "./pages/result.js";
import { retentionPage } from "./pages/retention.js";
import { samplePage } from "./pages/sample.js";
import { samplesPage } from "./pages/samples.js";
import { standardsPage } from "./pages/standards.js";
import { storedSpectraPage } from "./pages/stored.js";
import { worklistPage } from "./pages/worklist.js";
import { patiently } from "./polling.js";
import { button, linkButton } from "./ui/forms.js";
import { card, empty, heading } from "./ui/layout.js";

// The first part of an address: its section of the menu, and its pages by how many ids follow.
const ROUTES = new Map([
  ["", ["", overviewPage]],
  ["instruments", ["", null, instrumentPage, standardsPage]],
  ["samples", ["samples", samplesPage, samplePage]],
  ["worklist", ["worklist", worklistPage]],
  ["checks", ["checks", checksPage]],
  ["camera", ["camera", cameraPage]],
  ["captures", ["camera", null, capturePage]],
  ["files", ["files", filesPage]],
  ["history", ["history", historyPage]],
  ["results", ["history", null, resultPage]],
  ["datasets", ["datasets", datasetsPage, datasetPage, storedSpectraPage]],
  ["models", ["models", modelsPage, modelPage, comparisonPage]],
  ["boxes", ["boxes", boxesPage]],
  ["retention", ["retention", retentionPage]],
  ["outputs", ["outputs", outputsPage]],
  ["audit", ["audit", auditPage]],
]);

function failurePage(error) {
  const lost = error.status === 404;
  const action = lost
    ? linkButton("Go to the overview", "#/")
    : button("Try again", () => go(), { symbol: "again" });
  const about = empty(
    lost ? "search" : "warn",
    error.message,
    lost && "The link may be cut short, or from another installation.",
  );
  about.append(h("div.row", action));
  return [heading(lost ? "Not found" : "This page could not be loaded"), card(null, about)];
}

export function startRouter(signedIn, main, onNavigate) {
  let visit = new AbortController();

  async function show() {
    visit.abort();
    visit = new AbortController();
    const { signal } = visit;
    const [address, search] = location.hash.replace(/^#\/?/, "").split("?");
    const [first, ...ids] = address.split("/");
    const [section, ...pages] = ROUTES.get(first) ?? [];
    onNavigate(section);
    document.querySelector("dialog")?.close();
    main.inert = true;

    async function attempt() {
      const page = pages[ids.length];
      if (!page) throw new Problem(404, { detail: "There is no such page." });
      const polls = new AbortController();
      signal.addEventListener("abort", () => polls.abort());
      try {
        const query = Object.fromEntries(new URLSearchParams(search));
        return await page({ signal: polls.signal, query, ids: ids.map(decodeURIComponent) });
      } catch (error) {
        polls.abort();
        throw error;
      }
    }

    const content = await patiently(signal, attempt).catch((error) => {
      if (!(error instanceof Problem)) reportError(error);
      return failurePage(error);
    });
    if (signal.aborted) return;
    main.inert = false;
    fill(main, content);
    document.title = `${main.querySelector("h1").textContent} · specsort`;
    scrollTo(0, 0);
    // A barcode that is being read keeps the keyboard.
    if (!document.activeElement.value)
      (main.querySelector("[data-first]") ?? main).focus({ preventScroll: true });
  }

  addEventListener("hashchange", show, { signal: signedIn });
  signedIn.addEventListener("abort", () => visit.abort());
  show();
}
