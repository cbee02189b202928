// How verdicts and states look: a word, a shape and a colour.

import { h } from "../dom.js";
import { icon } from "./icons.js";

const LOOKS = {
  // No tick: "high residue" is an answer, not a pass.
  classified: ["info", "Classified", "target"],
  measured: ["info", "Measured", "target"],
  ambiguous: ["warn", "Ambiguous"],
  unknown: ["odd", "Unknown"],
  bad_scan: ["plain", "Bad scan"],

  pending: ["plain", "Measuring", "history"],
  conforms: ["good", "Conforms"],
  does_not_conform: ["bad", "Does not conform"],
  inconclusive: ["warn", "Inconclusive"],
  on_hold: ["warn", "On hold", "hold"],
  cancelled: ["plain", "Cancelled"],
  passed: ["good", "Passed"],
  failed: ["bad", "Failed"],
  unfinished: ["plain", "Not finished"],

  connected: ["good", "Ready"],
  busy: ["info", "Busy", "history"],
  fault: ["bad", "Fault"],
  online: ["good", "Online"],
  offline: ["bad", "Offline"],
  never_seen: ["plain", "Never seen"],
};

export const VERDICTS = ["classified", "measured", "ambiguous", "unknown", "bad_scan"];

export function look(name) {
  const [tone, text, symbol = tone] = Object.hasOwn(LOOKS, name) ? LOOKS[name] : ["plain", name];
  return { tone, text, symbol };
}

export const state = (tone, text, symbol = tone) => h(`span.state.${tone}`, icon(symbol), text);

export function badge(name) {
  const { tone, text, symbol } = look(name);
  return h(`span.badge.${tone}`, icon(symbol), text);
}

export const tag = (text) => h("span.tag", text);
export const simulated = (thing) => thing.simulated && h("span.tag.simulated", "Simulated");

export const checkTag = ({ check, sample }) => check && !/^check(-\d+)?$/i.test(sample) && tag("Check");

/** A class's name, or the verdict's where an outcome is no class. */
export const outcome = (name) =>
  name === "on_hold" ? "Measured on hold" : VERDICTS.includes(name) ? look(name).text : name;

/** What to make of a result. One on hold must not read as an answer. */
export function resultLook(result) {
  if (result.held) return look("on_hold");
  return { ...look(result.verdict), ...(result.label != null && { text: result.label }) };
}

/** A check's verdict reads as passed or failed. */
export function sampleVerdict({ check, verdict, state }) {
  if (!check || ["pending", "cancelled"].includes(verdict)) return verdict;
  if (state === "expired") return "unfinished";
  return verdict === "conforms" ? "passed" : "failed";
}

/** The answer, large enough to read from across the bench. */
export const answer = ({ tone, text, symbol }, ...more) =>
  h(`section.answer.${tone}`, icon(symbol), h("div", h("h2", text), more));

export const HOLD_CAUSES = { failed_check: "a check failed", overdue_check: "a check was overdue" };
