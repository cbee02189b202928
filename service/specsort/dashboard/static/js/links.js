// The dashboard's own addresses.

import { path, withQuery } from "./api.js";

export const to = {
  overview: (query) => withQuery("#/", query),
  instrument: (id) => path`#/instruments/${id}`,
  standards: (id, query) => withQuery(path`#/instruments/${id}/standards`, query),
  samples: (query) => withQuery("#/samples", query),
  sample: (id) => path`#/samples/${id}`,
  worklist: (query) => withQuery("#/worklist", query),
  checks: (instrument) => withQuery("#/checks", { instrument }),
  camera: (id, before) => withQuery("#/camera", { id, before }),
  capture: (id) => path`#/captures/${id}`,
  history: (query) => withQuery("#/history", query),
  result: (id) => path`#/results/${id}`,
  datasets: (query) => withQuery("#/datasets", query),
  dataset: (name, query) => withQuery(path`#/datasets/${name}`, query),
  storedSpectra: (name, query) => withQuery(path`#/datasets/${name}/stored`, query),
  model: (name) => path`#/models/${name}`,
  comparison: (name, version) => path`#/models/${name}/${version}`,
  retention: (query) => withQuery("#/retention", query),
  audit: (query) => withQuery("#/audit", query),
};

/** Open a page; if it is open already, load it afresh. */
export function go(address = location.hash) {
  if (address === location.hash) dispatchEvent(new HashChangeEvent("hashchange"));
  else location.hash = address;
}
