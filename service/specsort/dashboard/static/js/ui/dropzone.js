// Dropped and chosen files. Each has a `path`, which begins with its folder if a folder was given.

import { h } from "../dom.js";
import { icon } from "./icons.js";
import { complain } from "./toasts.js";

const withPath = (file, path) => Object.assign(file, { path: (path || file.name).normalize() });

async function filesUnder(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
    return [withPath(file, entry.fullPath.slice(1))];
  }
  const reader = entry.createReader();
  const inside = [];
  // A folder is listed a hundred entries at a time.
  for (let some = [entry]; some.length; inside.push(...some))
    some = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
  return (await Promise.all(inside.filter(({ name }) => !name.startsWith(".")).map(filesUnder))).flat();
}

/** The browser takes a drop's items away once its handler returns, so they are asked for at once. */
async function handOver({ items }, take) {
  const found = [...items]
    .filter(({ kind }) => kind === "file")
    .map((item) => {
      const entry = item.webkitGetAsEntry();
      return entry?.isDirectory ? filesUnder(entry) : withPath(item.getAsFile());
    });
  const files = await Promise.all(found).catch(() => complain("The browser could not read that folder."));
  if (files?.flat().length) take(files.flat());
  else if (files?.length) complain("That folder holds no files.");
}

function chooser(take, attributes) {
  const onchange = ({ target }) => {
    const files = [...target.files].map((file) => withPath(file, file.webkitRelativePath));
    target.value = "";
    if (files.length) take(files);
  };
  return h("input.unseen", { type: "file", multiple: true, onchange, ...attributes });
}

/** Calls `take(files)` with files that are chosen here or dropped anywhere on the page. */
export function dropzone(signal, about, take) {
  const onclick = () => chooser(take, { webkitdirectory: true }).click();
  const zone = h(
    "label.dropzone",
    chooser(take),
    icon("upload"),
    h("strong", "Drop files here, or choose them"),
    h("span.muted", about),
    h("button", { type: "button", onclick }, "Choose a folder"),
  );
  const over = (event) => {
    event.preventDefault();
    zone.classList.toggle("over", event.type === "dragover");
    if (event.type === "drop" && zone.isConnected) handOver(event.dataTransfer, take);
  };
  for (const type of ["dragover", "dragleave", "drop"]) addEventListener(type, over, { signal });
  return zone;
}

/** One file goes under its name, and a list of them under their paths. */
export function formWith(files, fields = {}) {
  const body = new FormData();
  if (Array.isArray(files)) for (const file of files) body.append("file", file, file.path ?? file.name);
  else body.append("file", files);
  for (const [name, value] of Object.entries(fields)) body.append(name, value);
  return body;
}

/** Files that were dropped on a page with no place for them. The page that opens takes them from here. */
export const strays = [];

/** Left alone, the browser would leave the dashboard to show a dropped file. */
export function catchStrays(signal, onCaught) {
  const over = (event) => {
    if (!event.dataTransfer.types.includes("Files") || event.target.matches("input[type=file]")) return;
    event.preventDefault();
    if (event.type !== "drop" || document.querySelector(".dropzone, dialog")) return;
    handOver(event.dataTransfer, (files) => {
      strays.splice(0, strays.length, ...files);
      onCaught(files);
    });
  };
  for (const type of ["dragover", "drop"]) addEventListener(type, over, { signal });
}
