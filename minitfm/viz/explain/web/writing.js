// The last steps: from a vector to the next token, and from tokens to a text.

function candidateCells(t) {
  const { output } = story, tokens = output.tokens[t];
  const x = vector(output.x[t], `The last vector of ${quoted(story.stacks.decoder.tokens[t])}`);
  const rows = tokens.map((token, c) =>
    vector(output.rows[t][c], `The row of ${quoted(token)}`, LEARNED));
  const logits = output.logits[t].map((logit, c) =>
    cell(logit, `The logit of ${quoted(tokens[c])}`, () => {
      const terms = [
        ...x.map((each, i) => product(`x${subscript(i)} × row`, each, rows[c][i])),
        others(story.width - x.length, "product", output.rest[t][c]),
      ].filter(Boolean);
      if (output.scale === 1 && !output.bias) return [sum("dot product", terms, logit)];
      const dot = total(terms.map(term => term.amount));
      return [sum("dot product", terms, dot), sum("logit", [
        output.scale === 1 ? single("dot product", dot) : product("scaled", dot, output.scale),
        output.bias && single("bias", output.bias[t][c]),
      ], logit)];
    }));
  const unlisted = { count: output.vocabulary - tokens.length, share: output.others[t] };
  const shares = softmaxCells(logits, output.probabilities[t], tokens,
    c => `The probability of ${quoted(tokens[c])}`, unlisted);
  for (const share of shares) share.text = fixed(share.value, 3);
  return { tokens, x, rows, logits, shares, following: output.following[t] };
}

function logitStep({ t, token }) {
  const { tokens, x, rows, logits, following } = candidateCells(t);
  return {
    title: "Score every possible next token",
    words: `After the last layer, the vector of ${quoted(token)} describes what should come next.
      Its dot product with a learned row for each of the ${counted(story.output.vocabulary, "token")}
      gives that token a score, called a logit. Here are some of the best.`,
    figures: [
      stages(quoted(token), story.width, ["x", "plain", x]),
      grid("Candidates", "each with the start of its row", "weights wide mixed",
        [...numbered(x), "logit"],
        tokenRows(tokens, rows.map((row, c) => [...row, logits[c]]), following)),
    ],
    example: logits[following],
  };
}

function probabilityTable(t) {
  const { tokens, logits, shares, following } = candidateCells(t);
  const rows = tokens.map((label, c) =>
    ({ label, cells: [logits[c], shares[c]], bar: shares[c].value, isPicked: c === following }));
  const title = `After ${quoted(story.stacks.decoder.tokens[t])}`;
  const note = `all other tokens share ${fixed(story.output.others[t], 3)}`;
  const table = grid(title, note, "chosen wide", ["logit", "probability"], rows);
  return { table, next: tokens[following], share: shares[following] };
}

function probabilityStep({ t }) {
  const { table, next, share } = probabilityTable(t);
  const isGiven = !translates && t < story.search.prompt - 1;
  return {
    title: "The next token’s probabilities",
    words: `The same softmax as in attention turns the logits into probabilities that add up to 1.
      This is all that the model ever says: how likely each token is to come next.
      ${isGiven ? "Your text" : "What it wrote"} goes on with ${quoted(next)}, to which it gives
      ${fixed(100 * share.value, 1)}%.`,
    figures: [table],
    example: share,
  };
}

function continuationStep() {
  const t = story.search.prompt - 1 + chosen.round, { table, next, share } = probabilityTable(t);
  const chips = story.stacks.decoder.tokens.slice(0, t + 1).map(token =>
    html("div", {}, html("bdi", {}, token)));
  return {
    title: "Write, and go round again",
    words: `The likeliest token is added to the text, and the longer text goes through the model
      again. That loop is all there is to writing. A chat program usually draws each token at random
      by these probabilities, which is why its answers vary.`,
    figures: [
      figure("The text so far", "", "plain wide", html("div", { class: "tokens" }, chips,
        html("div", { class: "chosen new" }, html("bdi", {}, next)))),
      table,
    ],
    example: share,
  };
}

/** The places, in each round so far, of a hypothesis and its ancestors. */
function ancestry(round, place) {
  const { parent } = story.search.rounds[round][place];
  return [...(round ? ancestry(round - 1, parent) : []), place];
}

