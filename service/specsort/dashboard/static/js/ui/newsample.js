// The form for a new sample. It is filled by hand, or by codes: the id, the lot, the claimed class.
// An id that is on the worklist needs no more.

import { get, postOnce } from "../api.js";
import { isSpare, passOver, queueCode } from "../barcodes.js";
import { fill, h, slot } from "../dom.js";
import { go, to } from "../links.js";
import { patiently } from "../polling.js";
import { button, choiceNamed, field, form, input, options, select, submit } from "./forms.js";
import { activeVersion, byName, holdNotice } from "./instruments.js";
import { notice } from "./layout.js";
import { amountFields, LIMITS } from "./limits.js";
import { announce } from "./toasts.js";

const REMEMBERED = "specsort.bench";
const REMEMBERED_LIMITS = "specsort.limits";

const alike = (a, b) => a.toLowerCase() === b.toLowerCase();

/** An entry's limits under the model's names. The service checks their units. */
const limitsOf = ({ limits }, quantities) =>
  Object.fromEntries(
    quantities.map(({ name, unit }) => [
      name,
      { ...Object.entries(limits).find(([given]) => alike(given, name))?.[1], unit },
    ]),
  );

/** Where replicates can come from, by the words that the form shows. */
export async function sources() {
  const [{ instruments }, listed] = await Promise.all([get("/instruments"), get("/models")]);
  const models = listed.models.filter(activeVersion);
  const manifests = new Map(models.map((model) => [model.name, activeVersion(model).manifest]));
  const source = (model, where) => {
    const { classes, quantities = [] } = manifests.get(model);
    return { where, classes, quantities };
  };
  const benches = instruments.filter(({ model }) => manifests.has(model)).sort(byName);
  return new Map([
    ...benches.map(({ id, model }) => [`${id} (${model})`, source(model, { instrument: id })]),
    ...models.map(({ name }) => [`Files (${name})`, source(name, { model: name })]),
  ]);
}

/**
 * `lookUp(id)` gives the latest sample that has the id, if there is one.
 * `linked` is an id that came from the address: Back or a reload must open no sample.
 */
