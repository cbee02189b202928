import { h } from "../dom.js";
import * as format from "../format.js";
import { icon } from "./icons.js";

export function heading(title, { about, marks, actions } = {}) {
  return h(
    "header.heading",
    h("div", h("div.row", h("h1", title), marks), about && h("p", about)),
    h("div.row", actions),
  );
}

/** The title is text, or text and what stands opposite it. */
export function card(title, ...children) {
  const [text, ...opposite] = [title].flat();
  return h("section.card", text && h("header", h("h2", text), opposite), children);
}

export const empty = (symbol, title, ...advice) =>
  h("div.empty", icon(symbol), h("strong", title), h("p", advice));

export const notice = (tone, text, ...actions) => h(`div.notice.${tone}`, icon(tone), h("p", text), actions);

const present = (entries) => entries.filter((entry) => entry && entry[1] != null && entry[1] !== false);

/** Pairs of name and value; one without a value is left out. */
export const facts = (...entries) =>
  h(
    "dl.facts",
    present(entries).map(([name, value]) => [h("dt", name), h("dd", value)]),
  );

export const figures = (...entries) =>
  h(
    "dl.figures",
    present(entries).map(([name, value]) => h("div", h("dt", name), h("dd", value))),
  );

/** A column is `[title, row => content, classes?]`; an "optional" one gives way on a narrow screen. */
export function table(columns, rows) {
  const shown = columns.filter(Boolean);
  const head = shown.map(([title, , kind]) => h("th", { class: kind }, title || h("span.unseen", "Actions")));
  const cells = (row) => shown.map(([, cell, kind]) => h("td", { class: kind }, cell(row) ?? format.NONE));
  return h(
    "div.table",
    h(
      "table",
      h("thead", h("tr", head)),
      h(
        "tbody",
        rows.map((row) => h("tr", cells(row))),
      ),
    ),
  );
}

/** Each choice is `[text, address, whether it is the current one]`. */
export const tabs = (label, choices) =>
  h(
    "nav.tabs",
    { "aria-label": label },
    choices.map(([text, href, current]) => h("a", { href, "aria-current": current && "true" }, text)),
  );

export function meter(share, text = format.percent(share)) {
  if (share == null) return format.NONE;
  return h("span.meter", h("span.track", h("span.level", { "--share": share })), h("span.value", text));
}

/** The time of day, with the date unless that is today. */
export function time(iso) {
  const text = format.moment(iso).replace(`${format.day(new Date())} `, "");
  return h("time", { datetime: iso, title: format.moment(iso) }, text);
}

/** Such as "5 min ago"; `refreshAges` keeps it true. */
export const age = (iso) => h("time.age", { datetime: iso, title: format.moment(iso) }, format.relative(iso));

export function refreshAges() {
  for (const element of document.querySelectorAll("time.age"))
    element.textContent = format.relative(element.dateTime);
}
