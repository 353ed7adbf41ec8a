// A lesson's blocks: Run, Edit and Reset.

import { Controls } from "./controls.js";
import { Editor } from "./editor.js";
import { button, given, html } from "./elements.js";
import { keep, kept } from "./storage.js";

export function start(places) {
  // Of a block that cannot run, the code is those statements that can, such as its imports.
  const blocks = places.map((place, index) => ({ name: `block ${index + 1}`, code: given(place).code }));
  const refreshers = [];
  const onChange = () => refreshers.forEach((refresh) => refresh());
  places.forEach((place, index) => place.matches(".stored") || refreshers.push(enliven(place, blocks.slice(0, index + 1), onChange)));
}

// Returns what to call when any block has changed.
function enliven(place, blocks, onChange) {
  const block = blocks.at(-1);
  const [original, key] = [block.code, `minitfm-block/${given(place).key}`];
  const listing = place.querySelector(".highlight-python");
  const editButton = button("Edit", () => edit(original.trimEnd()).area.focus());
  const resetButton = Object.assign(button("Reset", reset), { hidden: true });
  const controls = new Controls([button("Run", run, "primary"), editButton, resetButton], () => blocks.map(({ code }) => code.trimEnd()).join("\0"));
  const warning = given(place).isSlow ? "This needs a model to be trained, which can take minutes here." : "";
  const isEdited = () => block.code.trimEnd() !== original.trimEnd();
  let editor;
  controls.bar.append(html("span", { class: "warning" }, warning), html("span", { class: "name" }, block.name));
  listing.after(controls.bar, controls.printed);
  if (kept(key) !== null) {
    change(edit(kept(key)).code);
    place.closest("details")?.setAttribute("open", ""); // an edit must not act from out of sight
  }
  return () => controls.refresh();

  function run() {
    if (!controls.isFree()) return;
    resetButton.hidden = false;
    place.classList.add("ran");
    controls.run({ job: "run", blocks });
  }

  function change(code) {
    block.code = code;
    keep(key, isEdited() ? code : null);
    place.classList.toggle("edited", isEdited());
    onChange();
  }

  function edit(code) {
    editor = new Editor(code, `The code of ${block.name}`, { onRun: run, onChange: change });
    listing.after(editor.element);
    listing.hidden = editButton.hidden = true;
    resetButton.hidden = false;
    return editor;
  }

  function reset() {
    if (isEdited() && !confirm("Throw away your changes to this block?")) return;
    if (controls.isRunning) controls.stop.click();
    editor?.element.remove();
    listing.hidden = editButton.hidden = false;
    resetButton.hidden = true;
    place.classList.remove("ran");
    controls.clear();
    change(original);
    controls.first.focus();
  }
}
