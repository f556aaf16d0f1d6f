// Talking to the server, and showing its refusals.

import { button, byId, fill } from "./dom.js";
import { saying, worded } from "./words.js";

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

/**
 * A message's last line gives its fix as a command's flag. Where one of the page's controls is that
 * fix, a pointer to it takes the line's place. A message about the control's own value stays whole.
 */
function showMessage({ en, zh, fixes, places }) {
  const names = (items, control) => items.some(({ setting }) => setting === control.name);
  const control = [...readingForm.elements].find((each) => names(fixes, each));
  if (!control) return [worded("span", { en, zh })];
  if (names(places, control)) return [worded("span", { en, zh }), pointTo(control)];
  return [worded("span", { en: withoutLastLine(en), zh: withoutLastLine(zh) }), pointTo(control)];
}

const withoutLastLine = (text) => text.split("\n").slice(0, -1).join("\n");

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
