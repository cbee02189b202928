import { Problem } from "../api.js";
import { isCharacter } from "../barcodes.js";
import { fill, h } from "../dom.js";
import { icon } from "./icons.js";
import { notice } from "./layout.js";
import { complain, toasts } from "./toasts.js";

// After this long, a key begins a new code.
const CODE_PAUSE_MS = 2000;

let fieldCount = 0;

export function field(label, control, hint) {
  control.id = `field-${++fieldCount}`;
  return h("div.field", h("label", { for: control.id }, label), control, hint && h("small", hint));
}

export const input = (name, attributes) =>
  h("input", { name, autocomplete: "off", spellcheck: "false", ...attributes });

export const fileInput = (attributes) => h("input", { type: "file", required: true, ...attributes });

/** A choice is a value, or `[value, text]`. */
export const options = (choices, chosen) =>
  choices.map((choice) => {
    const [value, text = value] = [choice].flat();
    return h("option", { value, selected: value === chosen }, text);
  });

/** The value of the list's option that has this whole text, in any letter case unless two differ only so. */
export function choiceNamed(list, text) {
  const alike = [...list.options].filter((option) => option.text.toLowerCase() === text.toLowerCase());
  return (alike.length === 1 ? alike[0] : alike.find((option) => option.text === text))?.value;
}

/**
 * A browser picks an option by its first letters, so a code that is none of them would pick another.
 * Here only a whole name picks one. Enter, or Tab after a name, sends the event "code", whose default is to pick or complain.
 */
function pickByWholeNames(list) {
  let typed = "";
  let typedAt = 0;
  const pick = (text) => {
    const value = choiceNamed(list, text);
    if (value === undefined) return false;
    if (value === list.value) return true;
    list.value = value;
    return list.dispatchEvent(new Event("change", { bubbles: true }));
  };
  list.addEventListener("blur", () => {
    if (typed) pick(typed.trim());
    typed = "";
  });
  list.addEventListener("keydown", (event) => {
    if (event.key === "Enter" || (event.key === "Tab" && !event.shiftKey && typed)) {
      event.preventDefault();
      const detail = typed.trim();
      typed = "";
      const unheeded = list.dispatchEvent(new CustomEvent("code", { detail, cancelable: true }));
      if (unheeded && detail && !pick(detail)) complain(`“${detail}” is not among the choices.`);
    } else if (isCharacter(event) && (typed || event.key !== " ")) {
      event.preventDefault();
      typed = (event.timeStamp - typedAt > CODE_PAUSE_MS ? "" : typed) + event.key;
      typedAt = event.timeStamp;
    } else if (event.key.startsWith("Arrow")) typed = "";
  });
  return list;
}

export const select = (name, choices, chosen, attributes) =>
  pickByWholeNames(h("select", { name, ...attributes }, options(choices, chosen)));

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
      (text) => {
        fill(failure, notice("bad", text));
        // A code can send a form whose end is off the screen.
        failure.firstChild.scrollIntoView({ block: "nearest" });
      },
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

/** A code must decide nothing: Enter or Space presses only a button that no character was typed on. */
function ignoreCodes(dialog) {
  let reading = false;
  dialog.addEventListener("focusin", () => {
    reading = false;
  });
  dialog.addEventListener("keydown", (event) => {
    const onButton = event.target.matches("button, input[type=file]");
    const presses = event.key === "Enter" || (onButton && event.key === " ");
    if (presses && (reading || !onButton)) event.preventDefault();
    if (event.key === "Enter") reading = false;
    else if (event.key !== " " && isCharacter(event)) reading = true;
  });
}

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
  ignoreCodes(dialog);
  document.body.append(dialog);
  dialog.showModal();
}
