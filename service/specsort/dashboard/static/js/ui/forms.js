import { Problem } from "../api.js";
import { fill, h } from "../dom.js";
import { icon } from "./icons.js";
import { notice } from "./layout.js";
import { complain, toasts } from "./toasts.js";

let fieldCount = 0;

export function field(label, control, hint) {
  control.id = `field-${++fieldCount}`;
  return h("div.field", h("label", { for: control.id }, label), control, hint && h("small", hint));
}

export const input = (name, attributes) =>
  h("input", { name, autocomplete: "off", spellcheck: "false", ...attributes });

/** A choice is a value, or `[value, text]`. */
export const options = (choices, chosen) =>
  choices.map((choice) => {
    const [value, text = value] = [choice].flat();
    return h("option", { value, selected: value === chosen }, text);
  });

export const select = (name, choices, chosen, attributes) =>
  h("select", { name, ...attributes }, options(choices, chosen));

/** A text field that suggests names, and takes any other too. */
export function suggesting(label, name, suggestions, attributes) {
  const list = `suggestions-${++fieldCount}`;
  const whole = field(label, input(name, { list, ...attributes }));
  whole.append(h("datalist", { id: list }, options(suggestions)));
  return whole;
}

/** The button is marked busy rather than disabled, which would drop the keyboard's place. */
async function work(control, task, fail) {
  if (control.ariaBusy) return;
  control.ariaBusy = "true";
  toasts.replaceChildren();
  try {
    await task();
  } catch (error) {
    fail(error.message);
    if (!(error instanceof Problem)) reportError(error);
  } finally {
    control.ariaBusy = null;
  }
}

export function button(text, task, { symbol, kind, ...attributes } = {}) {
  const onclick = (event) => event.detail < 2 && work(event.currentTarget, task, complain);
  return h("button", { type: "button", class: kind, onclick, ...attributes }, symbol && icon(symbol), text);
}

export const submit = (text, symbol, kind = "primary") =>
  h("button", { type: "submit", class: kind }, symbol && icon(symbol), text);

export const linkButton = (text, href, symbol, attributes) =>
  h("a.button", { href, ...attributes }, symbol && icon(symbol), text);

export const download = (text, href) => linkButton(text, href, "download", { download: true });

export const values = (element) =>
  Object.fromEntries([...new FormData(element)].map(([name, value]) => [name, value.trim()]));

/** `task` gets the fields' values. Its failure is shown in the form, which keeps what was typed. */
export function form(task, ...children) {
  const failure = h("div.slot", { role: "alert" });
  const onsubmit = (event) => {
    event.preventDefault();
    fill(failure);
    work(
      element.querySelector("[type=submit]"),
      () => task(values(element)),
      (text) => fill(failure, notice("bad", text)),
    );
  };
  const element = h("form.stack", { onsubmit }, children, failure);
  return element;
}

export const reasonField = (required = true) =>
  field(
    required ? "Reason" : "Reason (optional)",
    input("reason", { required, maxlength: 2000 }),
    "Kept in the audit trail, with your name.",
  );

/** A form in a dialog, which closes once `task` has succeeded. */
export function ask({ title, about, fields, confirm }, task) {
  const act = async (given) => {
    await task(given);
    dialog.close();
  };
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const dialog = h(
    "dialog",
    { "aria-label": title, onclose: () => dialog.remove() },
    form(
      act,
      h("h2", title),
      about && h("p.muted", about),
      fields,
      h("div.row.right", cancel, submit(confirm)),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
}
