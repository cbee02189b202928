// Drawing regions on a picture of a capture. A point is `[column, line]`; two are a rectangle's corners.

import { fill, h, svg } from "../dom.js";

const DRAG_PIXELS = 5;
const KEY_STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const KEY_STEPS_ACROSS = 100;

// More would hide the picture.
const MOST_NUMBERS = 100;

/** Points name pixels: a rectangle goes round its corner pixels, and a polygon through their middles. */
function outline(points, kind) {
  let shape = `M${points.map(([x, y]) => [x + 0.5, y + 0.5]).join("L")}z`;
  if (points.length === 2 && kind !== "corners") {
    const [[left, top], [right, bottom]] = bounds(points);
    shape = `M${left},${top}H${right + 1}V${bottom + 1}H${left}z`;
  }
  return ["halo", kind].map((name) => svg("path", { class: name, d: shape }));
}

export const bounds = (points) =>
  [Math.min, Math.max].map((end) => [0, 1].map((axis) => end(...points.map((point) => point[axis]))));

const sheet = ({ samples, lines }) => ({ viewBox: `0 0 ${samples} ${lines}`, preserveAspectRatio: "none" });

/** Layers for a viewer. `show` takes a list of `{points, text, kind}`. */
export function outlines(capture) {
  const [shapes, numbers] = [svg("svg", { class: "regions", ...sheet(capture) }), h("div.slot")];
  const number = ({ points, text }) => {
    const [[x, y]] = bounds(points);
    return h("span.region-number", { "--x": x / capture.samples, "--y": y / capture.lines }, text);
  };
  return {
    layers: [shapes, numbers],
    show(marked) {
      fill(
        shapes,
        marked.map(({ points, kind }) => outline(points, kind)),
      );
      fill(numbers, marked.length <= MOST_NUMBERS && marked.map(number));
    },
  };
}

/** Drag for a rectangle, or click corners and double-click for a polygon. `onDrawn` gets the points. */
export function drawingSurface(capture, onDrawn) {
  const { samples: columns, lines } = capture;
  const draft = svg("g", {});
  let corners = [];
  let press = null;
  let pointer = [Math.floor(columns / 2), Math.floor(lines / 2)];

  const within = ([x, y]) => [
    Math.min(Math.max(Math.floor(x), 0), columns - 1),
    Math.min(Math.max(Math.floor(y), 0), lines - 1),
  ];
  const place = (event) => {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(
      surface.getScreenCTM().inverse(),
    );
    return within([x, y]);
  };
  const dragged = (event) =>
    press && Math.hypot(event.clientX - press.x, event.clientY - press.y) > DRAG_PIXELS;
  const finish = (points) => {
    corners = [];
    fill(draft);
    if (points.length > 1) onDrawn(points);
  };
  const preview = () => fill(draft, outline([...corners, pointer], "corners"));
  const addCorner = () => {
    if (!corners.some((corner) => String(corner) === String(pointer))) corners.push(pointer);
    preview();
  };

  const surface = svg(
    "svg",
    {
      class: "regions drawing",
      ...sheet(capture),
      tabindex: 0,
      role: "application",
      "aria-label": "Draw a region: arrow keys move, Space sets a corner, Enter finishes",
      onpointerdown(event) {
        if (event.button) return;
        surface.setPointerCapture(event.pointerId);
        press = { x: event.clientX, y: event.clientY, point: place(event) };
      },
      onpointermove(event) {
        pointer = place(event);
        if (dragged(event)) fill(draft, outline([press.point, pointer], "region"));
        else if (corners.length) preview();
      },
      onpointerup(event) {
        pointer = place(event);
        if (dragged(event)) finish([press.point, pointer]);
        else if (press) addCorner();
        press = null;
      },
      ondblclick: () => finish(corners),
      onkeydown(event) {
        const step = KEY_STEPS[event.key];
        if (step) {
          pointer = within(
            pointer.map(
              (value, axis) => value + step[axis] * Math.ceil([columns, lines][axis] / KEY_STEPS_ACROSS),
            ),
          );
          preview();
        } else if (event.key === " ") addCorner();
        else if (event.key === "Enter") finish(corners);
        else if (event.key === "Escape") finish([]);
        else return;
        event.preventDefault();
      },
    },
    draft,
  );
  return surface;
}
