// The front page: the walk through the model, made anew for a sentence that the visitor types.

import { sentenceBox } from "./sentence.js";

export function start([place]) {
  const [frame, link] = [document.querySelector("iframe.explain"), document.querySelector("a.whole")];
  const controls = sentenceBox("Follow it", () => ({ job: "explain" }), ({ page }) => {
    link.href = URL.createObjectURL(new Blob([page], { type: "text/html" }));
    frame.contentWindow.location.replace(link.href);
    frame.scrollIntoView({ block: "nearest" }); // on a phone it lies below the box
  });
  place.append(controls.bar, controls.printed);
}
