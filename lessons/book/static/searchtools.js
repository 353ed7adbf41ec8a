// The search page. It takes the place of Sphinx's script of this name, and finds sections, not pages.
// ../search.py writes the searchindex.js that calls it.

function search(sections) {
  const query = new URLSearchParams(location.search).get("q") ?? "";
  const make = (tag, properties, ...children) => {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  };
  const escaped = (character) => `\\u{${character.codePointAt(0).toString(16)}}`;
  // A long word may be written apart: LayerNorm also finds "layer norm" and layer_norm.
  const patternOf = (word) => new RegExp([...word].map(escaped).join(word.length > 6 ? "[ _-]?" : ""), "giu");
  const patterns = query.slice(0, 100).split(/[\s_-]+/).filter(Boolean).map(patternOf);
  const count = (pattern, text) => text.match(pattern)?.length ?? 0;
  const scoreOf = ({ page, title, text, code }) =>
    patterns.reduce((score, p) => score * (10 * count(p, title) + 3 * count(p, page) + Math.sqrt(count(p, text) + count(p, code) / 2)), 1);
  const found = patterns.length ? sections.map((section) => [scoreOf(section), section]).filter(([score]) => score) : [];

  function entry([, { address, page, title, text, code }]) {
    const source = count(patterns[0], text) || !count(patterns[0], code) ? text : code;
    const at = Math.max(source.search(patterns[0]) - 80, 0);
    const excerpt = `${at ? "…" : ""}${source.slice(at, at + 240)}${at + 240 < source.length ? "…" : ""}`;
    return make("li", {}, make("a", { href: address }, title === page ? page : `${page} › ${title}`), make("p", {}, excerpt));
  }

  for (const box of document.querySelectorAll("input[name=q]")) box.value = query;
  const words = patterns.length ? `${found.length} ${found.length === 1 ? "section has" : "sections have"} “${query}”.` : "Type a word in the search box.";
  const list = make("ul", { className: "search" }, ...found.sort((a, b) => b[0] - a[0]).slice(0, 100).map(entry));
  document.getElementById("search-results").append(make("h1", {}, "Search"), make("p", {}, words), list);
}
