// On a narrow screen, a formula or a table shrinks until it fits, and a tap enlarges a picture.
{
  const SMALLEST = { "article .katex-display .katex-html": 0.6, "article .table-wrapper": 0.75 };

  function fit() {
    for (const [selector, smallest] of Object.entries(SMALLEST)) {
      for (const box of document.querySelectorAll(selector)) {
        const isCut = () => box.scrollWidth > box.clientWidth + 2;
        box.style.fontSize = "";
        for (let size = 0.96; size > smallest && isCut(); size -= 0.04) box.style.fontSize = `${size}em`;
      }
    }
  }
  addEventListener("load", () => document.fonts.ready.then(fit));
  addEventListener("resize", fit);
  addEventListener("toggle", fit, true); // one inside a fold had no width

  for (const picture of document.querySelectorAll("article p > img:only-child")) {
    const [frame, button] = [picture.parentElement, document.createElement("button")];
    Object.assign(button, { type: "button", className: "enlarge", textContent: "Enlarge" });
    frame.classList.add("picture");
    frame.after(button);
    picture.onclick = button.onclick = () => (button.textContent = frame.classList.toggle("enlarged") ? "Show it whole" : "Enlarge");
  }
}
