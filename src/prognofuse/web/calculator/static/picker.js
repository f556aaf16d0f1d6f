// Choosing one of a table's patients.

import { field, fill, make } from "./dom.js";
import { saying } from "./words.js";

const LISTED = 2000; // A browser's list grows slow with more.
const SEARCHED = 20; // With more patients there is a search, which reaches all of them.

export class Picker {
  /** `chosen(row)` is called with the user's choice. */
  constructor(upload, chosen) {
    Object.assign(this, { upload, row: -1 });
    this.list = make("select", { onchange: () => chosen(Number(this.list.value)) });
    this.search = make("input", { type: "search", spellcheck: false, oninput: () => this.draw() });
    this.search.onkeydown = (event) => {
      if (event.key !== "Enter" || event.isComposing) return;
      event.preventDefault();
      const [best = this.row] = this.search.value.trim() ? this.found() : [];
      if (best !== this.row) chosen(best);
    };
    this.count = make("p", { className: "hint", role: "status" });
    this.element = make("div", { className: "picker" },
      field(saying("span", "patient_in", { file: upload.name }), this.list),
      upload.ids.length > SEARCHED && field(saying("span", "find_patient"), this.search),
      this.count);
  }

  /** Show this row as the chosen one, or none for -1. */
  show(row) {
    this.row = row;
    this.draw();
  }

  /** The rows whose id holds the search's text, with those that equal it first. */
  found() {
    const wanted = this.search.value.normalize("NFKC").trim().toLowerCase();
    const ids = this.upload.ids.map((id) => id.toLowerCase());
    const rows = [...ids.keys()].filter((row) => ids[row].includes(wanted));
    return rows.sort((a, b) => (ids[b] === wanted) - (ids[a] === wanted));
  }

  draw() {
    const found = this.found();
    const rows = found.slice(0, LISTED);
    if (this.row >= 0 && !rows.includes(this.row)) rows.unshift(this.row);
    const nobody = { value: -1, disabled: true };
    fill(this.list, this.row < 0 && saying("option", "choose_patient", {}, nobody),
      rows.map((row) => new Option(this.upload.ids[row], row)));
    this.list.value = this.row;
    fill(this.count, found.length > LISTED
      ? saying("span", "some_patients", { n: LISTED, total: found.length })
      : this.search.value.trim() && saying("span", "matching", { n: found.length }));
  }
}