function beamTree(now, leader) {
  const { rounds } = story.search, [across, down, wide] = [88, 32, 70];
  const line = ancestry(...leader);
  const alive = rounds[now].map((_, place) => ancestry(now, place));
  const node = (round, place, label, kind, ...edges) => {
    const [x, y] = [2 + across * (round + 1), 4 + down * place];
    return svg("g", { class: `box ${kind}` }, edges,
      svg("rect", { x, y, width: wide, height: 24, rx: 6 }),
      svg("text", { x: x + wide / 2, y: y + 12 }, shortened(label, 10)));
  };
  const nodes = rounds.slice(0, now + 1).map((kept, round) => kept.map((each, place) => {
    const from = 2 + across * round + wide, to = from + across - wide, middle = (from + to) / 2;
    const [y0, y1] = [each.parent, place].map(row => 16 + down * row);
    const d = `M${from} ${y0}C${middle} ${y0} ${middle} ${y1} ${to} ${y1}`;
    const kind = line[round] === place ? "chosen"
      : alive.some(path => path[round] === place) ? "plain" : "plain out";
    return node(round, place, each.token, kind, svg("path", { class: "line", d }));
  }));
  const height = down * Math.max(...rounds.map(kept => kept.length));
  const size = { width: across * (now + 1) + wide + 4, height, class: "tree" };
  const tree = svg("svg", { ...size, role: "img", "aria-label": "The beam as a tree" },
    node(-1, 0, story.stacks.decoder.tokens[0], "chosen"), nodes);
  return figure("The beam", "dashed branches have ended or been dropped", "chosen wide",
    html("div", { class: "scroll newest" }, tree));
}

function hypothesis(round, place) {
  const { rounds, alpha } = story.search, each = rounds[round][place];
  const tokens = ancestry(round, place).map((row, r) => rounds[r][row].token);
  const text = tokens.join("").replaceAll("▁", " ").trim();
  const before = cell(round ? rounds[round - 1][each.parent].total : 0, "ln p of the tokens before",
    round ? "It is the total from the round before." : "Nothing has been written, and ln 1 is 0.");
  const own = cell(each.logP, `ln p of ${quoted(each.token)}`, () =>
    [formula("log of its probability", math`ln(${Math.exp(each.logP)})`, each.logP)]);
  const all = cell(each.total, `ln p of ${quoted(text)}`, () =>
    [sum("total", [single("before", before), single(each.token, own)], each.total)]);
  const score = each.penalty && cell(each.total / each.penalty, `The score of ${quoted(text)}`, () => [
    formula("length penalty", math`((5 + ${round + 1}) ÷ 6) ^ ${alpha}`, each.penalty),
    formula("score", math`${all} ÷ ${each.penalty}`, score.value),
  ]);
  return { label: text, before, own, all, score, round, place };
}

function beamStep() {
  const { rounds, beam, winner } = story.search, now = chosen.round;
  const isLast = now === rounds.length - 1;
  const kept = rounds[now].map((_, place) => hypothesis(now, place));
  const ended = range(now + 1)
    .flatMap(round => rounds[round].flatMap((each, place) =>
      each.penalty ? [hypothesis(round, place)] : []))
    .sort((a, b) => b.score.value - a.score.value);
  const won = isLast && ended.find(each => each.round === winner[0] && each.place === winner[1]);
  const round = grid(`Round ${now + 1}`, "", "plain wide sentences",
    ["ln p before", "+ new token", "= total"],
    kept.map(({ label, before, own, all }) => ({ label, cells: [before, own, all] })));
  const finished = ended.length > 0 && grid("Finished",
    "a length penalty keeps short ones from always winning", "plain wide sentences",
    ["total", "score"], ended.map(each =>
      ({ label: each.label, cells: [each.all, each.score], isPicked: each === won })));
  return {
    title: "Search for the best sentence",
    words: beam === 1
      ? `This model’s search takes the likeliest token in each round, and feeds it back to the
        decoder. A sentence’s probability is the product of its tokens’, so their logarithms, ln p,
        add up.`
      : `The likeliest next token may not begin the best sentence. So beam search keeps ${beam}
        beginnings, tries every next token on each, and keeps the best ${beam} again. It adds up
        ln\u00a0p, the logarithm of each token’s probability, so nearer to 0 is better.`,
    variant: isLast
      ? `The search stops here. Of the finished sentences, ${quoted(story.written)} scores best.`
      : "Press Next to grow the beam by one token.",
    figures: [
      beamTree(now, isLast ? winner : [now, 0]),
      ...(isLast ? [finished, round] : [round, finished]),
    ],
    example: won ? won.score : kept[0].all,
  };
}
