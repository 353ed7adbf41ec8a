// Holds Python, away from the page, so that the page stays alive whatever the code does.

const RUNTIME = new URL("../runtime/", import.meta.url);

// Tells the page what share of the large files has come. Pyodide then finds its own in the cache.
async function downloadAll() {
  const sizes = await (await fetched("sizes.json")).json();
  const total = Object.values(sizes).reduce((a, b) => a + b);
  let received = 0;
  async function download(name) {
    const [reader, chunks] = [(await fetched(name)).body.getReader(), []];
    for (let chunk; (chunk = (await reader.read()).value); ) {
      chunks.push(chunk);
      postMessage({ downloaded: (received += chunk.length) / total });
    }
    return [name, await new Blob(chunks).arrayBuffer()];
  }
  return Object.fromEntries(await Promise.all(Object.keys(sizes).map(download)));
}

async function fetched(name) {
  const response = await fetch(new URL(name, RUNTIME));
  if (!response.ok) throw new Error(`${name}: ${response.status} ${response.statusText}`);
  return response;
}

async function load() {
  const [{ loadPyodide }, files] = await Promise.all([import(new URL("pyodide.mjs", RUNTIME)), downloadAll()]);
  postMessage({ doing: "Starting Python…" });
  const pyodide = await loadPyodide({ indexURL: RUNTIME.href });
  const extractDir = pyodide.runPython("import site; site.getsitepackages()[0]");
  for (const name of ["numpy.zip", "minitfm.zip"]) pyodide.unpackArchive(files[name], "zip", { extractDir });
  pyodide.setStdin({ stdin: () => null }); // input() meets the end of the file
  return pyodide.pyimport("lessons.book.in_page").answer;
}

let answer;

onmessage = async ({ data }) => {
  try {
    answer ??= await load();
    answer(JSON.stringify(data), (news) => postMessage(JSON.parse(news)));
    postMessage({ done: true });
  } catch (error) {
    postMessage({ broken: `Python ${answer ? "crashed" : "could not be loaded"}. ${error.message ?? error}` });
  }
};
