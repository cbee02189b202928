import { axis, chart, classStyle, SHAPES, stamp } from "./chart.js";

const MARGIN = 0.08;
export const RING = `${SHAPES.circle}M-3.6 0a3.6 3.6 0 1 1 7.2 0a3.6 3.6 0 1 1-7.2 0`;
const TARGET = { colour: "ink", shape: `${RING}M-2 0a2 2 0 1 0 4 0a2 2 0 1 0-4 0` };

export function extent(values) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const margin = MARGIN * (high - low) || 1;
  return [low - margin, high + margin];
}

/** A spectrum's place among the training spectra, which come as `{class: [[x, y], ...]}`. */
export function scoreChart(classes, training, position) {
  const all = [...Object.values(training).flat(), position];
  const [x, y] = [0, 1].map((index) => extent(all.map((point) => point[index])));
  const draw = (plot) => {
    for (const [index, name] of classes.entries())
      stamp(plot, training[name], { ...classStyle(index), opacity: 0.65, size: 0.75 });
    stamp(plot, [position], { colour: "surface", shape: SHAPES.circle, size: 2.3 });
    stamp(plot, [position], { ...TARGET, size: 1.9 });
  };
  return chart(
    {
      label: "This spectrum among the training spectra",
      height: 280,
      scales: { x: { time: false, range: x }, y: { range: y } },
      axes: [axis("Score 1", { size: 30, space: 70 }), axis("Score 2")],
      series: [{}, { paths: () => null, points: { show: false } }],
      cursor: { show: false },
      hooks: { draw: [draw] },
      keys: [[{ ...TARGET }, "This spectrum"], ...classes.map((name, index) => [classStyle(index), name])],
    },
    [x, y],
  );
}
