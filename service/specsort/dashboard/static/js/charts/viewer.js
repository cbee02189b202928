// A whole capture in a frame of one size, whatever its shape, with zoom. Layers lie over all of it.

import { h } from "../dom.js";
import { button } from "../ui/forms.js";

// As many as the service puts in one picture.
const PICTURE_LINES = 2048;
// A side that would be thinner is stretched, so that it can be seen and drawn on.
const LEAST_SIDE = 240;
const LARGEST_PIXEL = 32;
const LONGEST_SIDE = 8_000_000;
const REST_MS = 250;

export function captureViewer({ samples: columns, lines }, signal, onFailure) {
  const whole = h("img", { onerror: onFailure, onload: () => frame.removeAttribute("aria-busy") });
  // The whole of a long capture leaves lines out. This one has those in sight.
  const detail = h("img.detail", { alt: "", hidden: true });
  const layers = h("div.slot");
  const sheet = h("div.capture", whole, detail, layers);
  const frame = h("div.viewer", { tabindex: 0, onscroll: sharpenSoon }, sheet);
  const note = h("small");
  let [zoom, source, timer] = [1, null, null];

  const fit = () => Math.min(frame.offsetWidth / columns, frame.offsetHeight / lines);
  const mostZoom = () => Math.max(Math.min(LARGEST_PIXEL, LONGEST_SIDE / lines) / fit(), 1);

  function layOut() {
    const side = (count, room) => Math.floor(Math.max(count * fit() * zoom, Math.min(LEAST_SIDE, room)));
    const [width, height] = [side(columns, frame.offsetWidth), side(lines, frame.offsetHeight)];
    Object.assign(sheet.style, { width: `${width}px`, height: `${height}px` });
    const stretched = Math.abs(Math.log((width * lines) / (height * columns))) > 0.05;
    note.textContent = [zoom > 1 && `Zoom ${Math.round(zoom)}×`, stretched && "Stretched to be seen"]
      .filter(Boolean)
      .join(" · ");
    sharpenSoon();
  }

  function sharpenSoon() {
    clearTimeout(timer);
    if (lines > PICTURE_LINES) timer = setTimeout(sharpen, REST_MS);
  }

  function sharpen() {
    const perPixel = lines / sheet.offsetHeight;
    const first = Math.floor(frame.scrollTop * perPixel);
    const count = Math.min(Math.ceil(frame.clientHeight * perPixel) + 1, lines - first);
    detail.hidden = true;
    if (zoom === 1 || !(count > 0) || signal.aborted) return;
    detail.onload = () => {
      Object.assign(detail.style, { top: `${(100 * first) / lines}%`, height: `${(100 * count) / lines}%` });
      detail.hidden = false;
    };
    detail.src = source({ first_line: first, lines: count });
  }

  /** The place that comes to the middle is given in shares of the width and height. */
  function zoomTo(wanted, [x, y] = middle()) {
    zoom = Math.min(Math.max(wanted, 1), mostZoom());
    layOut();
    frame.scrollTo(
      x * sheet.offsetWidth - frame.clientWidth / 2,
      y * sheet.offsetHeight - frame.clientHeight / 2,
    );
  }
  const middle = () => [
    Math.min((frame.scrollLeft + frame.clientWidth / 2) / frame.scrollWidth, 1),
    Math.min((frame.scrollTop + frame.clientHeight / 2) / frame.scrollHeight, 1),
  ];

  const sizes = new ResizeObserver(layOut);
  sizes.observe(frame, { box: "border-box" });
  signal.addEventListener("abort", () => sizes.disconnect());
  // Not `button`, which ignores a quick second press.
  const step = (text, name, factor) =>
    h("button", { type: "button", "aria-label": name, onclick: () => zoomTo(zoom * factor) }, text);

  return {
    frame,
    note,
    controls: [step("−", "Zoom out", 1 / 2), step("+", "Zoom in", 2), button("Whole", () => zoomTo(1))],
    /** `address({first_line, lines})` gives a picture's. */
    show(address, alt, ...over) {
      source = address;
      detail.hidden = true;
      detail.onload = null;
      frame.ariaBusy = "true";
      Object.assign(whole, { src: address({ first_line: 0, lines }), alt });
      layers.replaceChildren(...over);
      sharpenSoon();
    },
    /** Bring the box between two `[column, line]` into the middle, large enough to see. */
    reveal([left, top], [right, bottom]) {
      const [width, height] = [right + 1 - left, bottom + 1 - top];
      const scale = Math.min(frame.offsetWidth / width, frame.offsetHeight / height) / 3;
      zoomTo(scale / fit(), [(left + width / 2) / columns, (top + height / 2) / lines]);
      frame.scrollIntoView({ block: "nearest" });
    },
  };
}
