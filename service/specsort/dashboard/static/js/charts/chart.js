// What all charts share: uPlot in the theme's colours, as wide as its card.

import uPlot from "../../vendor/uplot/uPlot.esm.js";
import { h, svg } from "../dom.js";

const FONT = "Inter, system-ui, sans-serif";
const CLASS_COLOURS = 7;

/** Outlines around the origin, about 12 units across. */
export const SHAPES = {
  circle: "M-5 0a5 5 0 1 0 10 0a5 5 0 1 0-10 0",
  square: "M-4.5-4.5h9v9h-9z",
  triangle: "M0-6L6 5H-6z",
  diamond: "M0-6.5L6.5 0L0 6.5L-6.5 0z",
  cross: "M-6-3.5L-3.5-6L0-2.5L3.5-6L6-3.5L2.5 0L6 3.5L3.5 6L0 2.5L-3.5 6L-6 3.5L-2.5 0z",
  wedge: "M0 6L6-5H-6z",
};
export const LINE = "M-7-1h14v2h-14z";
export const DASHES = "M-7-1h5v2h-5zM2-1h5v2h-5z";
export const AREA = "M-7-5h14v10h-14z";

/** A class keeps its colour and shape on every page. */
export function classStyle(index) {
  const shapes = Object.values(SHAPES);
  return { colour: `class-${index % CLASS_COLOURS}`, shape: shapes[index % shapes.length] };
}

export const themed = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

export const marker = ({ colour, shape, opacity }) =>
  svg(
    "svg",
    { class: "marker", viewBox: "-7 -7 14 14", "aria-hidden": "true" },
    svg("path", { d: shape, fill: `var(--${colour})`, opacity }),
  );

/** Draw a marker at each `[x, y]`. */
export function stamp(plot, points, { colour, shape, opacity = 1, size = 1 }) {
  const { ctx } = plot;
  const outline = new Path2D(shape);
  const scale = size * uPlot.pxRatio;
  ctx.save();
  Object.assign(ctx, { fillStyle: themed(colour), globalAlpha: opacity });
  for (const [x, y] of points) {
    ctx.setTransform(scale, 0, 0, scale, plot.valToPos(x, "x", true), plot.valToPos(y, "y", true));
    ctx.fill(outline);
  }
  ctx.restore();
}

/** Draw a line across the plot, at a value of the scale "x" or "y". */
export function rule(plot, scale, value, colour, dashes) {
  const { ctx, bbox } = plot;
  const at = plot.valToPos(value, scale, true);
  ctx.save();
  Object.assign(ctx, { strokeStyle: themed(colour), lineWidth: 1.5 * uPlot.pxRatio });
  ctx.setLineDash(dashes.map((length) => length * uPlot.pxRatio));
  ctx.stroke(
    new Path2D(scale === "x" ? `M${at} ${bbox.top}v${bbox.height}` : `M${bbox.left} ${at}h${bbox.width}`),
  );
  ctx.restore();
}

export function axis(label, more) {
  return {
    label,
    labelSize: 22,
    font: `12px ${FONT}`,
    labelFont: `500 13px ${FONT}`,
    stroke: () => themed("muted"),
    grid: { stroke: () => themed("line"), width: 1 },
    ticks: { show: false },
    values: (_, ticks) => ticks.map((tick) => String(Number(tick.toPrecision(8)))),
    ...more,
  };
}

/** `keys` are `[style, text]` for the legend; `describe(index)` words the point under the pointer. */
export function chart({ label, keys, describe, height = 320, hooks, ...options }, data) {
  const area = h("div.chart", { role: "img", "aria-label": label });
  const readout = h("output", { "aria-live": "off" });
  const setCursor = ({ cursor }) => {
    readout.value = cursor.idx == null ? "" : describe(cursor.idx);
  };
  const settings = { legend: { show: false }, padding: [10, 14, 0, 0], ...options };
  settings.hooks = { ...hooks, setCursor: describe ? [setCursor] : [] };
  const theme = matchMedia("(prefers-color-scheme: dark)");
  let plot;
  const watcher = new ResizeObserver(() => {
    const size = { width: area.clientWidth, height };
    if (!area.isConnected) {
      if (!plot) return; // its page may still be waiting for other answers
      watcher.disconnect();
      theme.onchange = null;
      plot.destroy();
    } else if (plot) plot.setSize(size);
    else {
      plot = new uPlot({ ...settings, ...size }, data, area);
      theme.onchange = () => plot.redraw();
    }
  });
  area.style.height = `${height}px`;
  watcher.observe(area);
  const legend = keys.filter(Boolean).map(([style, text]) => h("span", marker(style), text));
  return h("div", area, h("div.legend", legend, readout));
}
