// Drawing regions on a picture of a capture. A point is `[column, line]`; two are a rectangle's corners.

import { fill, h, svg } from "../dom.js";

const DRAG_PIXELS = 5;
const KEY_STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const KEY_STEPS_ACROSS = 100;

function outline(points, kind) {
  const [[x0, y0], [x1, y1] = []] = points;
  const corners =
    points.length === 2 && kind !== "corners"
      ? [
          [x0, y0],
          [x1, y0],
          [x1, y1],
          [x0, y1],
        ]
      : points;
  return ["halo", kind].map((name) => svg("path", { class: name, d: `M${corners.join("L")}z` }));
}

/** Drag for a rectangle, or click corners and double-click for a polygon. `onDrawn` gets the points. */
export function regionEditor({ columns, first, lines }, onDrawn) {
  const [saved, draft] = [svg("g", {}), svg("g", {})];
  let corners = [];
  let press = null;
  let pointer = [Math.round(columns / 2), first + Math.round(lines / 2)];

  const within = ([x, y]) => [
    Math.min(Math.max(Math.round(x), 0), columns),
    Math.min(Math.max(Math.round(y), first), first + lines),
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
    if (String(corners.at(-1)) !== String(pointer)) corners.push(pointer);
    preview();
  };

  const surface = svg(
    "svg",
    {
      class: "regions",
      viewBox: `0 ${first} ${columns} ${lines}`,
      preserveAspectRatio: "none",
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
            pointer.map((value, axis) => value + step[axis] * Math.ceil(columns / KEY_STEPS_ACROSS)),
          );
          preview();
        } else if (event.key === " ") addCorner();
        else if (event.key === "Enter") finish(corners);
        else if (event.key === "Escape") finish([]);
        else return;
        event.preventDefault();
      },
    },
    saved,
    draft,
  );

  const numbers = h("div.slot");
  const number = ({ points: [[x, y]] }, index) =>
    h("span.region-number", { "--x": x / columns, "--y": (y - first) / lines }, index + 1);
  return {
    layers: [surface, numbers],
    show(regions) {
      fill(
        saved,
        regions.map(({ points }) => outline(points, "region")),
      );
      fill(numbers, regions.map(number));
    },
  };
}
