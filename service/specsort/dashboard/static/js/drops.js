// Files on their way to a model, and what became of them. The sending goes on, and its outcome is kept,
// when the user leaves the page. A reload keeps the outcomes too, until the tab closes or the session ends.

import { Problem, path, post, token } from "./api.js";
import { formWith } from "./ui/dropzone.js";

export const MOST_ROWS = 200;
const MOST_DROPS = 20;
const FILES_AT_ONCE = 200;
const BYTES_AT_ONCE = 16 * 2 ** 20;
const KEPT = "specsort.drops";

/** Tells of "change". */
export const dropEvents = new EventTarget();

let kept = JSON.parse(sessionStorage.getItem(KEPT));
let queue = Promise.resolve();
// A reload ends the sending.
for (const drop of kept?.drops ?? []) drop.interrupted = drop.sent < drop.files;

function state() {
  if (kept?.session !== token.get()) kept = { session: token.get(), drops: [] };
  return kept;
}

/** Newest first. */
export const drops = () => state().drops;

function changed() {
  try {
    sessionStorage.setItem(KEPT, JSON.stringify(state()));
  } catch {
    sessionStorage.removeItem(KEPT); // too much for the browser: they last until a reload
  }
  dropEvents.dispatchEvent(new Event("change"));
}

export const isSending = (drop) => drop.sent < drop.files && !drop.interrupted;

export function forgetDrops() {
  state().drops = drops().filter(isSending);
  changed();
}

/** The service finds the exports of one measurement only within a request, so their names keep together. */
function* batches(files) {
  const stem = (file) => file.name.replace(/(_[air])?\.[^.]*$/, "");
  let batch = [];
  let bytes = 0;
  for (const alike of Map.groupBy(files, stem).values()) {
    const size = alike.reduce((sum, file) => sum + file.size, 0);
    if (batch.length && (batch.length + alike.length > FILES_AT_ONCE || bytes + size > BYTES_AT_ONCE)) {
      yield batch;
      [batch, bytes] = [[], 0];
    }
    for (const file of alike) {
      // Many folders may each hold a file of one name.
      if (batch.length === FILES_AT_ONCE) yield batch.splice(0);
      batch.push(file);
    }
    bytes += size;
  }
  if (batch.length) yield batch;
}

async function outcomeOf(files, model, reading) {
  try {
    return await post(path`/models/${model}/files`, formWith(files, reading));
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    const reason = error.passing ? `${error.message} Drop it again: nothing is stored twice.` : error.message;
    return {
      results: [],
      skipped: [],
      repeats: [],
      refused: files.map((file) => ({ file: file.path, reason })),
    };
  }
}

async function send(drop, files, reading) {
  for (const batch of batches(files)) {
    const { results, refused, skipped, repeats } = await outcomeOf(batch, drop.model, reading);
    drop.sent += batch.length;
    drop.read += new Set(results.map((result) => result.file)).size;
    drop.repeats += repeats.length;
    drop.results = [...drop.results, ...results].slice(0, MOST_ROWS);
    drop.spectra = [...drop.spectra, ...results.map((result) => result.spectrum_id)];
    drop.refused = [...drop.refused, ...refused];
    drop.skipped = [...drop.skipped, ...skipped];
    changed();
  }
}

export function classifyFiles(files, { model, ...reading }) {
  const counts = { files: files.length, sent: 0, read: 0, repeats: 0 };
  const drop = {
    model,
    at: new Date().toJSON(),
    ...counts,
    results: [],
    spectra: [],
    refused: [],
    skipped: [],
  };
  state().drops = [drop, ...drops()].slice(0, MOST_DROPS);
  changed();
  queue = queue
    .then(() => send(drop, files, reading))
    .catch((error) => {
      drop.interrupted = true;
      changed();
      reportError(error);
    });
}
