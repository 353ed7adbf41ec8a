// Ticks the solved lessons and stages in the contents. run/storage.js describes the keys.
{
  function tick() {
    const solved = Object.keys(localStorage)
      .filter((key) => key.startsWith("minitfm-solved/") && localStorage[key] === localStorage[key.replace("-solved", "")])
      .map((key) => key.replace(/^minitfm-solved\/(?:(workshop\/)stage)?(\d\d)_.*/, "/lessons/$1$2-"));
    for (const link of document.querySelectorAll(".sidebar-tree a, article td:nth-child(2) > p > a:first-child")) {
      const isContents = link.closest(".sidebar-tree") || location.pathname.endsWith("/README.html");
      link.classList.toggle("solved", Boolean(isContents) && solved.some((page) => link.pathname.includes(page)));
    }
  }
  try {
    tick();
    for (const event of ["kept", "storage", "pageshow"]) addEventListener(event, tick);
  } catch {
    // storage is turned off, so nothing was noted
  }
}
