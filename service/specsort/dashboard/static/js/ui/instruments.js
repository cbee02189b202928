// Parts that several pages show of an instrument.

import { get, path } from "../api.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { to } from "../links.js";
import { field, linkButton, select } from "./forms.js";
import { age, notice } from "./layout.js";
import { HOLD_CAUSES, state } from "./marks.js";

const KINDS = {
  cary630: "Agilent Cary 630",
  antaris2: "Thermo Antaris II",
  nirscan: "TI NIRscan Nano",
  "nirscan-folder": "TI NIRscan Nano exports",
  "specim-gige": "SPECIM camera",
  "specim-folder": "SPECIM captures",
  folder: "Export folder",
};

export const kindName = ({ kind }) => KINDS[kind] ?? kind;
export const byName = (a, b) => a.id.localeCompare(b.id, "en", { numeric: true });
export const isCamera = ({ kind }) => kind.startsWith("specim");

export const modelLink = ({ model, model_version }) =>
  model_version
    ? h("a", { href: to.model(model) }, format.modelName(model, model_version))
    : h("span.muted", "None");

export function referenceAge(instrument) {
  if (instrument.reference_at) return age(instrument.reference_at);
  if (instrument.kind === "nirscan") return "Factory";
  return h("span.muted", isCamera(instrument) ? "None" : "In its software");
}

export function lastCheck({ last_check: check, overdue }) {
  if (overdue) return state("warn", "Overdue");
  if (!check) return h("span.muted", "None yet");
  return check.passed ? state("good", ["Passed ", age(check.at)]) : state("bad", ["Failed ", age(check.at)]);
}

/** Why what an instrument or camera measures now is held, if it is. */
export function holdNotice({ id, hold, overdue }) {
  const text = hold
    ? `The results of ${id} are on hold because ${HOLD_CAUSES[hold.cause]}.`
    : overdue && `A check of ${id} is overdue, so new results will be held.`;
  return text && notice("warn", text, linkButton("Open checks", to.checks(id)));
}

/** What a simulator should measure. A real instrument has no such field. */
export const simulateField = ({ simulates }, chosen) =>
  simulates.length > 0 && field("Simulator measures", select("simulate", simulates, chosen));

export const activeVersion = (model) =>
  model.versions.find(({ version }) => version === model.active_version);

export const manifestOf = async ({ model, model_version }) =>
  model_version ? activeVersion(await get(path`/models/${model}`)).manifest : null;
