// Elements are only ever built here, and a string only ever becomes a text node.

const nodes = (children) => children.flat(Infinity).filter((child) => child || child === 0);

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...nodes(children));
  return element;
}

/** `h("p.note.wide", attributes?, ...children)`. Children may be nested lists; empty ones are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  return build(document.createElement(tag), { class: classes.join(" ") || null, ...attributes }, children);
}

export function svg(tag, attributes, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

const identity = (element) => element.getAttribute("href") ?? element.textContent;

/** Replace an element's children. The keyboard stays on the same link or button, if that is still there. */
export function fill(parent, ...children) {
  const focused = parent.contains(document.activeElement) && identity(document.activeElement);
  parent.replaceChildren(...nodes(children));
  if (!focused) return;
  const twin = [...parent.querySelectorAll("a, button")].find((control) => identity(control) === focused);
  twin?.focus({ preventScroll: true });
}

// A click is lost if its button is replaced between press and release, so drawing waits for that.
const LONGEST_PRESS_MS = 700;
let released = null;
addEventListener("pointerdown", () => {
  released ??= new Promise((resolve) => {
    addEventListener("click", () => setTimeout(resolve), { once: true });
    setTimeout(resolve, LONGEST_PRESS_MS);
  }).then(() => {
    released = null;
  });
});

/** A place on the page whose `show(...data)` draws it again, but only if the data have changed. */
export function slot(draw) {
  const element = h("div.slot");
  let shown;
  element.show = (...data) => {
    const wanted = JSON.stringify(data);
    if (wanted === shown) return;
    shown = wanted;
    const redraw = () => wanted === shown && fill(element, draw(...data));
    if (released) released.then(redraw);
    else redraw();
  };
  return element;
}
