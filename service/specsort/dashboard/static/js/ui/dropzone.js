import { h } from "../dom.js";
import { icon } from "./icons.js";

/** Calls `take(files)` with files that are chosen here or dropped anywhere on the page. */
export function dropzone(signal, about, take) {
  const onchange = ({ target }) => {
    const files = [...target.files];
    target.value = "";
    take(files);
  };
  const zone = h(
    "label.dropzone",
    h("input.unseen", { type: "file", multiple: true, onchange }),
    icon("upload"),
    h("strong", "Drop files here, or choose them"),
    h("span.muted", about),
  );
  const over = (event) => {
    event.preventDefault();
    zone.classList.toggle("over", event.type === "dragover");
    if (event.type === "drop" && zone.isConnected) take([...event.dataTransfer.files]);
  };
  for (const type of ["dragover", "dragleave", "drop"]) addEventListener(type, over, { signal });
  return zone;
}

export function formWith(file, fields = {}) {
  const body = new FormData();
  body.append("file", file);
  for (const [name, value] of Object.entries(fields)) body.append(name, value);
  return body;
}

/** Files that were dropped on a page with no place for them. The Files page takes them from here. */
export const strays = [];

/** Left alone, the browser would leave the dashboard to show a dropped file. */
export function catchStrays(signal, onCaught) {
  const over = (event) => {
    if (!event.dataTransfer.types.includes("Files") || event.target.matches("input[type=file]")) return;
    event.preventDefault();
    if (event.type !== "drop" || document.querySelector(".dropzone, dialog")) return;
    strays.splice(0, strays.length, ...event.dataTransfer.files);
    onCaught();
  };
  for (const type of ["dragover", "drop"]) addEventListener(type, over, { signal });
}