export function sampleForm(signal, known, lookUp, linked) {
  const last = JSON.parse(localStorage.getItem(REMEMBERED)) ?? { replicates: 3 };
  const sample = input("sample", { class: "large", required: true, "data-first": true });
  const lot = input("lot");
  const claimed = select("claimed", [], null, { required: true });
  const start = submit("Start measuring", "play", "primary large");
  const source = select("source", [...known.keys()], last.source);
  const replicates = input("replicates", {
    type: "number",
    min: 1,
    max: 20,
    required: true,
    value: last.replicates,
  });
  let usualReplicates = last.replicates;
  const remark = h("div.slot", { role: "alert" });
  const warning = slot(holdNotice);
  const claim = field("Claimed class", claimed);
  const claimAndCount = h("div.fields");
  const count = field("Replicates", replicates);
  const limitRows = h("div.slot");
  let limits;

  // The control that the next code is for, the sample that the last id turned out to be, and whether
  // the last code was no class.
  let step = sample;
  let earlier = null;
  let refused = false;
  let instruments = [];
  // The worklist's entry that fills the form, the sample that is measured again, and whether to start unasked.
  let listed = null;
  let repeated = null;
  let ready = false;
  // Whether the focused field was typed in since it last ended a code.
  let typed = false;
  let isChosen = last.source === source.value;

  const warn = () => {
    const { id, hold, overdue } =
      instruments.find(({ id }) => id === known.get(source.value).where.instrument) ?? {};
    warning.show({ id, hold, overdue });
  };
  const hasClasses = () => known.get(source.value).classes.length > 0;
  // Limits belong to a product, so those of the last such sample are offered again.
  const product = () => JSON.stringify([source.value, claimed.value]);
  const remembered = () => JSON.parse(localStorage.getItem(REMEMBERED_LIMITS)) ?? {};
  let limitsTyped = false;
  const offerLimits = () => {
    if (limitsTyped) return;
    const { quantities } = known.get(source.value);
    limits = amountFields(
      quantities,
      LIMITS,
      listed ? limitsOf(listed, quantities) : remembered()[product()],
    );
    fill(limitRows, limits.elements);
  };
  const offerClasses = () => {
    fill(claimed, options([["", "Choose…"], ...known.get(source.value).classes]));
    fill(claimAndCount, hasClasses() && claim, count);
    limitsTyped = false;
    offerLimits();
  };
  const afterLot = () => (hasClasses() ? claimed : sample.value ? start : sample);
  const focus = () => {
    for (const control of [sample, lot, claimed, start])
      control.toggleAttribute("data-first", control === step);
    step.focus();
    if (!ready) return;
    ready = false;
    // The page may not be shown yet.
    setTimeout(() => signal.aborted || element.requestSubmit());
  };

  /** Gives whether the entry says all that this source needs. */
  function fillFromList() {
    const { classes, quantities } = known.get(source.value);
    [sample.value, lot.value] = [listed.sample, listed.lot ?? ""];
    claimed.value = (listed.claimed && choiceNamed(claimed, listed.claimed)) ?? "";
    replicates.value = listed.replicates ?? usualReplicates;
    limitsTyped = false;
    offerLimits();
    const lacking = [
      listed.claimed && !claimed.value && `class ${listed.claimed}`,
      ...Object.keys(listed.limits).filter((given) => !quantities.some(({ name }) => alike(given, name))),
    ].filter(Boolean);
    const about = `${listed.sample} is on the worklist${listed.reference ? `, as ${listed.reference}` : ""}.`;
    const unsuited = `${about} ${source.value} has no ${lacking.join(" or ")}; measure with another.`;
    fill(remark, lacking.length ? notice("bad", unsuited) : notice("info", about));
    step = classes.length && !listed.claimed ? claimed : start;
    return step === start && !lacking.length && Boolean(claimed.value || Object.keys(listed.limits).length);
  }

  function leaveList() {
    if (!listed) return;
    [listed, lot.value, claimed.value, replicates.value] = [null, "", "", usualReplicates];
    limitsTyped = false;
    offerLimits();
    fill(remark);
  }

  function measureAgain() {
    [sample.value, lot.value, step] = [earlier.sample, earlier.lot ?? "", lot];
    [repeated, earlier] = [earlier, null];
    fill(remark);
  }

  /** A known id is only looked up: whoever scanned it may be holding the next sample already. */
  async function takeId(code) {
    if (earlier?.lot === code) {
      measureAgain();
      step = afterLot();
      return;
    }
    leaveList();
    if (step === start) {
      lot.value = claimed.value = "";
      limitsTyped = false;
      offerLimits();
    }
    [sample.value, step] = ["", sample];
    const byHand = code !== linked;
    linked = null;
    const [last, list] = await Promise.all([
      lookUp(code),
      patiently(signal, () => get("/worklist", { sample: code })),
    ]);
    listed = list?.samples[0] ?? null;
    earlier = listed ? null : last;
    if (listed) {
      // On a hub, looking an id up must not take it from the boxes to a source that nobody chose.
      ready = fillFromList() && byHand && (isChosen || "instrument" in known.get(source.value).where);
      return passOver(listed.lot, listed.claimed);
    }
    const again = () => {
      measureAgain();
      focus();
      lot.select();
    };
    fill(
      remark,
      earlier &&
        notice(
          "info",
          [
            h("a", { href: to.sample(earlier.id) }, earlier.sample),
            " is on record already. Scan the next id, or:",
          ],
          button("Measure it again", again),
        ),
    );
    if (!earlier) [sample.value, step] = [code, lot];
  }

  function takeClass(code) {
    if (code) claimed.value = choiceNamed(claimed, code) ?? "";
    offerLimits();
    if (claimed.value) {
      fill(remark);
      step = sample.value ? start : sample;
    } else if (code) {
      // Two in a row are the next sample's id and lot, whose class must not complete this one.
      if (refused) sample.value = lot.value = "";
      const cure = sample.value ? "Choose one." : "Scan the sample's id again.";
      fill(remark, notice("bad", `“${code}” is not a class of ${source.value}. ${cure}`));
    }
    if (code) refused = !claimed.value;
  }

  async function take(code, isLast) {
    if (listed && code && isSpare(code)) return;
    if (code) ready = false;
    if (step === lot) [lot.value, step, refused] = [code, afterLot(), false];
    else if (step === claimed) takeClass(code);
    else if (code) await takeId(code);
    else if (step === start && isLast && !ready) element.requestSubmit();
  }

  // Enter in a field ends a code, and never sends half a form.
  function onEnter(event, code) {
    event.preventDefault();
    typed = false;
    step = [sample, lot, claimed].includes(event.target) ? event.target : start;
    if (step === start) focus();
    else queueCode(code.trim());
  }

  const open = postOnce();
  const task = async ({ source, replicates, lot, ...given }) => {
    const order = { ...given, ...known.get(source).where, lot: lot || null, replicates: Number(replicates) };
    if (repeated?.sample === order.sample && repeated.lot === order.lot) order.reference = repeated.reference;
    const { id, limits: kept } = await open("/samples", { ...order, limits: limits.read() });
    if (!listed)
      localStorage.setItem(REMEMBERED_LIMITS, JSON.stringify({ ...remembered(), [product()]: kept }));
    if (signal.aborted) announce(`${given.sample} is open.`);
    else go(to.sample(id));
  };
  const element = form(
    task,
    field("Measure with", source),
    warning,
    field("Sample id", sample),
    field("Lot", lot),
    claimAndCount,
    limitRows,
    remark,
    start,
  );
  element.addEventListener("keydown", (event) => {
    const endsCode = event.key === "Tab" && !event.shiftKey && typed && [sample, lot].includes(event.target);
    if (endsCode || (event.key === "Enter" && event.target.matches("input")))
      onEnter(event, event.target.value);
  });
  element.addEventListener("input", ({ target }) => {
    typed = true;
    if (target === sample) leaveList();
    if (target === replicates) usualReplicates = replicates.value;
  });
  element.addEventListener("focusin", () => {
    typed = false;
  });
  limitRows.addEventListener("input", () => {
    limitsTyped = true;
  });
  claimed.addEventListener("change", offerLimits);
  claimed.addEventListener("code", (event) => onEnter(event, event.detail));
  element.addEventListener("change", () =>
    localStorage.setItem(REMEMBERED, JSON.stringify({ source: source.value, replicates: usualReplicates })),
  );
  source.addEventListener("change", () => {
    isChosen = true;
    offerClasses();
    if (listed) fillFromList();
    else if (step === claimed) step = afterLot();
    warn();
  });
  offerClasses();
  const refresh = async () => {
    ({ instruments } = await get("/instruments"));
    warn();
  };
  return { element, take, focus, refresh };
}
