// The model's numbers, and the means to put things on the page.

const $ = id => document.getElementById(id);
const range = count => Array.from({ length: count }, (_, i) => i);
const total = numbers => numbers.reduce((a, b) => a + b, 0);

/** An array that page.py packed as bytes, as rows within rows. */
function unpacked({ shape, areShades, bytes }) {
  const text = atob(bytes), raw = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) raw[i] = text.charCodeAt(i);
  const flat = new (areShades ? Int8Array : Float32Array)(raw.buffer);
  let at = 0;
  const rows = axis => axis === shape.length - 1
    ? Array.from(flat.subarray(at, at += shape[axis]))
    : range(shape[axis]).map(() => rows(axis + 1));
  return rows(0);
}

const story = JSON.parse($("story").textContent, (_, part) => part?.shape ? unpacked(part) : part);
const translates = "encoder" in story.stacks;
const chosen = { step: 0, layer: 0, head: 0, round: 0, token: {} };  // by the reader

/** Strings among the children become text, so no token can ever be taken for markup. */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter(child => child || child === 0));
  return element;
}
const html = (tag, attributes, ...children) =>
  filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const quoted = token => `“\u2068${token}\u2069”`;  // isolated, in case it reads right to left
const shortened = (text, most) =>
  [...text].length > most ? [...text].slice(0, most - 1).join("") + "…" : text;
const counted = (count, thing) => `${count.toLocaleString("en")} ${thing}${count === 1 ? "" : "s"}`;

function fixed(value, decimals) {
  if (value === -Infinity) return "−∞";
  return value.toFixed(decimals).replace(/^-(?=[0.]*$)/, "").replace("-", "−");
}

/** For a cell, which has room for three digits. */
const brief = value => fixed(value, Math.abs(value) < 10 ? 2 : Math.abs(value) < 100 ? 1 : 0);

/** For a sum. A small number keeps three digits of its own, since it may meet a large one. */
function precise(value) {
  if (Number.isInteger(value)) return fixed(value, 0);
  if (Math.abs(value) < 1e-5) return value.toExponential(1).replaceAll("-", "−");
  return fixed(value, Math.max(3, 2 - Math.floor(Math.log10(Math.abs(value)))));
}
