// The steps of one attention. Each takes the reader's place `at`, and returns what to show:
// a title, some words, figures, and an example cell whose sum is open at first.

/** The chosen head's cells, from its queries to its averages. */
function headCells({ part, kind, tokens }) {
  const { inner } = part, h = chosen.head, shared = Math.floor(h / inner.group);
  const keys = kind === "cross" ? story.stacks.encoder.tokens : tokens;
  const inputs = (linear, names) => linear.x.map((x, t) => vector(x, `x of ${quoted(names[t])}`));
  const x = inputs(inner.query, tokens), context = kind === "cross" ? inputs(inner.key, keys) : x;
  const projected = (linear, head, names, rows, what) => names.map((name, t) =>
    linearCells(linear, head, t, `${what} of ${quoted(name)}`, rows[t]));
  const plainQ = projected(inner.query, h, tokens, x, "The query");
  const plainK = projected(inner.key, shared, keys, context, "The key");
  const v = projected(inner.value, shared, keys, context, "The value");

  const turned = (turn, head, rows, what) => !turn ? rows : rows.map((row, t) =>
    vector(turn.y[head][t], `The turned ${what} of ${quoted(tokens[t])}`, i => {
      const angle = turn.angles[t][i], partner = turn.partners[head][t][i];
      return [sum("total", [
        { label: "itself", ...math`${row[i]} × cos(${angle})`,
          amount: row[i].value * Math.cos(angle) },
        { label: "± its partner", ...math`${partner} × sin(${angle})`,
          amount: partner * Math.sin(angle) },
      ], turn.y[head][t][i])];
    }));
  const q = turned(inner.turnedQuery, h, plainQ, "query");
  const k = turned(inner.turnedKey, shared, plainK, "key");

  const pair = (t, s) => `${quoted(tokens[t])} gives ${quoted(keys[s])}`;
  const scores = inner.scores[h].map((row, t) => row.map((score, s) =>
    cell(score, `The score that ${pair(t, s)}`, () => {
      const terms = [
        ...q[t].map((each, i) => product(`q${subscript(i)} × k${subscript(i)}`, each, k[s][i])),
        others(inner.query.outputs - q[t].length, "product", inner.rest[h][t][s]),
      ].filter(Boolean);
      const dot = total(terms.map(term => term.amount));
      const scaled = { label: "scaled", ...math`${dot} ÷ ${1 / inner.scale}`,
        amount: dot * inner.scale };
      const bias = inner.bias && single("for distance", inner.bias[h][t][s]);
      return [sum("dot product", terms, dot), sum("score", [scaled, bias], score)];
    })));
  const masked = scores.map((row, t) => row.map((score, s) => kind === "masked" && s > t
    ? cell(-Infinity, score.name, "The key comes later than the query, so the mask hides it.")
    : score));
  return { keys, x, context, plainQ, plainK, q, k, v, scores, masked, pair };
}

const weightCells = (at, { keys, masked, pair }, t) => softmaxCells(
  masked[t], at.part.inner.weights[chosen.head][t], keys, s => `The weight that ${pair(t, s)}`);

function averageCells({ part: { inner }, t, token }, head, keys, weights, v) {
  weights ??= inner.weights[head][t];
  v ??= inner.value.y[Math.floor(head / inner.group)];
  const averages = inner.averages[head][t];
  return vector(averages, `Head ${head + 1}’s average for ${quoted(token)}`, i => [
    sum("total", largest(keys.map((key, s) => product(key, weights[s], v[s][i]))), averages[i]),
  ]);
}

const square = (title, at, keys, rows) => grid(title, "a row for each query, a column for each key",
  "attention", keys, tokenRows(at.tokens, rows, at.t));

function projectionStep(at) {
  const { inner } = at.part, { keys, x, context, plainQ, plainK, v } = headCells(at);
  const isCross = at.kind === "cross", picked = isCross ? -1 : at.t;
  const shared = Math.floor(chosen.head / inner.group);
  return {
    title: "Queries, keys and values",
    words: {
      self: `Attention lets each token gather from the others. Three learned matrices turn its
        vector x into a query (what am I looking for?), a key (what do I offer?) and a value (what
        do I hand over?). Each head has matrices of its own, so it can look for something else.`,
      masked: `Here each token gathers from the tokens before it. Three learned matrices turn its
        vector x into a query (what am I looking for?), a key (what do I offer?) and a value (what
        do I hand over?). Each head has matrices of its own, so it can look for something else.`,
      cross: `This is where the translation reads the source. The queries come from the decoder’s
        tokens, but the keys and values come from the memory, which is the encoder’s last output.`,
    }[at.kind],
    variant: inner.group > 1 && `In this model ${inner.group} heads share one set of keys and
      values. Head ${chosen.head + 1} uses set ${shared + 1}.`,
    figures: [
      matrix("Queries", "query", at.tokens, plainQ, inner.query.outputs, at.t),
      matrix("Keys", "key", keys, plainK, inner.key.outputs, picked),
      matrix("Values", "value", keys, v, inner.value.outputs, picked),
      matrix("Input x", "plain", at.tokens, x, story.width, at.t),
      isCross && matrix("Memory", "plain", keys, context, story.width),
    ],
    example: plainQ[at.t][0],
  };
}

