// Talking to the server, and wording its refusals.

import { byId, fill, make } from "./dom.js";
import { saying } from "./words.js";

/** A problem with a catalogue key, and perhaps the server's own account of it. */
export class Problem extends Error {
  constructor(key, { values = {}, detail = "", inputs = [] } = {}) {
    super(detail);
    Object.assign(this, { key, values, inputs });
  }
}

async function call(address, options) {
  const response = await fetch(address, options).catch(() => {
    throw new Problem("unreachable");
  });
  if (response.ok) return response;
  throw new Problem("refused", await response.json().catch(() => ({})));
}

export const model = await (await call("api/model")).json();
export const inputs = new Map(model.inputs.map((input) => [input.key, input]));

export async function predict(values, eachInput) {
  const body = JSON.stringify({ values, each_input: eachInput });
  const headers = { "Content-Type": "application/json" };
  return (await call("api/predict", { method: "POST", headers, body })).json();
}

/** Copies in memory, so that a later download matches what was shown even if a file is edited. */
export async function snapshot(files) {
  const chosen = [...files];
  if (chosen.reduce((sum, file) => sum + file.size, 0) > model.max_upload_bytes) {
    throw new Problem("tooLarge", { values: { n: model.max_upload_bytes / 1e6 } });
  }
  const copy = async (file) => new File([await file.arrayBuffer()], file.name);
  return Promise.all(chosen.map(copy));
}

export const readingForm = byId("reading").querySelector("form");
readingForm.onsubmit = (event) => event.preventDefault();

// The server's message names the option of `predict` that cures it; the page has its own controls.
const CURES = [
  ["--encoding", "cureEncoding"],
  ["--decimal", "cureDecimal"],
  ["--id", "cureId"],
  ["needs columns", "cureColumns"],
  ["is not a number", "cureNumber"],
];

export async function sendTables(address, files, query = {}) {
  const body = new FormData();
  for (const file of files) body.append("files", file);
  const options = [...new FormData(readingForm)].filter(([, value]) => value);
  const search = new URLSearchParams([...options, ...Object.entries(query)]);
  return call(`${address}?${search}`, { method: "POST", body }).catch((problem) => {
    const [sign, cure] = CURES.find(([text]) => problem.message.includes(text)) ?? [];
    if (sign?.startsWith("--")) byId("reading").open = true;
    throw Object.assign(problem, { key: cure ?? problem.key });
  });
}

export function showProblem(place, problem) {
  const detail = problem.message && make("span", { lang: "en" }, problem.message);
  fill(place, saying("b", problem.key ?? "refused", problem.values), detail);
}

/** Gives a function that starts a job and returns a test of whether that is still the latest. */
export function turns() {
  let latest = 0;
  return () => {
    const mine = ++latest;
    return () => mine === latest;
  };
}
