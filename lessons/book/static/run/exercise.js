// An exercise, or a stage of the workshop: its editor, and the checker's report.

import { Controls } from "./controls.js";
import { Draft } from "./drafts.js";
import { button, given, html } from "./elements.js";
import { sentenceBox } from "./sentence.js";
import { draftOf, keep, kept } from "./storage.js";

export const start = (places) => places.forEach(enliven);

function enliven(place) {
  const { name, blanks, obstacles, translates, ours = {} } = given(place);
  const borrowed = ours[name];
  const [solvedKey, attemptKey] = [`minitfm-solved/${name}`, `minitfm-attempt/${name}`];
  const draft = new Draft(name, blanks[name], { onRun: check, onChange: refresh });
  const borrowButton = Object.assign(button("", borrow), { hidden: !borrowed });
  const earlierButton = button("", borrowEarlier);
  const controls = new Controls([button("Check", check, "primary"), borrowButton, earlierButton], allCode);
  const box = translates && sentenceBox("Translate", () => ({ job: "translate", name, answers: answers() }), showTranslation, allCode);
  place.append(draft.header, draft.editor.element, controls.bar, controls.printed, ...(box ? [box.bar, box.printed] : []));
  for (const event of ["storage", "kept"]) addEventListener(event, refresh); // an earlier stage may have changed
  refresh();

  function answers() {
    const earlier = Object.entries(blanks).map(([file, blank]) => [file, draftOf(file) ?? blank]);
    return { ...Object.fromEntries(earlier), [name]: draft.editor.code };
  }

  function allCode() {
    return JSON.stringify(answers());
  }

  function refresh() {
    place.classList.toggle("solved", kept(solvedKey) === draft.editor.code);
    borrowButton.textContent = kept(attemptKey) === null ? "Borrow ours" : "Take mine back";
    const { length } = blankEarlier();
    Object.assign(earlierButton, { hidden: !length, textContent: `Borrow ${length} earlier ${length === 1 ? "stage" : "stages"}` });
    controls.refresh();
    if (box) box.refresh();
  }

  function blankEarlier() {
    return Object.keys(ours).filter((file) => file !== name && draftOf(file) === null);
  }

  function borrowEarlier() {
    if (!confirm("Put our solutions in the earlier stages that you have not begun? They earn no points.")) return;
    for (const file of blankEarlier()) keep(`minitfm-attempt/${file}`, blanks[file]) && keep(`minitfm/${file}`, ours[file]);
  }

  function borrow() {
    const attempt = kept(attemptKey);
    if (attempt === null) {
      if (!confirm("Put our solution here, so that you can go on? It earns no points, and your attempt is kept.")) return;
      if (keep(attemptKey, draft.editor.code)) draft.replace(borrowed);
      else controls.say("This browser will not keep your attempt, so nothing was borrowed.");
    } else if (draft.editor.code === borrowed || confirm("Replace what is here now with your earlier attempt?")) {
      keep(attemptKey, null);
      draft.replace(attempt);
    }
  }

  function showTranslation({ translation }) {
    box.printed.prepend(html("strong", { lang: "de" }, translation), "\n");
  }

  async function check() {
    if (!controls.isFree()) return;
    if (draft.editor.code === borrowed) {
      controls.clear();
      return controls.say("This stage is borrowed. Later ones can build on it, but it earns no points.");
    }
    const checked = answers();
    let result;
    if (!(await controls.run({ job: "check", name, answers: checked, obstacles }, (news) => (result = news)))) return;
    const lines = result.report.split("\n").map((line) => {
      const [, word = "", rest] = line.match(/^( {2}(?:right|WRONG))?(.*)/s);
      return html("div", {}, html("span", { class: word.includes("right") ? "right" : "error" }, word), rest);
    });
    if (controls.printed.textContent) controls.printed.prepend("\nYour code printed this:\n");
    controls.printed.prepend(html("div", { class: "report" }, ...lines));
    controls.say(result.possible ? `${result.points} of ${result.possible} points.` : "This needs the command line.");
    keep(solvedKey, result.possible && result.points === result.possible ? checked[name] : null);
    refresh();
  }
}
