// A row of buttons with Stop and a line of status, and under it whatever Python printed.

import { button, html } from "./elements.js";
import { ask, isBusy, stop } from "./python.js";

export class Controls {
  // `code` gives all the code that a result depends on, so that one can be marked when it is stale.
  constructor(buttons, code = () => "") {
    Object.assign(this, { first: buttons[0], code, words: "", codeThatRan: null });
    this.stop = Object.assign(button("Stop", () => stop(), "stop"), { hidden: true });
    this.restart = Object.assign(button("Restart Python", () => this.restartPython(), "restart"), { hidden: true });
    this.status = html("span", { role: "status" });
    this.progress = Object.assign(html("progress", { "aria-label": "Loading" }), { hidden: true });
    this.bar = html("div", { class: "controls" }, ...buttons, this.stop, this.progress, this.status, this.restart);
    this.printed = html("pre", { class: "printed", tabindex: 0, role: "group", "aria-label": "Output" });
  }

  say(words) {
    this.words = words;
    this.refresh();
  }

  // Call this when the code may have changed.
  refresh() {
    const isStale = !this.isRunning && this.codeThatRan !== null && this.codeThatRan !== this.code();
    this.printed.classList.toggle("stale", isStale);
    this.status.textContent = isStale ? "The code has changed since this result." : this.words;
  }

  clear() {
    this.codeThatRan = null;
    this.printed.replaceChildren();
    this.say("");
  }

  restartPython() {
    if (!this.isFree()) return;
    stop();
    this.first.focus();
    this.restart.hidden = true;
    this.status.textContent = "The next run starts a new Python.";
  }

  get isRunning() {
    return !this.stop.hidden;
  }

  // Whether a job can start now. If not, the reader is told why.
  isFree() {
    if (isBusy() && !this.isRunning) this.status.textContent = "Something else on this page is running. Wait for it, or stop it.";
    return !isBusy();
  }

  // The result is true if the job ran to its end with no error.
  async run(request, hear = () => {}) {
    let failed = false;
    this.clear();
    this.codeThatRan = this.code();
    [this.stop.hidden, this.restart.hidden] = [false, true];
    const outcome = await ask(request, (news) => {
      if (news.doing) this.say(news.doing);
      if ("downloaded" in news) Object.assign(this.progress, { hidden: false, value: news.downloaded });
      else if (news.doing) this.progress.removeAttribute("value"); // it cannot be known how long the rest takes
      if (news.printed) this.printed.append(news.printed);
      if (news.error) this.printed.append(html("span", { class: "error" }, news.error));
      failed ||= Boolean(news.error);
      hear(news);
    });
    if (document.activeElement === this.stop) this.first.focus();
    this.stop.hidden = this.progress.hidden = true;
    this.restart.hidden = outcome !== "done";
    this.say(outcome === "stopped" ? "Stopped." : failed ? "It ended with an error." : "Done.");
    return outcome === "done" && !failed;
  }
}
