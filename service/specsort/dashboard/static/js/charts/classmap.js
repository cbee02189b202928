import { h } from "../dom.js";

// A map's height in lines, over its width in samples.
const SHAPE = 0.6;
// As many as the service keeps.
const MOST_LINES = 1024;

/** A canvas on which the belt moves down, with the newest line at the top. */
export function classMap() {
  const canvas = h("canvas.classmap", {
    role: "img",
    "aria-label": "Live class map",
    width: 100,
    height: 100 * SHAPE,
  });
  const context = canvas.getContext("2d", { willReadFrequently: true });
  let shownRun;

  function grow(height) {
    const shown = context.getImageData(0, 0, canvas.width, canvas.height);
    canvas.height = height;
    context.putImageData(shown, 0, 0);
  }

  /** With `filling`, the lines so far fill the canvas: a capture may have two, or be very narrow. */
  function add({ run, first_line: first, next, width, codes, legend }, expected, filling) {
    if (run !== shownRun && width)
      Object.assign(canvas, { width, height: filling ? 1 : Math.round(width * SHAPE) });
    if (filling && Math.min(next, MOST_LINES) > canvas.height) grow(Math.min(next, MOST_LINES));
    const skipped = run === shownRun ? Math.max(first - expected, 0) : 0;
    shownRun = run;
    const lines = Math.min(next - first, canvas.height);
    if (lines <= 0) return;
    const bytes = legend.flatMap(({ colour }) => [
      ...colour.match(/\w\w/g).map((pair) => Number.parseInt(pair, 16)),
      255,
    ]);
    const palette = new Uint32Array(Uint8Array.from(bytes).buffer);
    const image = new ImageData(width, lines);
    const pixels = new Uint32Array(image.data.buffer);
    const text = atob(codes);
    for (let row = 0; row < lines; row++) {
      const start = text.length - (row + 1) * width;
      for (let x = 0; x < width; x++) pixels[row * width + x] = palette[text.charCodeAt(start + x)];
    }
    // "copy" leaves the lines that were missed blank.
    context.globalCompositeOperation = "copy";
    context.drawImage(canvas, 0, lines + skipped);
    context.putImageData(image, 0, 0);
  }

  return { canvas, add };
}
