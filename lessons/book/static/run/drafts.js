// A file's editor, whose text is kept as the reader types.

import { Editor } from "./editor.js";
import { button, html, save } from "./elements.js";
import { draftOf, keep } from "./storage.js";

export class Draft {
  constructor(name, blank, { onRun, onChange = () => {} }) {
    Object.assign(this, { name, blank, onChange, file: name.split("/").pop() });
    this.state = html("span");
    this.editor = new Editor(draftOf(name) ?? blank, this.file, { onRun, onChange: () => this.keep() });
    const tools = [button("Download", () => save(this.file, this.editor.code)), button("Reset", () => this.reset())];
    this.header = html("header", {}, html("strong", {}, this.file), this.state, ...tools);
    // Otherwise a tab that was left open would write its old text over another tab's new one.
    const refresh = (key) => {
      if (key !== `minitfm/${name}`) return;
      if (this.editor.code !== (draftOf(name) ?? blank)) this.editor.code = draftOf(name) ?? blank;
      onChange();
    };
    addEventListener("storage", (event) => refresh(event.key));
    addEventListener("kept", (event) => refresh(event.detail));
    addEventListener("pageshow", (event) => event.persisted && draftOf(name) !== null && refresh(`minitfm/${name}`));
  }

  keep() {
    const isBlank = this.editor.code === this.blank;
    const isKept = keep(`minitfm/${this.name}`, isBlank ? null : this.editor.code);
    const warning = html("span", { class: "error" }, "This browser will not keep it. Download it.");
    this.state.replaceChildren(!isKept ? warning : isBlank ? "" : "Kept in this browser");
    this.onChange();
  }

  replace(code) {
    this.editor.code = code;
    this.keep();
  }

  reset() {
    if (this.editor.code !== this.blank && confirm(`Throw away what you wrote in ${this.file}?`)) this.replace(this.blank);
  }
}
