// Opens a reference to the source beside the text. With no script, it is a link like any other.

let pane, opener, openedAt;

function makePane() {
  pane = document.createElement("aside");
  pane.className = "beside";
  pane.setAttribute("aria-label", "The source");
  pane.innerHTML = '<header><a target="_blank"></a><button type="button">Close</button></header>';
  pane.querySelector("button").addEventListener("click", closePane);
  document.body.append(pane);
}

// The text is laid out anew when the pane comes or goes. The element stays in the reader's sight.
function keepingInPlace(element, change) {
  const before = element.getBoundingClientRect().top;
  change();
  const room = pane.offsetTop || innerHeight; // on a narrow screen, the pane lies below the text
  const wanted = Math.min(before, 0.7 * room);
  scrollBy({ top: element.getBoundingClientRect().top - wanted, behavior: "instant" });
}

function openPane(link) {
  if (!pane) makePane();
  const name = link.pathname.split("/source/").pop().replace(/\.html$/, "");
  Object.assign(pane.querySelector("a"), { href: link.href, textContent: name });
  // A new frame each time, since changing a frame's address would add to the browser's history.
  const frame = Object.assign(document.createElement("iframe"), { src: link.href, title: name });
  pane.querySelector("iframe")?.remove();
  pane.append(frame);
  opener = link;
  if (!isOpen()) {
    openedAt = location.href;
    history.scrollRestoration = "manual"; // or going back would also scroll back
    history.pushState({ hasBeside: true }, ""); // so that Back closes the pane
  }
  keepingInPlace(link, () => document.body.classList.add("has-beside"));
  pane.querySelector("button").focus();
}

const isOpen = () => document.body.classList.contains("has-beside");

function closePane() {
  if (!isOpen()) return;
  if (history.state?.hasBeside) history.back();
  else hidePane();
}

// The reader may have gone on from the link. Then it is the first paragraph in sight that stays.
function hidePane() {
  if (!isOpen()) return;
  const isInSight = (element) => {
    const { top, bottom, height } = element.getBoundingClientRect();
    return height && bottom > 0 && top < (pane.offsetTop || innerHeight);
  };
  const anchor = [opener, ...document.querySelectorAll("article :is(p, pre, h2, h3)")].find(isInSight);
  keepingInPlace(anchor ?? opener, () => document.body.classList.remove("has-beside"));
  opener.focus({ preventScroll: true });
  setTimeout(() => (history.scrollRestoration = "auto"));
}

addEventListener("popstate", (event) => location.href === openedAt && !event.state?.hasBeside && hidePane());
document.addEventListener("click", (event) => {
  const link = event.target.closest("a.source");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  openPane(link);
});
document.addEventListener("keydown", (event) => event.key === "Escape" && closePane());
addEventListener("message", (event) => event.data === "close the source" && closePane());
