// Talking to the server, and showing its refusals.

import { button, byId, fill } from "./dom.js";
import { saying, worded } from "./words.js";

const SENTENCE_ENDS = ["\n", ". ", "。"];

/** The server's `messages`, or else an entry of the catalogue with its `values`. */
export class Problem extends Error {
  constructor(key, { values = {}, messages = [], inputs = [] } = {}) {
    super(key);
    Object.assign(this, { key, values, messages, inputs });
  }
}

async function call(address, options) {
  const response = await fetch(address, options).catch(() => {
    throw new Problem("unreachable");
  });
  if (response.ok) return response;
  throw new Problem("failed", await response.json().catch(() => ({})));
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
    throw new Problem("serve.too_large", { values: { megabytes: model.max_upload_bytes / 1e6 } });
  }
  const copy = async (file) => new File([await file.arrayBuffer()], file.name);
  return Promise.all(chosen.map(copy));
}

export const readingForm = byId("reading").querySelector("form");
readingForm.onsubmit = (event) => event.preventDefault();

export async function sendTables(address, files, query = {}) {
  for (const control of readingForm.elements) control.removeAttribute("aria-invalid");
  const body = new FormData();
  for (const file of files) body.append("files", file);
  const options = [...new FormData(readingForm)].filter(([, value]) => value);
  const search = new URLSearchParams([...options, ...Object.entries(query)]);
  return call(`${address}?${search}`, { method: "POST", body });
}

export function showProblem(place, { key = "failed", values, messages = [] }) {
  fill(place, messages.length ? messages.flatMap(showMessage) : saying("span", key, values));
}

/** Where one of the page's controls would fix it, a pointer to that stands for the command's flag. */
function showMessage({ en, zh, fixes }) {
  const settings = fixes.map((fix) => fix.setting);
  const control = [...readingForm.elements].find(({ name }) => settings.includes(name));
  if (!control) return [worded("span", { en, zh })];
  const flag = `--${control.name}`;
  return [worded("span", { en: beforeFlag(en, flag), zh: beforeFlag(zh, flag) }), pointTo(control)];
}

/** A message, up to the sentence of its last line that names the flag. */
function beforeFlag(text, flag) {
  const at = text.indexOf(flag, text.lastIndexOf("\n"));
  const end = Math.max(...SENTENCE_ENDS.map((mark) => text.lastIndexOf(mark, at)));
  return at < 0 || end < 0 ? text : text.slice(0, end + 1).trim();
}

function pointTo(control) {
  byId("reading").open = true;
  control.setAttribute("aria-invalid", true);
  const label = saying("span", `point_to.${control.name}`);
  return button(label, () => control.focus(), { className: "link" });
}

/** Gives a function that starts a job and returns a test of whether that is still the latest. */
export function turns() {
  let latest = 0;
  return () => {
    const mine = ++latest;
    return () => mine === latest;
  };
}
