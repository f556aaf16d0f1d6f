// One view of the form: its fields, and filling them from a table.

import { readingForm, sendTables, showProblem, snapshot, turns } from "./api.js";
import { button, fill, make } from "./dom.js";
import { tableCautions } from "./result.js";
import { brief, listing, onLanguage, range, say, saying } from "./words.js";

const WIDE = 40; // A view with more inputs starts folded, and shows so many at a time.
const LISTED_PATIENTS = 2000;
const PLAIN_NUMBER = /^-?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,2})?$/i;
let serial = 0;

export class View {
  /** `changed` is called whenever a value does. `others()` gives the form's other views. */
  constructor(name, inputs, changed, others) {
    Object.assign(this, { name, inputs, changed, others, nextTurn: turns() });
    this.typed = new Map(); // Also holds the values of fields that are not drawn.
    this.marks = new Map();
    this.count = make("span", { className: "hint" });
    this.source = make("div", { className: "source" });
    this.problem = make("p", { className: "problem", role: "alert" });
    this.fields = make("div", { className: "fields" });
    this.search = make("input", { type: "search", oninput: () => this.draw() });

    const picker = make("input", { type: "file", multiple: true, hidden: true });
    picker.onchange = async () => {
      await this.load(snapshot(picker.files));
      picker.value = "";
    };
    readingForm.addEventListener("change", () => this.files && this.load(this.files, this.row));
    onLanguage(() => {
      this.drawCautions?.();
      this.mark(this.marks);
    });

    const find = make("label", { className: "field" }, saying("span", "find"), this.search);
    this.folded =
      inputs.length > WIDE &&
      make("details", {}, saying("summary", "show_inputs"), find, this.fields);
    const id = `view-${serial++}`;
    this.element = make(
      "section",
      { className: "card view", role: "group", "aria-labelledby": id },
      make("header", {}, make("h2", { id }, name), this.count, picker,
        button(saying("span", "from_table"), () => picker.click(), { className: "small" })),
      this.problem, this.source, this.folded || this.fields,
    );
    this.draw();
  }

  /** Entries for the API. Anything but a plain number goes as text, to be read like a cell. */
  values() {
    return this.inputs.map(({ key, kind }) => {
      const text = this.typed.get(key) ?? "";
      const plain = kind === "number" && PLAIN_NUMBER.test(text.trim());
      return [key, plain ? Number(text) : text.trim() ? text : null];
    });
  }

  /** Replace every value. `patient` is the id of the table row that they came from. */
  set(values, patient) {
    this.nextTurn();
    const texts = this.inputs.map(({ key }) => [key, String(values.get(key) ?? "")]);
    Object.assign(this, { typed: new Map(texts), patient, edited: false });
    this.files = this.ids = this.drawCautions = null;
    this.marks.clear();
    fill(this.problem);
    fill(this.source);
    this.draw();
    this.changed();
  }

  /** Take one row of the files; by default, that of the patient whom other views hold. */
  async load(files, wanted) {
    const row = wanted ?? 0;
    const isLatest = this.nextTurn();
    let answer;
    try {
      this.files = files = await files;
      answer = await (await sendTables("api/values", files, { view: this.name, row })).json();
    } catch (problem) {
      this.row = this.ids = null;
      if (isLatest()) showProblem(this.problem, problem);
      return;
    }
    if (!isLatest()) return;
    const held = this.others().find((view) => answer.ids.includes(view.patient))?.patient;
    if (wanted == null && held) return this.load(files, answer.ids.indexOf(held));
    const hadFocus = this.source.contains(document.activeElement);
    this.set(new Map(Object.entries(answer.values)), answer.ids[row]);
    const options = answer.ids.slice(0, LISTED_PATIENTS).map((id, i) => new Option(id, i));
    if (row >= LISTED_PATIENTS) options.push(new Option(answer.ids[row], row));
    const choice = make("select", {}, options);
    choice.value = row;
    choice.onchange = () => {
      this.load(files, Number(choice.value));
      for (const view of this.others()) view.follow(answer.ids[choice.value]);
    };
    const cautions = make("div");
    Object.assign(this, { files, row, ids: answer.ids });
    this.drawCautions = () => fill(cautions, tableCautions(answer));
    const label = saying("span", "patient_in", { file: files.map((file) => file.name).join(", ") });
    fill(this.source, make("label", { className: "field" }, label, choice), cautions);
    this.drawCautions();
    if (hadFocus) choice.focus();
  }

  /** Move to this patient, if the view was filled from a table that holds them. */
  follow(patient) {
    if (this.ids?.includes(patient)) this.load(this.files, this.ids.indexOf(patient));
  }

  /** Mark inputs, from a map of key to "not_number" or "outside". */
  mark(marks) {
    this.marks = new Map(marks);
    for (const [key, { update }] of this.drawn) update(this.marks.get(key));
  }

  focus(key) {
    if (this.folded) {
      this.folded.open = true;
      this.search.value = this.inputs.find((input) => input.key === key).name;
      this.draw(key);
    }
    this.drawn.get(key).control.focus();
  }

  draw(first) {
    const wanted = this.search.value.trim().toLowerCase();
    const found = this.inputs.filter(
      ({ key, name }) => key === first || name.toLowerCase().includes(wanted),
    );
    found.sort((a, b) => (b.key === first) - (a.key === first));
    this.drawn = new Map();
    const n = found.length - WIDE;
    fill(this.fields, found.slice(0, WIDE).map((input) => this.field(input)),
      n > 0 && saying("p", "more_inputs", { n }, { className: "hint" }));
    this.drawCount();
  }

  drawCount() {
    const n = [...this.typed.values()].filter((text) => text.trim()).length;
    fill(this.count, saying("span", "filled", { n, total: this.inputs.length }));
  }

  field(input) {
    const id = `input-${serial++}`;
    const control = input.kind === "category" ? choices(input) : numberBox(input);
    const note = make("small", { id: `${id}-note` });
    const update = (mark) => {
      control.setAttribute("aria-invalid", mark === "not_number");
      fill(note, mark && saying("b", mark, {}, { className: mark }), trainingValues(input));
    };
    control.id = id;
    control.value = this.typed.get(input.key) ?? "";
    control.setAttribute("aria-describedby", note.id);
    control.oninput = () => {
      this.typed.set(input.key, control.value);
      this.edited = true;
      this.marks.delete(input.key);
      update();
      this.drawCount();
      this.changed();
    };
    update(this.marks.get(input.key));
    this.drawn.set(input.key, { control, update });
    const unit = input.unit && !input.name.toLowerCase().includes(input.unit) && ` (${input.unit})`;
    const label = make("label", { htmlFor: id }, input.name, unit);
    return make("div", { className: "field" }, label, control, note);
  }
}

function choices(input) {
  const options = input.choices.map((choice) => new Option(choice, choice));
  return make("select", {}, saying("option", "unknown", {}, { value: "" }), options);
}

function numberBox(input) {
  // A phone's number pad has no minus sign.
  const inputMode = input.range?.[0] >= 0 ? "decimal" : "text";
  return make("input", { inputMode, spellcheck: false });
}

function trainingValues(input) {
  if (input.codes.length) return say("in_training", { values: listing(input.codes, Infinity) });
  return input.range && say("in_training", { values: range(...input.range.map(brief)) });
}
