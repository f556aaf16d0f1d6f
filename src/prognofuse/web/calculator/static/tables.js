// Many patients: upload, the list of risks, and the download.

import { model, readingForm, sendTables, showProblem, snapshot, turns } from "./api.js";
import { button, byId, fill, make } from "./dom.js";
import { tableCautions } from "./result.js";
import { onLanguage, percent, say, saying } from "./words.js";

const LISTED = 100;
const nextTurn = turns();
const problemPlace = byId("table-problem");
let files = null;
let answer = null;
let showPatient;

/** `explain(values, id)` shows one of the patients in the form. */
export function startTables(explain) {
  showPatient = explain;
  const picker = byId("tables");
  picker.onchange = async () => {
    await score(snapshot(picker.files));
    picker.value = ""; // So that the same file can be chosen again once it is corrected.
  };
  byId("drop").ondragover = (event) => event.preventDefault();
  byId("drop").ondrop = (event) => {
    event.preventDefault();
    score(snapshot(event.dataTransfer.files));
  };
  readingForm.addEventListener("change", () => files && score(files));
  onLanguage(draw);
}

async function score(chosen) {
  const isLatest = nextTurn();
  files = answer = null;
  draw();
  fill(problemPlace);
  fill(byId("chosen"), saying("span", "working"));
  try {
    const copies = await chosen;
    if (isLatest()) files = copies;
    const scored = await (await sendTables("api/table", copies)).json();
    if (!isLatest()) return;
    answer = scored;
    const names = files.map((file) => file.name).join(", ");
    fill(byId("chosen"), saying("span", "scored", { n: answer.ids.length, files: names }));
    draw();
  } catch (problem) {
    if (!isLatest()) return;
    fill(byId("chosen"));
    showProblem(problemPlace, problem);
  }
}

const reporting = (action) => () => action().catch((problem) => showProblem(problemPlace, problem));

async function download(format) {
  const content = await (await sendTables("api/table", files, { format })).blob();
  const href = URL.createObjectURL(content);
  make("a", { href, download: `risks.${format}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

async function explainRow(row) {
  const { ids, values } = await (await sendTables("api/values", files, { row })).json();
  await showPatient(new Map(Object.entries(values)), ids[row]);
}

function draw() {
  if (!answer) return fill(byId("scored"));
  const list = make("div", { className: "scroll" });
  const search = make("input", { type: "search", autocomplete: "off", spellcheck: false });
  search.oninput = () => fill(list, riskTable(search.value.trim().toLowerCase()));
  search.oninput();
  fill(byId("scored"), tableCautions(answer),
    make("div", { className: "actions" },
      button(say("download_excel"), reporting(() => download("xlsx")), { className: "primary" }),
      button(say("download_csv"), reporting(() => download("csv"))),
      make("label", { className: "field" }, make("span", {}, say("find_patient")), search)),
    list);
}

function riskTable(wanted) {
  const classes = model.event === null ? model.classes : [model.event];
  const found = [...answer.ids.keys()].filter((i) => answer.ids[i].toLowerCase().includes(wanted));
  const titles = [say("patient"), ...classes.map((name) => say("risk_of", { name })),
    say("empty_column"), say("outside_column")];
  const rows = found.slice(0, LISTED).map((i) => {
    const id = answer.ids[i];
    const named = { className: "link", "aria-label": say("explain", { id }) };
    return make("tr", {},
      make("th", { scope: "row" }, button(id, reporting(() => explainRow(i)), named)),
      classes.map((name) => make("td", { className: "risk" }, percent(answer.risks[name][i]))),
      make("td", {}, answer.n_empty[i]), make("td", {}, answer.n_out_of_range[i]));
  });
  const cut = found.length > LISTED && ` ${say("first_rows", { n: LISTED, total: found.length })}`;
  return make("table", { className: "risks" },
    make("caption", {}, say("choose_row"), cut),
    make("thead", {}, make("tr", {}, titles.map((title) => make("th", { scope: "col" }, title)))),
    make("tbody", {}, rows));
}
