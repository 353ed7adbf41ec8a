// Finds what can be run on this page. The rest is in run/, as modules, which a file:// page cannot load.
{
  const here = document.currentScript.src;
  for (const kind of ["cell", "exercise", "playground", "front", "answers"]) {
    const places = [...document.querySelectorAll(`article div.${kind}[data-given]`)];
    if (!places.length) continue;
    if (location.protocol !== "file:") {
      import(new URL(`run/${kind}.js`, here)).then((module) => module.start(places));
      continue;
    }
    const note = Object.assign(document.createElement("p"), { className: "note" });
    const command = Object.assign(document.createElement("code"), { textContent: "python -m lessons.book --open" });
    note.append("A page that is opened as a file cannot run code. To run it here, open the book with ", command, ".");
    places.find((place) => !place.matches(".stored"))?.append(note);
  }
}
