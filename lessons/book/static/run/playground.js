// The playground: trains lessons/playground.py as the reader has edited it, and draws what it yields.

import { curves, grid } from "./charts.js";
import { Controls } from "./controls.js";
import { Draft } from "./drafts.js";
import { button, given, html } from "./elements.js";

const PARTS = ["the positions", "the mask", "the scale"]; // each is the comment that ends its line
const MOST_RUNS = 5; // there are as many colours
const percent = (share) => `${Math.round(100 * share)}%`;
const tokens = (ids = []) => ids.map((id) => (id === 10 ? "→" : String(id)));
const lineOf = (part) => new RegExp(`^( *)(# )?(\\S.*  # ${part})$`, "m");
const isDropped = (code, part) => Boolean(code.match(lineOf(part))?.[2]);

export function start([place]) {
  const original = given(place).code;
  const draft = new Draft("playground.py", original, { onRun: train, onChange });
  const controls = new Controls([button("Train", train, "primary"), button("Check gradients", checkGradients)], () => draft.editor.code);
  const switches = PARTS.map((part) => button(part, () => toggle(part)));
  const pictures = html("div", { class: "pictures" });
  let [runs, count, isDue] = [[], 0, false];
  const row = html("div", { class: "controls switches" }, html("span", {}, "Leave out"), ...switches);
  place.append(pictures, controls.bar, controls.printed, row, draft.header, draft.editor.element);
  showSwitches();
  draw();

  function onChange() {
    showSwitches();
    controls.refresh();
  }

  function showSwitches() {
    PARTS.forEach((part, index) => {
      switches[index].disabled = !lineOf(part).test(draft.editor.code);
      switches[index].setAttribute("aria-pressed", isDropped(draft.editor.code, part));
    });
  }

  function toggle(part) {
    const code = draft.editor.code;
    draft.replace(code.replace(lineOf(part), (_, indent, hash, line) => indent + (hash ? "" : "# ") + line));
    draft.editor.showLine(code.split("\n").findIndex((line) => lineOf(part).test(line)));
  }

  function described(code) {
    const dropped = PARTS.filter((part) => isDropped(code, part)).map((part) => part.replace("the", "no"));
    const restored = PARTS.reduce((text, part) => text.replace(lineOf(part), "$1$3"), code);
    return [...dropped, ...changes(original, restored)].join(", ") || "as given";
  }

  function train() {
    if (!controls.isFree()) return;
    const run = { name: described(draft.editor.code), news: [] };
    const training = controls.run({ job: "train", code: draft.editor.code }, ({ progress }) => {
      if (!progress) return;
      if (!run.news.length) runs = [...runs, Object.assign(run, { colour: `colour-${count++ % MOST_RUNS}` })].slice(-MOST_RUNS);
      run.news.push(progress);
      if ("accuracy" in progress) run.test = progress;
      if (!isDue) requestAnimationFrame(draw);
      isDue = true;
    });
    training.then((isDone) => {
      run.isOver = true;
      draw();
      if (isDone && run.test) controls.say(`Done: ${percent(run.test.accuracy)} right.`);
    });
  }

  function checkGradients() {
    if (controls.isFree()) controls.run({ job: "gradcheck", code: draft.editor.code });
  }

  function draw() {
    isDue = false;
    const [last, test] = [runs.at(-1)?.news.at(-1), runs.at(-1)?.test];
    const loss = last ? (last.loss?.toFixed(3) ?? "not a number") : "";
    const heads = (test?.attention ?? []).map((weights, head) => grid(weights, tokens(test.row), `Head ${head + 1}`));
    const waiting = html("p", { class: "waiting" }, "Press Train to see where each head looks.");
    pictures.replaceChildren(
      panel("Loss", loss, curves(runs, "loss", 3, String)),
      panel("Unseen answers wholly right", test ? percent(test.accuracy) : "", curves(runs, "accuracy", 1, percent)),
      panel("Attention: each row reads the columns", "", html("div", { class: "heads" }, ...(heads.length ? heads : [waiting]))),
      panel("What it writes", "", example(test), html("ul", { class: "runs" }, ...runs.map(legend))),
    );
  }
}

// What names a curve: the settings that differ, such as "HEADS = 4", and the first other line that does.
function changes(original, code) {
  const SETTINGS = /^([A-Z_, ]+)=([^#\n]*).*$/gm;
  const settingsIn = (text) =>
    [...text.matchAll(SETTINGS)].flatMap(([, names, values]) => names.split(",").map((name, i) => `${name.trim()} = ${values.split(",")[i]?.trim()}`));
  const [ours, theirs] = [original, code].map((text) => text.replace(SETTINGS, "").split("\n"));
  const line = [...theirs, ""].findIndex((text, i) => text.trimEnd() !== (ours[i] ?? "").trimEnd());
  return [...settingsIn(code).filter((each) => !settingsIn(original).includes(each)), ...(line < 0 ? [] : [`line ${line + 1} edited`])];
}

function panel(title, figure, ...content) {
  return html("div", {}, html("p", { class: "title" }, title, html("strong", {}, figure)), ...content);
}

function example(test) {
  const wanted = tokens(test?.row);
  const written = tokens(test?.answer).map((token, place) => (token === wanted[place] ? token : html("s", { class: "error" }, token)));
  return html("p", { class: "example" }, ...written);
}

function legend(run) {
  return html("li", { class: run.colour }, html("span", {}, run.name), html("strong", {}, run.test ? percent(run.test.accuracy) : ""));
}
