// An exercise, or a stage of the workshop: its editor, and the checker's report.

import { Controls } from "./controls.js";
import { Draft, draftOf } from "./drafts.js";
import { button, given, html } from "./elements.js";
import { sentenceBox } from "./sentence.js";

export const start = (places) => places.forEach(enliven);

function enliven(place) {
  const { name, blanks, obstacles, translates } = given(place);
  const draft = new Draft(name, blanks[name], { onRun: check });
  const controls = new Controls(button("Check", check, "primary"));
  place.append(draft.header, draft.editor.element, controls.bar, controls.printed);
  if (translates) offerToTranslate();

  function answers() {
    const earlier = Object.entries(blanks).map(([file, blank]) => [file, draftOf(file) ?? blank]);
    return { ...Object.fromEntries(earlier), [name]: draft.editor.code };
  }

  function offerToTranslate() {
    const request = () => ({ job: "translate", name, answers: answers() });
    const box = sentenceBox("Translate", request, ({ translation }) => box.printed.append(html("strong", { lang: "de" }, translation)));
    place.append(box.bar, box.printed);
  }

  async function check() {
    if (!controls.isFree()) return;
    let result;
    if (!(await controls.run({ job: "check", name, answers: answers(), obstacles }, (news) => (result = news)))) return;
    const lines = result.report.split("\n").map((line) => {
      const [, word = "", rest] = line.match(/^( {2}(?:right|WRONG))?(.*)/s);
      return html("div", {}, html("span", { class: word.includes("right") ? "right" : "error" }, word), rest);
    });
    controls.printed.append(html("div", { class: "report" }, ...lines));
    controls.say(result.possible ? `${result.points} of ${result.possible} points.` : "This needs the command line.");
  }
}
