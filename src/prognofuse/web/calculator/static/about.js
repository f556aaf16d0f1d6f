// What the model predicts, and how well it did when it was validated.

import { model } from "./api.js";
import { byId, fill, make } from "./dom.js";
import { brief, listing, pick, range, say } from "./words.js";

const DECIMALS = { auc: 3, calibration_slope: 2, calibration_intercept: 2, brier: 3 };
const WITH_FOLDS = ["cross_validation", "user_folds"];

function target() {
  const { outcome, time, horizon = null } = model.development ?? {};
  if (model.event === null) {
    return say("target_classes", { outcome: outcome ?? say("outcome"), all: listing(model.classes) });
  }
  const event = `${outcome ?? say("outcome")} = ${model.event}`;
  if (horizon === null) return say("target", { event });
  return say("target_by", { event, time, horizon: brief(horizon) });
}

/** A caution if nothing shows that the model works. */
export function doubt() {
  const caution = (key) => make("p", { className: "caution" }, say(key));
  if (!model.development) return caution("not_validated");
  const low = model.development.performance.auc?.low ?? 0;
  return low <= 0.5 ? caution("chance") : null;
}

function measure(name, { estimate, low, high }) {
  const fixed = (value) => value.toFixed(DECIMALS[name]).replace("-", "−");
  const known = low !== null && high !== null;
  return make("div", {},
    make("dt", {}, say(`metric.${name}`)),
    make("dd", {}, make("b", {}, fixed(estimate)),
      known && make("span", {}, say("interval", { limits: range(fixed(low), fixed(high)) })),
      make("small", {}, say(`meaning.${name}`))));
}

function performance({ performance: measures, validation, n_patients: n, n_recalibration }) {
  // With more classes, their calibration intercepts cancel, and the mean says nothing.
  const names = model.event === null ? ["auc", "brier"] : Object.keys(DECIMALS);
  const known = names.filter((name) => typeof measures[name]?.estimate === "number");
  const scheme = say(WITH_FOLDS.includes(validation) ? validation : `scheme.${validation}`);
  const how = n_recalibration
    ? say("recalibrated", { n, other: n_recalibration })
    : say("developed", { n, scheme });
  return [
    make("p", {}, how),
    doubt(),
    make("dl", { className: "measures" }, known.map((name) => measure(name, measures[name]))),
  ];
}

export function drawAbout() {
  fill(byId("target"), target());
  const method = { method: pick(model.method), n: model.inputs.length, version: model.made_by };
  fill(byId("about"),
    model.development ? performance(model.development) : doubt(),
    make("p", { className: "hint" }, say("method", method)));
}
