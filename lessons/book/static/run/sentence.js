// A box for a sentence of the reader's own, and a button that hands it to Python.

import { Controls } from "./controls.js";
import { button, html } from "./elements.js";

// `request` gives the job's other arguments. `show` gets its result, unless the sentence is refused.
export function sentenceBox(label, request, show, code) {
  const input = html("input", { type: "text", lang: "en", placeholder: "Type an English sentence", "aria-label": "An English sentence" });
  const controls = new Controls([button(label, submit, "primary")], code);
  controls.bar.prepend(input);
  controls.bar.classList.add("sentence");
  input.addEventListener("keydown", (event) => event.key === "Enter" && !event.isComposing && submit());

  async function submit() {
    if (!controls.isFree()) return;
    controls.clear();
    const text = input.value.toWellFormed();
    if (!/[^\s\p{C}]/u.test(text)) return controls.say("Type an English sentence first."); // which needs no Python
    let result;
    if (!(await controls.run({ ...request(), text }, (news) => (result = news)))) return;
    controls.say(result.refusal ?? "");
    if (!result.refusal) show(result);
  }
  return controls;
}
