// A cell is a number with its name and its origin. The origin is a sentence, or a function that
// returns the sums which made the number. A term's operands are numbers or other cells.

const MOST_TERMS = 6;
const EARLIER = "It comes from an earlier step.";
const LEARNED = "No sum made this number. It is a weight, which training set.";

const cell = (value, name, origin = EARLIER) => ({ value, name, origin });
const valueOf = operand => operand.value ?? operand;
const vector = (values, name, origin = EARLIER) => values.map((value, i) =>
  cell(value, `${name}, number ${i + 1}`, typeof origin === "string" ? origin : () => origin(i)));

/** math`${a} × ${b}` keeps the operands, so that their cells can be outlined. */
const math = (signs, ...operands) => ({ signs, operands });
const single = (label, a) => ({ label, ...math`${a}`, amount: valueOf(a) });
const product = (label, a, b) => ({ label, ...math`${a} × ${b}`, amount: valueOf(a) * valueOf(b) });
const sum = (name, terms, result) => ({ name, terms: terms.flat().filter(Boolean), result });
const formula = (name, written, result) => sum(name, [{ label: "", ...written }], result);

/** The terms that there is no room to list. */
const others = (count, what, amount) => count > 0 && single(counted(count, `more ${what}`), amount);

function largest(terms) {
  if (terms.length <= MOST_TERMS + 2) return terms;
  const ranked = [...terms].sort((a, b) => Math.abs(b.amount) - Math.abs(a.amount));
  const rest = ranked.slice(MOST_TERMS);
  return [
    ...terms.filter(term => !rest.includes(term)),
    others(rest.length, "token", total(rest.map(term => term.amount))),
  ];
}

/** The result of a linear layer for token `t`. `x` gives the cells of its input, if they show. */
function linearCells(part, head, t, name, x = part.x[t]) {
  return vector(part.y[head][t], name, j => [sum("total", [
    x.map((input, i) => product(`x${subscript(i)} × weight`, input, part.weight[head][i][j])),
    others(part.inputs - x.length, "product", part.rest[head][t][j]),
    part.bias && single("bias", part.bias[head][0][j]),
    part.adapter && single("LoRA’s adapter", part.adapter[head][t][j]),
  ], part.y[head][t][j])]);
}

const subscript = i => "₁₂₃₄₅₆₇₈₉"[i];

/** Cells for the softmax of `scores`. `unlisted` is the share of scores that have no cell. */
function softmaxCells(scores, shares, labels, name, unlisted = { count: 0, share: 0 }) {
  const top = Math.max(...scores.map(valueOf));
  const shift = top > 8 || top < -2 ? top : 0;  // it keeps the powers readable, and cancels out
  const powers = scores.map(score => Math.exp(valueOf(score) - shift));
  const all = total(powers) / (1 - unlisted.share);
  const power = (score, i) => ({
    label: labels[i],
    amount: powers[i],
    ...(shift ? math`exp(${score} − ${shift})` : math`exp(${score})`),
  });
  const terms = scores.map(power), open = terms.filter((_, i) => valueOf(scores[i]) > -Infinity);
  return shares.map((share, i) => cell(share, name(i), () => [
    sum(shift ? "total, with the top score taken off each" : "total", [
      largest(open), others(unlisted.count, "token", all * unlisted.share),
    ], all),
    formula("its own part", terms[i], powers[i]),
    formula("its share", math`${powers[i]} ÷ ${all}`, share),
  ]));
}

function spelled({ signs, operands }) {
  return signs.map((sign, i) => {
    if (i === operands.length) return sign;
    const number = precise(valueOf(operands[i])), followsSign = /[−+] $/.test(sign);
    return sign + (followsSign && number.startsWith("−") ? `(${number})` : number);
  }).join("");
}

/** One sum, set out like a bill. */
function bill({ name, terms, result }) {
  const areSmall = terms.every(term => Math.abs(term.amount) < 0.1);
  const digits = amount => areSmall ? precise(amount) : fixed(amount, 3);  // so that they line up
  const isBare = term => term.signs.join("") === "";
  const signed = text => text.startsWith("−") ? text : `+${text}`;
  const row = (term, i) => html("tr", { class: "term" },
    html("th", { colspan: isBare(term) ? 2 : 1 }, html("bdi", {}, term.label)),
    !isBare(term) && html("td", { class: "math" }, spelled(term)),
    html("td", { class: "amount" }, i ? signed(digits(term.amount)) : digits(term.amount)));
  const rows = terms.length > 1 ? terms.map(row) : html("tr", { class: "term alone" },
    html("td", { class: "math", colspan: 3 }, spelled(terms[0])));
  return html("table", { class: "sum" }, rows, html("tr", { class: "total" },
    html("th", { colspan: 2 }, name), html("td", { class: "amount" }, precise(result))));
}

function showSum(pointed) {
  for (const old of document.querySelectorAll(".used, .pointed")) {
    old.classList.remove("used", "pointed");
  }
  if (!pointed) return $("working").replaceChildren();
  const isSum = typeof pointed.origin !== "string", sums = isSum ? pointed.origin() : [];
  for (const term of sums.flatMap(each => each.terms)) {
    for (const operand of term.operands) operand.element?.classList.add("used");
  }
  pointed.element.classList.add("pointed");
  $("working").replaceChildren(html("h3", {}, pointed.name), isSum
    ? html("div", {}, sums.map(bill))
    : html("p", {}, html("strong", {}, precise(pointed.value)), ". ", pointed.origin));
}
