import { get, path } from "../api.js";
import { svg } from "../dom.js";
import { descends } from "./spectrum.js";

const MOST_POINTS = 400;

function outline({ x, y, x_unit }) {
  const stride = Math.ceil(x.length / MOST_POINTS);
  const kept = [...x.keys()].filter((index) => index % stride === 0 && y[index] !== null);
  const values = kept.map((index) => y[index]);
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const [left, right] = descends(x_unit) ? [x.at(-1), x[0]] : [x[0], x.at(-1)];
  const point = (index) => [(x[index] - left) / (right - left || 1), (high - y[index]) / (high - low || 1)];
  return kept.length ? `M${kept.map(point).join("L")}` : "";
}

/** A thumbnail of a spectrum. `of(result)` keeps the last curve in view until the next has loaded. */
export function spectrumTrace() {
  const curve = svg("path", {});
  const element = svg(
    "svg",
    { class: "trace", viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": "true" },
    curve,
  );
  let wanted;
  async function load(id) {
    wanted = id;
    const drawn = await get(path`/spectra/${id}`).then(outline, () => "");
    if (wanted === id) curve.setAttribute("d", drawn);
  }
  return {
    of(result) {
      if (result && result.spectrum_id !== wanted) load(result.spectrum_id);
      return element;
    },
  };
}
