// Tables of cells, and pictures of whole matrices.

function figure(title, note, kind, content) {
  const caption = html("figcaption", {}, title, " ", html("small", {}, note));
  return html("figure", { class: kind }, caption, content);
}

/** On a narrow screen the sum rises over the page, and must not hide its own number. */
function point(pointed, mayScroll) {
  showSum(pointed);
  $("sum").className = "open";
  const own = pointed.element.getBoundingClientRect(), panel = $("sum").getBoundingClientRect();
  if (own.right <= panel.left || own.bottom <= panel.top) return;
  if (mayScroll) return scrollBy(0, own.bottom - panel.top + 12);
  // Scrolling would bring another number under the mouse, so the sum moves instead.
  $("sum").style.setProperty("--lift", `${document.querySelector("nav").offsetHeight - panel.top}px`);
  $("sum").classList.add("lifted");
}

function cellButton(each, darkest) {
  const isNothing = each.value === 0 || each.value === -Infinity;
  each.element = html("button", {
    class: `cell ${isNothing ? "nothing" : each.value < 0 ? "negative" : ""}`,
    style: `--shade:${isNothing ? 0 : Math.abs(each.value) / darkest}`,
    tabindex: -1,
    // A finger has to lift first, or the sum could rise beneath it and take the tap.
    onpointermove: event => event.pointerType === "mouse"
      && !each.element.classList.contains("pointed") && point(each, false),
    onfocus: () => each.element.matches(":focus-visible") && point(each, true),
    onclick: () => point(each, true),
  }, each.text ?? brief(each.value));
  return each.element;
}

/** A table is one stop for Tab. Inside it, the arrow keys move from cell to cell. */
function moveInTable(event) {
  const way = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };
  if (!(event.key in way) || event.altKey || event.metaKey) return;
  const [down, across] = way[event.key], from = event.target.parentElement;
  const row = event.currentTarget.rows[from.parentElement.rowIndex + down];
  const to = row?.cells[from.cellIndex + across]?.querySelector(".cell");
  event.preventDefault();
  event.stopPropagation();
  if (!to) return;
  for (const each of event.currentTarget.querySelectorAll(".cell")) each.tabIndex = -1;
  to.tabIndex = 0;
  to.focus();
}

/** Each row has a label and cells, and perhaps a `kind`, a `bar` from 0 to 1, or `isPicked`. */
function grid(title, note, kind, columns, rows) {
  const sizes = cells => cells.map(each => Math.abs(each.value)).filter(Number.isFinite);
  const darkestIn = cells => Math.max(...sizes(cells)) || 1;
  const ofAll = darkestIn(rows.flatMap(row => row.cells));
  const darkest = (row, j) => row.kind ? darkestIn(row.cells)
    : "bar" in row ? darkestIn(rows.map(each => each.cells[j]).filter(Boolean)) : ofAll;
  const heading = (label, scope) => html("th", { scope, title: label }, html("bdi", {}, label));
  const style = `--rows:${rows.length}`;
  const table = html("table", { class: "grid", style, onkeydown: moveInTable },
    html("thead", {}, html("tr", {}, html("td", {}), columns.map(name => heading(name, "col")))),
    html("tbody", {}, rows.map(row => html("tr",
      { class: row.kind ? `named ${row.kind}` : row.isPicked ? "picked" : "" },
      heading(row.label, "row"),
      row.cells.map((each, j) => html("td", {}, cellButton(each, darkest(row, j)))),
      "bar" in row && html("td", { class: "bar" },
        html("div", { style: `width:${100 * row.bar}%` }))))));
  (rows.find(row => row.isPicked) ?? rows[0]).cells[0].element.tabIndex = 0;
  return figure(title, note, kind, html("div", { class: "scroll" }, table));
}

const numbered = cells => cells.map((_, i) => i + 1);
const firstOf = (cells, width) => width > cells.length ? `first ${cells.length} of ${width}` : "";
const tokenRows = (tokens, rows, picked) =>
  rows.map((cells, t) => ({ label: tokens[t], cells, isPicked: t === picked }));

/** A vector for each token. */
const matrix = (title, kind, tokens, rows, width, picked) =>
  grid(title, firstOf(rows[0], width), kind, numbered(rows[0]), tokenRows(tokens, rows, picked));

/** What becomes of one token's vector. A stage is [label, kind, cells]. */
function stages(title, width, ...given) {
  const rows = given.filter(Boolean).map(([label, kind, cells]) => ({ label, kind, cells }));
  const { cells } = rows.at(-1), note = firstOf(cells, width);
  return grid(title, note && `the ${note} numbers`, "plain wide", numbered(cells), rows);
}

function picture(title, kind, shades) {
  const [height, width] = [shades.length, shades[0].length];
  const style = `height:${Math.min(10 * height, 200)}px`;
  const canvas = html("canvas", { width, height, style, role: "img", "aria-label": title });
  const pen = canvas.getContext("2d"), colours = getComputedStyle(document.documentElement);
  const [above, below] = [kind, "plain"].map(name =>
    colours.getPropertyValue(`--${name}`).match(/\w\w/g).map(hex => parseInt(hex, 16)));
  const image = pen.createImageData(width, height);
  shades.flat().forEach((shade, i) => {
    image.data.set(shade > 0 ? above : below, 4 * i);
    image.data[4 * i + 3] = shade > 0 ? 2 * shade : -1.3 * shade;  // its opacity
  });
  pen.putImageData(image, 0, 0);
  const note = `a row of ${counted(width, "number")} for each token; grey is below zero`;
  return figure(title, note, `${kind} wide`, canvas);
}
