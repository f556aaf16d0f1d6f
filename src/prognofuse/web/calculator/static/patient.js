// The form for one patient.

import { Problem, inputs, model, predict, showProblem, turns } from "./api.js";
import { byId, fill } from "./dom.js";
import { showResult } from "./result.js";
import { View } from "./view.js";

const nextTurn = turns();
const problemPlace = byId("patient-problem");

// A risk never stands beside values other than its own.
function changed() {
  nextTurn();
  showResult(null);
  fill(problemPlace);
}

const members = new Map(model.inputs.map((input) => [input.view, []]));
for (const input of model.inputs) members.get(input.view).push(input);
const views = [...members].map(
  ([name, own]) => new View(name, own, changed, () => views.filter((view) => view.name !== name)),
);
fill(byId("views"), views.map((view) => view.element));

function mark(keys, how) {
  for (const view of views) view.mark(keys.map((key) => [key, how]));
}

async function calculate(eachInput = false) {
  const isLatest = nextTurn();
  const values = new Map(views.flatMap((view) => view.values()));
  const patients = [...new Set(views.map((view) => view.patient).filter(Boolean))];
  try {
    if ([...values.values()].every((value) => value === null)) throw new Problem("nothing_entered");
    const answer = await predict(Object.fromEntries(values), eachInput);
    if (!isLatest()) return;
    fill(problemPlace);
    mark(answer.out_of_range, "outside");
    const edited = views.some((view) => view.patient && view.edited);
    showResult({ answer, values, patients, edited, split: !eachInput && (() => calculate(true)) });
    // Beside the form the result is in sight already, and the keyboard can stay in its field.
    const result = byId("result");
    const below = result.offsetLeft === byId("patient").offsetLeft;
    if (below || eachInput) result.focus({ preventScroll: true });
    result.scrollIntoView({ block: below ? "start" : "nearest" });
  } catch (problem) {
    if (!isLatest()) return;
    const [first] = problem.inputs ?? [];
    showProblem(problemPlace, first ? new Problem("correct") : problem);
    if (first) {
      mark(problem.inputs, "not_number");
      views.find((view) => view.name === inputs.get(first).view).focus(first);
    }
  }
}

/** Put a patient from a table into the form, and calculate. */
export function explain(values, patient) {
  for (const view of views) view.set(values, patient);
  return calculate();
}

byId("patient").onsubmit = (event) => {
  event.preventDefault();
  calculate();
};
byId("patient").onreset = (event) => {
  event.preventDefault();
  for (const view of views) view.set(new Map());
};
