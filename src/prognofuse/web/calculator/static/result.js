// One patient's risk, what raised and lowered it, and the cautions.

import { doubt } from "./about.js";
import { inputs, model } from "./api.js";
import { bar, button, byId, fill, make } from "./dom.js";
import { aside, brief, listing, onLanguage, percent, pick, say, signed } from "./words.js";

const LISTED = 8;
let shown = null;
let explained;

export function showResult(result) {
  if (!shown && !result) return;
  shown = result;
  if (result) {
    const { risks } = result.answer;
    explained = model.event ?? model.classes.reduce((a, b) => (risks[b] > risks[a] ? b : a));
  }
  draw();
}

onLanguage(draw);

function draw() {
  if (!shown) {
    fill(byId("risk"), make("p", { className: "waiting" }, say("waiting")));
    fill(byId("reasons"));
    return;
  }
  const { answer, patients, edited } = shown;
  const who = patients.length === 1 && say(edited ? "patient_edited" : "patient_is", { id: patients[0] });
  fill(byId("risk"), who && make("p", { className: "hint" }, who),
    model.event === null ? classRisks(answer.risks) : eventRisk(answer.risks[model.event]),
    cautions(answer, patients));
  drawReasons();
}

function eventRisk(risk) {
  const n = Math.round(100 * risk);
  const dot = (_, i) => make("i", { className: i < n ? "on" : "" });
  const rate = model.development?.rates[model.event];
  return make("div", { className: "headline" },
    make("div", {},
      make("p", { className: "figure" }, percent(risk)),
      make("p", {}, say(n === 0 ? "under_one" : n === 100 ? "nearly_all" : "in_hundred", { n })),
      rate !== undefined && make("p", { className: "hint" }, say("rate", { rate: percent(rate) }))),
    make("div", { className: "hundred", "aria-hidden": "true" }, Array.from({ length: 100 }, dot)));
}

function classRisks(risks) {
  const rates = model.development?.rates;
  const rows = model.classes.map((name) => {
    const rate = rates && make("small", {}, say("rate", { rate: percent(rates[name]) }));
    return make("li", {}, make("span", {}, make("b", {}, name), rate),
      bar("share", 0, risks[name]), make("b", { className: "figure" }, percent(risks[name])));
  });
  return make("ul", { className: "bars classes" }, rows);
}

const caution = (key, names, values = {}) =>
  names.length > 0 &&
  make("p", { className: "caution" },
    make("b", {}, say(key, { n: names.length, ...values })), say("layout.space"), listing(names));

function cautions(answer, patients) {
  return [
    doubt(),
    patients.length > 1 && caution("mixed_patients", patients),
    caution("outside_inputs", answer.out_of_range),
    caution("empty_inputs", answer.empty, { total: inputs.size }),
  ];
}

/** What calls for care in uploaded tables. */
export function tableCautions({ notes, unseen, out_of_range: outside = {}, empty = {} }) {
  const counted = (counts) =>
    Object.entries(counts).map(([key, n]) => aside(key, say("patients", { n })));
  const categories = Object.entries(unseen).map(([key, names]) => aside(key, listing(names, 5)));
  return [
    caution("unseen_inputs", categories),
    caution("outside_inputs", counted(outside)),
    caution("empty_inputs", counted(empty), { total: inputs.size }),
    ...notes.map((note) => make("p", { className: "hint" }, pick(note))),
  ];
}

function drawReasons() {
  const { answer, values, split } = shown;
  const parts = answer.contributions
    .map((part) => ({ ...part, size: part.change[explained] }))
    .sort((a, b) => Math.abs(b.size) - Math.abs(a.size));
  const rows = parts.slice(0, LISTED).map(({ input, view, n_inputs: n, size }) => {
    if (input === null) return { name: view, note: say("together", { n }), size };
    const value = values.get(input);
    return { name: input, note: typeof value === "number" ? brief(value) : value, size };
  });
  const rest = parts.slice(LISTED);
  const sum = (key) => rest.reduce((total, part) => total + part[key], 0);
  if (rest.length) {
    const note = say("together", { n: sum("n_inputs") });
    rows.push({ name: say("others"), note, size: sum("size") });
  }
  const longest = 2 * Math.max(0.001, ...rows.map((row) => Math.abs(row.size)));
  const bars = rows.map(({ name, note, size }) =>
    make("li", {}, make("span", {}, `${name} `, make("small", {}, note)),
      bar(size > 0 ? "up" : "down", 0.5 + Math.min(0, size) / longest, Math.abs(size) / longest),
      make("b", {}, signed(size))));
  const typical = percent(answer.typical_risks[explained]);
  fill(byId("reasons"),
    make("h3", {}, say("reasons")),
    model.event === null && classChoice(),
    make("p", { className: "hint" }, say("from_typical", { typical })),
    make("p", { className: "legend", "aria-hidden": "true" },
      make("span", { className: "lowers" }, say("lowers")),
      make("span", { className: "raises" }, say("raises"))),
    make("ul", { className: "bars changes" }, bars),
    split && parts.some((part) => part.input === null) &&
      button(say("split"), split, { className: "small" }),
    make("p", { className: "hint" }, say(answer.exact ? "not_causes" : "estimated")));
}

function classChoice() {
  const choice = make("select", {}, model.classes.map((name) => new Option(name, name)));
  choice.value = explained;
  choice.onchange = () => {
    explained = choice.value;
    drawReasons();
    byId("reasons").querySelector("select").focus();
  };
  return make("label", { className: "field" }, make("span", {}, say("for_class")), choice);
}
