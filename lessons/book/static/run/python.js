// The page's one Python. It is fetched when it is first asked for something.

let worker, finish;

export const isBusy = () => Boolean(finish);

// Calls `hear` with each piece of news from in_page.py. The result is "done", "stopped" or "broken".
export function ask(request, hear) {
  if (!worker) {
    hear({ doing: "Downloading Python, NumPy and the model…", downloaded: 0 });
    worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
  }
  const fail = (error) => {
    hear({ error });
    stop("broken");
  };
  worker.onerror = () => fail("Python could not be loaded. Is the book still being served?");
  worker.onmessage = ({ data }) => (data.done ? finish("done") : data.broken ? fail(data.broken) : hear(data));
  worker.postMessage(request);
  return new Promise((resolve) => (finish = resolve)).finally(() => (finish = null));
}

// To interrupt Python takes shared memory, which takes headers that a static host does not send.
export function stop(outcome = "stopped") {
  if (!worker) return;
  worker.onmessage = worker.onerror = null;
  worker.terminate();
  worker = null;
  finish?.(outcome);
}
