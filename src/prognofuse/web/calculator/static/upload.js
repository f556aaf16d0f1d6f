// Tables that the user has chosen, and the patients in them.

import { Adjustments } from "./adjustments.js";
import { sendTables, snapshot } from "./api.js";

export class Upload {
  /** `adjusted` is called when the user converts, recodes or vouches for a column. */
  constructor(files, adjusted) {
    this.name = [...files].map((file) => file.name).join(", ");
    this.copies = snapshot(files);
    this.adjustments = new Adjustments(adjusted);
    this.ids = [];
  }

  async send(address, query) {
    return sendTables(address, await this.copies, this.adjustments.entries(), query);
  }

  /** One patient's values as the table writes them, so that their cautions come up in the form. */
  async readRow(query) {
    const answer = await (await this.send("api/values", query)).json();
    const values = Object.entries({ ...answer.values, ...answer.written });
    return { ...answer, values: new Map(values.map(([key, value]) => [key, String(value ?? "")])) };
  }

  /** Learn who is in the tables, from an answer about them. */
  meet({ ids, notes }) {
    this.ids = ids;
    this.numbered = notes.some((note) => note.code === "finding.no_id_column");
  }

  patientAt(row) {
    return { id: this.ids[row], upload: this, row };
  }

  /** Whether a patient's id is in these tables. Row numbers identify nobody in another file. */
  holdsId({ id, upload }) {
    return !this.numbered && !upload.numbered && this.ids.includes(id);
  }

  /** The patient's row, or -1 if they have none or several. */
  rowOf(patient) {
    if (patient.upload === this) return patient.row;
    const row = this.holdsId(patient) ? this.ids.indexOf(patient.id) : -1;
    return row === this.ids.lastIndexOf(patient.id) ? row : -1;
  }
}
