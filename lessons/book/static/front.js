// The front page's frame. Its step is kept in the address, so that a reload comes back to it.
{
  const frame = document.querySelector("iframe.explain");
  if (frame) {
    if (/^#(en|de)coder-/.test(location.hash)) frame.contentWindow.location.replace(frame.src + location.hash);
    addEventListener("message", ({ source, data }) => {
      if (source === frame.contentWindow) history.replaceState(null, "", `#${data.step}`);
    });
    document.querySelector("button.sidebar-switch").onclick = () => document.body.classList.toggle("has-contents");
  }
}
