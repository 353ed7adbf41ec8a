// All the reader's answers as one archive, out of the browser and into it. It is laid out like lessons/exercises.

import { Controls } from "./controls.js";
import { button, given, html, save } from "./elements.js";
import { keep, kept } from "./storage.js";

const MOST_BYTES = 20e6;
const keyOf = (file) => (file.includes("attempt1_") ? `minitfm-attempt/${file.replace("attempt1_", "")}` : `minitfm/${file}`);

export const start = (places) => places.forEach(enliven);

function enliven(place) {
  const chooser = Object.assign(html("input", { type: "file", accept: ".zip" }), { hidden: true, onchange: load });
  const controls = new Controls([button("Download all answers", download), button("Load an archive", () => chooser.click())]);
  const names = given(place).names.flatMap((name) => (name.includes("/") ? [name, name.replace("/", "/attempt1_")] : [name]));
  place.append(controls.bar, controls.printed, chooser);

  async function download() {
    const answers = Object.fromEntries(names.map((name) => [name, kept(keyOf(name))]).filter(([, code]) => code !== null));
    let result;
    if (!controls.isFree() || !(await controls.run({ job: "pack", answers }, (news) => (result = news)))) return;
    save("answers.zip", Uint8Array.from(atob(result.archive), (byte) => byte.charCodeAt(0)));
    controls.say(`answers.zip has your ${counted(Object.keys(answers))}, and a blank for each of the others.`);
  }

  async function load() {
    const [file] = chooser.files;
    chooser.value = ""; // so that the same file can be chosen again
    if (!file || !controls.isFree()) return;
    if (file.size > MOST_BYTES) return controls.say("That is too large for an archive of answers.");
    const archive = btoa(Array.from(new Uint8Array(await file.arrayBuffer()), (byte) => String.fromCharCode(byte)).join(""));
    let result;
    if (!(await controls.run({ job: "unpack", archive }, (news) => (result = news)))) return;
    if (result.refusal) return controls.say(result.refusal);
    const found = Object.keys(result.answers);
    const differing = found.filter((name) => ![null, result.answers[name]].includes(kept(keyOf(name))));
    if (differing.length && !confirm(`This replaces what you wrote here in ${differing.join(", ")}. Go on?`)) return controls.say("Nothing was loaded.");
    const isKept = found.every((name) => keep(keyOf(name), result.answers[name]));
    controls.say(isKept ? `Loaded ${counted(found)}.` : "This browser will not keep them.");
  }
}

const counted = ({ length }) => `${length} answer${length === 1 ? "" : "s"}`;
