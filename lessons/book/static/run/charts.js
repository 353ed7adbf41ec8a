// The playground's pictures. Their colours are in run.css, so they follow the theme.

import { svg } from "./elements.js";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [330, 150, 36, 318, 8, 130];
const label = (x, y, anchor, words) => svg("text", { x, y, "text-anchor": anchor }, words);

// Each run has `news`, a list of what train() yielded. The last run is the one in front.
export function curves(runs, key, top, written) {
  const steps = Math.max(1, ...runs.map((run) => (run.isOver ? run.news.at(-1).step : run.news[0].steps)));
  const x = (step) => LEFT + ((RIGHT - LEFT) * step) / steps;
  const y = (value) => BOTTOM - (BOTTOM - TOP) * Math.min(value / top, 1);
  const picture = svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `The ${key} at each step` });
  for (const value of [0, top / 2, top]) {
    picture.append(svg("path", { class: "grid", d: `M${LEFT} ${y(value)}H${RIGHT}` }), label(LEFT - 5, y(value) + 4, "end", written(value)));
  }
  picture.append(label(LEFT, HEIGHT - 4, "start", "0"), label(RIGHT, HEIGHT - 4, "end", runs.length ? `${steps} steps` : "steps"));
  for (const run of runs) {
    const points = run.news.filter((news) => Number.isFinite(news[key])).map((news) => `${x(news.step)},${y(news[key])}`);
    picture.append(svg("polyline", { class: `${run.colour} ${run === runs.at(-1) ? "" : "earlier"}`, points: points.join(" ") }));
  }
  return picture;
}

// A row for each query, and a column for each key.
export function grid(weights, tokens, name) {
  const [cell, size] = [12, 12 * (weights.length + 1)];
  const picture = svg("svg", { viewBox: `0 0 ${size} ${size}`, role: "img", "aria-label": name });
  weights.forEach((row, query) => {
    const place = cell * (query + 1);
    picture.append(label(place + 5.5, 9, "middle", tokens[query] ?? ""), label(5, place + 9, "middle", tokens[query] ?? ""));
    row.forEach((weight, key) => {
      const square = { x: cell * (key + 1), y: place, width: cell - 1, height: cell - 1, rx: 1.5 };
      picture.append(svg("rect", { ...square, opacity: 0.07 + 0.93 * weight }));
    });
  });
  return picture;
}
