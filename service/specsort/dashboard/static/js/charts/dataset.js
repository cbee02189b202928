// Many labelled spectra at once: as curves, as scores, and each as a small outline.

import { svg } from "../dom.js";
import * as format from "../format.js";
import { axis, chart, classStyle, LINE, SHAPES, stamp, themed } from "./chart.js";
import { extent, RING } from "./scores.js";
import { descends, spectralFrame, yTitle } from "./spectrum.js";

const HEIGHT = 280;
const MOST_KEYS = 14;
const REACH = 16;

const styleOf = (classes, label) =>
  classes.includes(label) ? classStyle(classes.indexOf(label)) : { colour: "muted", shape: SHAPES.circle };

/** The curves of the `chosen` sample stand out. */
export function curvesChart({ x, y, x_unit, y_unit, labels, samples }, classes, chosen) {
  const line = (_, at) => {
    const own = Boolean(chosen) && samples[at] === chosen;
    const { colour } = styleOf(classes, labels?.[at]);
    const stroke = () => (own ? themed("ink") : `${themed(colour)}${chosen ? "50" : "b0"}`);
    return { stroke, width: own ? 1.75 : 1, points: { show: false } };
  };
  return chart(
    {
      label: "The spectra by class",
      height: HEIGHT,
      ...spectralFrame(x_unit, yTitle(y_unit)),
      series: [{}, ...y.map(line)],
      cursor: { y: false, points: { show: false } },
      keys: [
        chosen && [{ colour: "ink", shape: LINE }, chosen],
        ...classes.slice(0, MOST_KEYS).map((name, index) => [{ ...classStyle(index), shape: LINE }, name]),
      ],
    },
    [x, ...y],
  );
}

/** A click on a point calls `onPick(sample)`. */
export function setScoreChart({ points, explained, flags, sample }, classes, onPick) {
  const [x, y] = [0, 1].map((index) => extent(points.map(({ scores }) => scores[index])));
  const flagged = new Set(flags.map(({ spectrum_id }) => spectrum_id));
  const places = (wanted) => points.filter(wanted).map(({ scores }) => scores);
  const rings = [
    [{ colour: "odd", shape: RING }, "Flagged", places(({ spectrum_id }) => flagged.has(spectrum_id))],
    [{ colour: "ink", shape: RING }, sample, places((point) => point.sample === sample)],
  ].filter(([, , found]) => found.length);
  const draw = (plot) => {
    for (const [label, own] of Map.groupBy(points, (point) => point.label)) {
      const style = { ...styleOf(classes, label), opacity: 0.7, size: 0.75 };
      stamp(
        plot,
        own.map(({ scores }) => scores),
        style,
      );
    }
    for (const [style, , found] of rings) stamp(plot, found, { ...style, size: 1.8 });
  };
  const ready = (plot) => {
    const near = ({ offsetX, offsetY }) => {
      const away = ({ scores: [a, b] }) =>
        Math.hypot(plot.valToPos(a, "x") - offsetX, plot.valToPos(b, "y") - offsetY);
      const nearest = points.reduce((best, point) => (away(point) < away(best) ? point : best));
      return away(nearest) < REACH ? nearest : null;
    };
    plot.over.onmousemove = (event) => {
      const point = near(event);
      plot.over.title = point ? `${point.sample} (${point.label})` : "";
      plot.over.style.cursor = point ? "pointer" : "";
    };
    plot.over.onclick = (event) => near(event) && onPick(near(event).sample);
  };
  const title = (index) => `Score ${index + 1} (${format.percent(explained[index])})`;
  return chart(
    {
      label: "Score plot of the data set",
      height: HEIGHT,
      scales: { x: { time: false, range: x }, y: { range: y } },
      axes: [axis(title(0), { size: 30, space: 70 }), axis(title(1))],
      series: [{}, { paths: () => null, points: { show: false } }],
      cursor: { show: false },
      hooks: { draw: [draw], ready: [ready] },
      keys: [...rings, ...classes.slice(0, MOST_KEYS).map((name, index) => [classStyle(index), name])],
    },
    [x, y],
  );
}

export function outline({ outline: values, x_unit, label }, classes) {
  const y = (descends(x_unit) ? values.toReversed() : values).filter((value) => value != null);
  const [low, high] = [Math.min(...y), Math.max(...y)];
  const points = y.map(
    (value, at) => `${(100 * at) / y.length},${23 - (22 * (value - low)) / (high - low || 1)}`,
  );
  return svg(
    "svg",
    { class: "outline", viewBox: "0 0 100 24", "aria-hidden": "true" },
    svg("polyline", { points: points.join(" "), stroke: `var(--${styleOf(classes, label).colour})` }),
  );
}