function rotationStep(at) {
  const { plainQ, plainK, q, k } = headCells(at), width = at.part.inner.query.outputs;
  const shown = (title, kind, rows) => matrix(title, kind, at.tokens, rows, width, at.t);
  return {
    title: "Turn them by position",
    words: `This model marks word order by rotation. Each number in the first half of a query or a
      key has a partner in the second half, and the pair is turned like a clock’s hand, further
      for a later token. A score then depends on how far apart two tokens are.`,
    figures: [
      shown("Turned queries", "query", q), shown("Turned keys", "key", k),
      shown("Queries", "query", plainQ), shown("Keys", "key", plainK),
    ],
    example: q[at.t][0],
  };
}

const highest = cells => cells.reduce((a, b) => b.value > a.value ? b : a);

function scoreStep(at) {
  const { inner } = at.part, { keys, q, k, scores } = headCells(at), width = inner.query.outputs;
  const turned = inner.turnedQuery ? ", turned" : "";
  return {
    title: "Score every pair",
    words: `Each query is compared with each key by a dot product: multiply them number by number,
      and add. A high score means that the key has what the query is looking for. ` + (
      inner.scale === 1 ? "This model does not scale its scores."
        : `Dividing by ${inner.scale === width ** -0.5 ? `√${width}` : precise(1 / inner.scale)}
          keeps long vectors from giving huge scores.`),
    variant: inner.bias && `This model marks word order here. It adds a number to each score that
      depends on the head and on the distance between the two tokens.`,
    figures: [
      square("Scores", at, keys, scores),
      matrix(`Queries${turned}`, "query", at.tokens, q, width, at.t),
      matrix(`Keys${turned}`, "key", keys, k, width),
    ],
    example: highest(scores[at.t]),
  };
}

function maskStep(at) {
  const { keys, masked } = headCells(at);
  return {
    title: "Hide the future",
    words: `When the model writes, the later tokens do not exist yet, so it must never rely on them.
      The mask sets the score of every later token to −∞. The softmax, which comes next, turns that
      into a weight of exactly 0.`,
    figures: [square("Masked scores", at, keys, masked)],
    example: masked[at.t][at.t + 1] ?? masked[at.t][at.t],
  };
}

function softmaxStep(at) {
  const head = headCells(at), { keys, masked } = head, own = weightCells(at, head, at.t);
  const rows = own.map((weight, s) =>
    ({ label: keys[s], cells: [masked[at.t][s], weight], bar: weight.value }));
  const best = highest(own);
  return {
    title: "From scores to weights",
    words: `The softmax raises e to each score, and divides by the total, so a token’s weights are
      never negative and add up to 1. In this head, ${quoted(at.token)} gives the most,
      ${Math.round(100 * best.value)}%, to ${quoted(keys[own.indexOf(best)])}. ` + {
      self: "The encoder masks no token, since the whole sentence is there from the start.",
      masked: "A masked token gets none.",
      cross: "No token is masked here, since the whole source is known.",
    }[at.kind],
    figures: [
      grid(`Where ${quoted(at.token)} looks`, "", "attention wide", ["score", "weight"], rows),
      square("All the weights", at, keys, at.tokens.map((_, t) => weightCells(at, head, t))),
    ],
    example: best,
  };
}

function averageStep(at) {
  const head = headCells(at), { keys, v } = head, weights = weightCells(at, head, at.t);
  const averages = averageCells(at, chosen.head, keys, weights, v);
  const whole = cell(total(weights.map(valueOf)), "All the weights together", () =>
    [sum("total", largest(weights.map((weight, s) => single(keys[s], weight))), whole.value)]);
  const rows = keys.map((label, s) => ({ label, cells: [weights[s], ...v[s]] }));
  rows.push({ label: "weighted average", kind: "attention", cells: [whole, ...averages] });
  const table = grid(`The values, mixed for ${quoted(at.token)}`,
    firstOf(averages, at.part.inner.value.outputs), "value wide mixed",
    ["weight", ...numbered(averages)], rows);
  for (const { element, value } of weights) {
    element.classList.add("attention");
    element.style.setProperty("--shade", value);
  }
  return {
    title: "Take the weighted average",
    words: `Each token’s value is multiplied by its weight, and the results are added, column by
      column. So ${quoted(at.token)} receives a blend, made mostly of the tokens that it weighted
      most. This is how information moves from one token to another.`,
    figures: [table],
    example: averages[0],
  };
}

function joinStep(at) {
  const { inner } = at.part, { keys } = headCells(at), { output } = inner;
  const heads = range(inner.heads).map(h => averageCells(at, h, keys));
  const joined = heads.flat().slice(0, output.x[at.t].length);
  const y = linearCells(output, 0, at.t, `Attention’s output for ${quoted(at.token)}`, joined);
  return {
    title: "Join the heads",
    words: `Every head has made an average of its own. They are laid end to end, as one vector x of
      ${counted(output.inputs, "number")}. One more learned matrix mixes that into attention’s
      output.`,
    figures: [
      stages(`The averages for ${quoted(at.token)}`, inner.value.outputs,
        ...heads.map((cells, h) => [`head ${h + 1}`, "value", cells])),
      stages("After the matrix", story.width, ["output", "attention", y]),
    ],
    example: y[0],
  };
}

/** Each step's name, what it shows, and whether it has a head to pick. */
const attentionSteps = ({ kind, inner }) => [
  ["qkv", projectionStep, true],
  inner.turnedQuery && ["rotation", rotationStep, true],
  ["scores", scoreStep, true],
  kind === "masked" && ["mask", maskStep, true],
  ["softmax", softmaxStep, true],
  ["average", averageStep, true],
  ["join", joinStep],
].filter(Boolean);
