// A patient's risk by each horizon, and their curve of cumulative incidence.

import { model } from "./api.js";
import { make, shape } from "./dom.js";
import { brief, capitalised, percent, pick, say } from "./words.js";

const [WIDTH, HEIGHT] = [360, 200];
const [LEFT, RIGHT, TOP, BOTTOM] = [42, WIDTH - 16, 10, HEIGHT - 40];
const RISK_STEPS = [0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.25];

export function overTime(answer) {
  const { competing, cohort_curve: cohort } = model.follow_up;
  const lines = [
    { kind: "own", name: say("this_patient"), curve: answer.curve },
    cohort && { kind: "cohort", name: say("whole_study"), curve: cohort },
    competing && { kind: "rival", name: say("competing", { event: pick(competing) }), curve: answer.competing_curve },
  ].filter(Boolean);
  return [
    make("h3", {}, say("over_time")),
    byHorizon(answer),
    plot(lines, answer),
    make("p", { className: "keys" }, lines.map(({ kind, name }) => make("span", { className: kind }, name))),
    competing && make("p", { className: "hint" }, say("competing_means")),
  ];
}

function byHorizon(answer) {
  const { horizons, competing } = model.follow_up;
  const columns = [
    [say("this_patient"), ({ label }) => answer.risks_by_horizon[label], "risk"],
    model.development && [say("whole_study"), ({ rate }) => rate, ""],
    competing && [say("competing", { event: pick(competing) }), ({ label }) => answer.competing_by_horizon[label], ""],
  ].filter(Boolean);
  const titles = [say("horizon"), ...columns.map(([title]) => title)];
  const rows = horizons.map((horizon) =>
    make("tr", {}, make("th", { scope: "row" }, capitalised(pick(horizon.within))),
      columns.map(([, risk, className]) => make("td", { className }, percent(risk(horizon))))));
  return make("table", { className: "horizons" },
    make("thead", {}, make("tr", {}, titles.map((title) => make("th", { scope: "col" }, title)))),
    make("tbody", {}, rows));
}

function plot(lines, answer) {
  const { horizons, ticks, unit } = model.follow_up;
  const highest = Math.max(...lines.map(({ curve }) => curve.risks.at(-1)));
  const step = RISK_STEPS.find((each) => 4 * each >= highest) ?? RISK_STEPS.at(-1);
  const nSteps = Math.max(1, Math.ceil(highest / step));
  const x = (time) => LEFT + ((RIGHT - LEFT) * time) / answer.curve.times.at(-1);
  const y = (risk) => BOTTOM - ((BOTTOM - TOP) * risk) / (nSteps * step);
  const label = (left, top, anchor, text) => shape("text", { x: left, y: top, "text-anchor": anchor }, text);

  const rules = Array.from({ length: nSteps + 1 }, (_, i) => [
    shape("line", { x1: LEFT, x2: RIGHT, y1: y(i * step), y2: y(i * step) }),
    label(LEFT - 6, y(i * step) + 4, "end", `${brief(100 * i * step)}%`),
  ]);
  const times = ticks.map((time) => [
    shape("line", { x1: x(time), x2: x(time), y1: BOTTOM, y2: BOTTOM + 5 }),
    label(x(time), BOTTOM + 18, "middle", brief(time)),
  ]);
  const paths = lines.map(({ kind, curve }) =>
    shape("polyline", { class: kind, points: curve.times.map((time, i) => `${x(time)},${y(curve.risks[i])}`).join(" ") }));
  const dots = horizons.map(({ time, label: key }, i) =>
    shape("circle", { cx: x(time), cy: y(answer.risks_by_horizon[key]), r: i === 0 ? 5 : 3.5 }));
  return shape("svg", { class: "curve", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": say("curve") },
    ...rules.flat(), ...times.flat(), ...paths.reverse(), ...dots,
    label((LEFT + RIGHT) / 2, HEIGHT - 4, "middle", say(`axis.${unit ?? "unknown"}`)));
}
