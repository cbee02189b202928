import { svg } from "../dom.js";

const RING = "M12 3a9 9 0 1 0 0 18a9 9 0 0 0 0-18";

const PATHS = {
  overview: "M4 4h7v7H4zM14 4h6v7h-6zM4 14h7v6H4zM14 14h6v6h-6z",
  sample: "M9 3h6M10 3v6l-5.2 9.5A1.7 1.7 0 0 0 6.3 21h11.4a1.7 1.7 0 0 0 1.5-2.5L14 9V3M7 15h10",
  check: "M12 3l8 3v6c0 4.5-3.5 7.7-8 9c-4.5-1.3-8-4.5-8-9V6zM8.5 12l2.5 2.5l4.5-5",
  camera: "M3 7h4l2-3h6l2 3h4v13H3zM12 9.5a3.5 3.5 0 1 0 0 7a3.5 3.5 0 0 0 0-7",
  upload: "M12 15V4M7.5 8.5L12 4l4.5 4.5M4 15v5h16v-5",
  download: "M12 4v11M7.5 10.5L12 15l4.5-4.5M4 15v5h16v-5",
  history: `${RING}M12 7v5l3.5 2`,
  model: "M12 3l9 5l-9 5l-9-5zM3 12.5l9 5l9-5M3 16.5l9 5l9-5",
  box: "M3 5h18v6H3zM3 14h18v6H3zM7 8h.01M7 17h.01",
  archive: "M3 4h18v5H3zM5 9v11h14V9M10 13h4",
  send: "M21 3L3 10.5l7.5 3l3 7.5zM21 3L10.5 13.5",
  record: "M6 3h9l4 4v14H6zM9.5 11h6M9.5 15.5h6",
  barcode: "M4 5v14M8 5v14M11 5v14M16 5v14M20 5v14",
  spectrum: "M2 19c4 0 3.5-7 6-7s1.5 4 3.5 4S13 4 15.5 4S17 19 22 19",
  search: "M10.5 4a6.5 6.5 0 1 0 0 13a6.5 6.5 0 0 0 0-13M15.5 15.5L21 21",
  print: "M7 8V3h10v5M7 17H3V8h18v9h-4M7 13h10v8H7z",
  tag: "M3 3h8l10 10l-8 8L3 11zM7.5 7.5h.01",
  play: "M7 4l13 8l-13 8z",
  stop: "M6 6h12v12H6z",
  again: "M4 4v5h5M4.5 9A8 8 0 1 1 4 13",
  leave: "M10 4H4v16h6M15 7l5 5l-5 5M20 12H9",
  close: "M6 6l12 12M18 6L6 18",
  good: `${RING}M8 12.3l2.8 2.7l5.2-5.5`,
  warn: "M12 3.5L22 20H2zM12 10v4.5M12 17.3h.01",
  odd: "M12 1.5L22.5 12L12 22.5L1.5 12zM9.7 9.8a2.3 2.3 0 1 1 3.4 2c-.8.5-1.1.9-1.1 1.6M12 16.3h.01",
  bad: "M8 3h8l5 5v8l-5 5H8l-5-5V8zM9 9l6 6M15 9l-6 6",
  plain: `${RING}M8 12h8`,
  info: `${RING}M12 11v5.5M12 7.7h.01`,
  target: `${RING}M12 9a3 3 0 1 0 0 6a3 3 0 0 0 0-6M12 12h.01`,
  hold: `${RING}M10 9v6M14 9v6`,
};

export const icon = (name) =>
  svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));
