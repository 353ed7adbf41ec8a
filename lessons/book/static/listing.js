// A page of source. It takes the book's theme, and marks the lines that its address names: #L10-L24,L40-L45.

document.body.dataset.theme = localStorage.getItem("theme") ?? "auto";
addEventListener("storage", () => (document.body.dataset.theme = localStorage.getItem("theme")));

const all = [...document.querySelectorAll("pre > span[id]")];
const lines = [...location.hash.matchAll(/L(\d+)-L(\d+)/g)].flatMap(([, first, last]) => all.slice(first - 1, Number(last)));
for (const line of lines) line.classList.add("marked");
if (lines.length) scrollTo(0, lines[0].offsetTop - 60);

addEventListener("keydown", (event) => {
  if (event.key === "Escape") parent.postMessage("close the source", "*");
});
