// A barcode reader types and presses Enter or Tab, without waiting for any page. So its codes are queued here.
// This module imports nothing, and the page loads it first: it listens before there is anything to see.

const LABEL = "Scan or type a sample id";

/** The shell shows it. Keys come here unless another field takes them. */
export const codeField = Object.assign(document.createElement("input"), {
  name: "find",
  placeholder: LABEL,
  ariaLabel: LABEL,
  autocomplete: "off",
  spellcheck: false,
});

// The codes of one sample that no form has taken yet. While it is a list, every key comes here.
let waiting = null;
let onFirst = () => {};
let onMore = () => {};
// What is left on the label of a sample that its id alone has opened.
let spare = [];

/** Whether the key types something. AltGr counts as Ctrl and Alt. */
export const isCharacter = (event) =>
  /^.$/u.test(event.key) && !((event.ctrlKey && !event.altKey) || event.metaKey);

function setWaiting(codes) {
  waiting = codes;
  codeField.placeholder = codes?.length ? `Waiting: ${codes.join(", ")}` : LABEL;
}

export function forgetCodes() {
  setWaiting(null);
  codeField.value = "";
}

/** Add a code for the form. Those that follow wait behind it. */
export function queueCode(code) {
  setWaiting([...(waiting ?? []), code]);
  onMore();
}

/** These codes, if they come next, begin no sample. */
export function passOver(...codes) {
  spare = codes.filter(Boolean).map((code) => code.toLowerCase());
}

export function isSpare(code) {
  const found = spare.includes(code.toLowerCase());
  spare = found ? spare.filter((other) => other !== code.toLowerCase()) : [];
  return found;
}

export const hasCodes = () => waiting !== null;

/** Calls `open(code)` for a code that begins a sample. */
export function onFirstCode(open) {
  onFirst = open;
  if (waiting?.length) open(waiting[0]);
}

/** Hand each code to `take(code, isLast)` in turn, and call `idle` once none waits or is half read. */
export function takeCodes(signal, take, idle) {
  let busy = false;
  onMore = async () => {
    if (busy || signal.aborted || !waiting) return;
    busy = true;
    while (waiting?.length) {
      const [code] = waiting;
      await take(code, waiting.length === 1 && !codeField.value);
      if (signal.aborted) return;
      setWaiting(waiting?.slice(1) ?? null);
    }
    busy = false;
    if (codeField.value) return;
    setWaiting(null);
    idle();
  };
  onMore();
}

function endCode() {
  const code = codeField.value.trim();
  codeField.value = "";
  if (waiting) return queueCode(code);
  if (!code) return;
  if (isSpare(code)) return document.querySelector("main [data-first]")?.focus();
  setWaiting([code]);
  onFirst(code);
}

function onKey(event) {
  if (document.querySelector("dialog[open], .entrance form")) return;
  if (event.key === "Escape") return forgetCodes();
  const ours = waiting || event.target === codeField || !codeField.isConnected;
  // Without a code before it, Tab only moves on.
  const ends = event.key === "Enter" || (event.key === "Tab" && !event.shiftKey && codeField.value.trim());
  if (ends && ours) {
    event.preventDefault();
    event.stopPropagation();
    return endCode();
  }
  const typing = event.target.matches("select, input:not([type=checkbox], [type=file])");
  if (!isCharacter(event) || (!ours && (typing || event.key === " "))) return;
  event.stopPropagation();
  if (codeField.isConnected) codeField.focus();
  else codeField.value += event.key;
}

addEventListener("keydown", onKey, { capture: true });
// Somebody who leaves a half-typed code for the form goes on there.
addEventListener(
  "pointerdown",
  ({ target }) => waiting?.length === 0 && target !== codeField && forgetCodes(),
);
