// The steps that treat each token on its own: embeddings, norms and the feed-forward layer.

function tokensStep({ name, stack }) {
  const chips = stack.tokens.map((token, t) =>
    html("div", {}, html("bdi", {}, token), html("small", {}, stack.ids[t])));
  const cutting = `A model cannot read letters, so the text is cut into tokens, from a fixed list of
    ${story.output.vocabulary.toLocaleString("en")}. Each token’s id is its place in that list,
    and ▁ stands for a space. `;
  const { winner, prompt } = story.search;
  const isWritten = translates && name === "decoder";
  return {
    title: isWritten ? "The translation so far" : "Cut the text into tokens",
    words: isWritten
      ? `The decoder writes one token at a time, and reads what it has written to choose the next.
        It begins with a token that only means “start”. Pick any token in the steps that follow to
        see the moment at which it was the newest.`
      : cutting + (translates ? "A last token marks the end of the sentence."
        : `Your text is the first ${counted(prompt, "token")}, and the model wrote any others.`),
    variant: isWritten
      ? winner[0] >= stack.tokens.length
        && `The translation is long, so these steps follow its first ${stack.tokens.length} tokens.`
      : stack.tokens.some(token => token.startsWith("<0x"))
        && "A character that is not in the list is spelled in its bytes, such as <0xF0>.",
    figures: [figure("Tokens", "each with its id", "weights wide",
      html("div", { class: "tokens" }, chips))],
  };
}

function embeddingCells({ stack: { embedding }, t, token }) {
  const name = `The embedding of ${quoted(token)}`, row = vector(embedding.rows[t], name, LEARNED);
  const scaled = embedding.scale === 1 ? row : vector(embedding.scaled[t], name, i =>
    [formula("scaled", math`${row[i]} × ${embedding.scale}`, embedding.scaled[t][i])]);
  return { row, scaled };
}

function embeddingStep(at) {
  const { embedding, ids, layers } = at.stack, { row, scaled } = embeddingCells(at);
  const { turnedQuery, bias } = layers[0][0].inner;
  return {
    title: "Look up a vector for each token",
    words: `The id picks one row of a learned table: ${counted(story.width, "number")} that stand
      for the token’s meaning. Training gives similar rows to tokens that are used alike. ` + (
      scaled === row ? "" : `The row is multiplied by √${story.width} to bring it up to size.`),
    variant: !embedding.positions && (turnedQuery || bias
      ? "This model adds no positions here. It marks word order inside attention."
      : "This model adds no positions, so only a mask can tell it anything of word order."),
    figures: [
      stages(quoted(at.token), story.width, [`row ${ids[at.t]}`, "weights", row],
        scaled !== row && [`× √${story.width}`, "weights", scaled]),
      picture("All the embeddings", "weights", embedding.picture),
    ],
    example: scaled[0],
  };
}

function positionStep(at) {
  const { positions, y } = at.stack.embedding, { t } = at, { scaled } = embeddingCells(at);
  const added = vector(positions.added[t], `Position ${t}`, positions.areWaves
    ? "It is the height of a sine or cosine wave at this position. Nothing about it is learned."
    : "It is looked up by the token’s position, and is the same for any token that stands there.");
  const x = vector(y[t], `The vector of ${quoted(at.token)}`, i =>
    [sum("total", [single("embedding", scaled[i]), single("position", added[i])], y[t][i])]);
  return {
    title: "Add the position",
    words: `So far a word has the same vector wherever it stands, yet “dog bites man” is not “man
      bites dog”. So each position, counted from 0, has a vector too, which is added. ` + (
      positions.areWaves ? "It is made of waves, some fast and some slow, like a clock’s hands."
        : "This model has a table of them, with a row for each position."),
    figures: [
      stages(quoted(at.token), story.width, ["embedding", "weights", scaled],
        [`+ position ${t}`, "key", added], ["= x", "attention", x]),
      picture("All the positions", "key", positions.picture),
    ],
    example: x[0],
  };
}

/** The figures of a norm, whose input is the last of the stages `before`. */
function normed(norm, { t, token }, ...before) {
  const x = before.at(-1)[2], width = story.width, more = width - x.length;
  const mean = cell(norm.mean[t], `The mean of all ${width} numbers`, () => {
    const all = total(x.map(valueOf)) + norm.rest[t];
    const terms = x.map((each, i) => single(`number ${i + 1}`, each));
    return [sum("total", [terms, others(more, "number", norm.rest[t])], all),
      formula("mean", math`${all} ÷ ${width}`, mean.value)];
  });
  const spread = cell(norm.spread[t], `The spread of all ${width} numbers`, () => {
    const terms = x.map((each, i) => ({
      label: `number ${i + 1}`,
      amount: (each.value - mean.value) ** 2,
      ...(norm.centres ? math`(${each} − ${mean})²` : math`(${each})²`),
    }));
    const all = total(terms.map(term => term.amount)) + norm.restOfSquares[t];
    return [sum("total", [terms, others(more, "square", norm.restOfSquares[t])], all),
      formula("spread", math`√(${all} ÷ ${width} + ${norm.epsilon})`, spread.value)];
  });
  const gain = vector(norm.gain, "The gain", LEARNED), bias = vector(norm.bias, "The bias", LEARNED);
  const y = vector(norm.y[t], `The normalised vector of ${quoted(token)}`, i => {
    const standard = (x[i].value - mean.value) / spread.value;
    const written = norm.centres ? math`(${x[i]} − ${mean}) ÷ ${spread}` : math`${x[i]} ÷ ${spread}`;
    return [formula("at a standard size", written, standard), sum("total", [
      product("× gain", standard, gain[i]), norm.centres && single("bias", bias[i]),
    ], norm.y[t][i])];
  });
  const measures = [norm.centres && ["mean", mean], ["spread", spread]].filter(Boolean);
  return {
    figures: [
      stages(quoted(token), width, ...before, ["gain", "weights", gain],
        norm.centres && ["bias", "weights", bias], ["normalised", "norm", y]),
      grid("What the norm measured", `over all ${width} numbers`, "norm wide", [],
        measures.map(([label, each]) => ({ label, kind: "norm", cells: [each] }))),
    ],
    example: y[0],
  };
}

const normWords = norm => norm.centres
  ? `The norm subtracts the vector’s mean and divides by its spread, so that numbers stay a
    workable size, and then applies a learned gain and bias.`
  : `This norm, RMSNorm, divides the vector by its spread around 0, so that numbers stay a
    workable size, and then applies a learned gain.`;

function normStep(at) {
  const norm = at.part?.norm ?? at.stack.norm;
  const x = vector(norm.x[at.t], `x of ${quoted(at.token)}`);
  return {
    title: at.part ? "Normalise a copy" : "Normalise once more",
    words: (at.part ? "This model normalises what each sublayer reads, and keeps x itself as it is. "
      : "The layers have only ever added to x, so it is normalised once after the last. ")
      + normWords(norm),
    ...normed(norm, at, ["x", "plain", x]),
  };
}

function addStep(at) {
  const { part, t, token, stack } = at, isFeed = at.kind === "feed";
  const what = isFeed ? "feed-forward" : "attention", name = `The ${what} output`;
  const x = vector(part.x[t], `x of ${quoted(token)}`), last = part.inner.output ?? part.inner.contract;
  const change = last ? linearCells(last, 0, t, name) : vector(part.change[t], name);
  const added = vector(part.sum[t], `The sum for ${quoted(token)}`, i =>
    [sum("total", [single("x", x[i]), single(what, change[i])], part.sum[t][i])]);
  const rows = [["x", "plain", x], [`+ ${what}`, isFeed ? "feed" : "attention", change],
    ["= sum", "norm", added]];
  const words = `The ${what} output does not replace the token’s vector x: it is added to it, as a
    correction. `;
  const depth = stack.layers.length, layer = at.layer + 1;
  const variant = isFeed && (layer < depth
    ? `That ends layer ${layer} of ${depth}. The result is the x of layer ${layer + 1}, which takes
      the same steps with weights of its own. Choose it below, or go on past the last layer.`
    : `That ends the last layer.${at.name === "encoder" ? " The decoder will read the result." : ""}`);
  if (!part.isPre) {
    const title = "Add, and normalise";
    return { title, words: words + normWords(part.norm), variant, ...normed(part.norm, at, ...rows) };
  }
  return {
    title: "Add it back",
    words: words + "So what earlier layers found is kept, and each layer need only improve it.",
    variant,
    figures: [stages(quoted(token), story.width, ...rows)],
    example: added[0],
  };
}

const ACTIVATIONS = {
  relu: ["ReLU", "turns every negative number into 0", x => math`max(0, ${x})`],
  gelu: ["GELU", "pushes negative numbers smoothly towards 0", x => math`GELU(${x})`],
  gelu_tanh: ["GELU", "pushes negative numbers smoothly towards 0", x => math`GELU(${x})`],
  silu: ["SiLU", "pushes negative numbers smoothly towards 0", x => math`SiLU(${x})`],
  own: ["f", "is a function of this model’s own", x => math`f(${x})`],
};

function hiddenCells({ part: { inner }, t, token }) {
  const [name, , written] = ACTIVATIONS[inner.activation], whose = `of ${quoted(token)}`;
  const x = vector(inner.expand.x[t], `x ${whose}`), gated = inner.contract.x[t];
  const wide = linearCells(inner.expand, 0, t, `The wide vector ${whose}`, x);
  const gate = inner.gate && linearCells(inner.gate, 0, t, `The gate ${whose}`, x);
  const bent = vector(inner.bent[t], `After ${name}`, i =>
    [formula("result", written((gate ?? wide)[i]), inner.bent[t][i])]);
  const hidden = !gate ? bent : vector(gated, `The gated vector ${whose}`, i =>
    [formula("product", math`${bent[i]} × ${wide[i]}`, gated[i])]);
  return { x, wide, gate, bent, hidden };
}

function widenStep(at) {
  const { inner } = at.part, [name, effect] = ACTIVATIONS[inner.activation];
  const { x, wide, gate, bent, hidden } = hiddenCells(at), width = inner.expand.outputs;
  return {
    title: "Widen, and bend",
    words: `Now each token is worked on alone. A learned matrix turns its vector into
      ${counted(width, "number")}, each a detector for some pattern. The activation, ${name},
      ${effect}, which no matrix could do.`,
    variant: gate && `This layer is gated. The activation acts on the result of a second matrix,
      the gate, which then multiplies the wide vector and so decides how much of it passes.`,
    figures: [
      stages(quoted(at.token), story.width, ["x", "plain", x]),
      stages("Inside the layer", width, ["wide", "feed", wide], gate && ["gate", "feed", gate],
        [`after ${name}`, "feed", bent], gate && ["× wide", "feed", hidden]),
      picture("Which detectors fire", "feed", inner.picture),
    ],
    example: wide[0],
  };
}

function narrowStep(at) {
  const { contract } = at.part.inner, { hidden } = hiddenCells(at);
  const y = linearCells(contract, 0, at.t, `The output for ${quoted(at.token)}`, hidden);
  return {
    title: "Narrow again",
    words: `Another learned matrix brings the ${contract.inputs} numbers back to ${story.width}.
      Each detector adds its own row of that matrix, in proportion to how strongly it fired.`,
    figures: [
      stages(`The detectors of ${quoted(at.token)}`, contract.inputs, ["x", "feed", hidden]),
      stages("After the matrix", story.width, ["output", "feed", y]),
    ],
    example: y[0],
  };
}

function expertsStep({ part: { inner }, t, token }) {
  const names = inner.gates[t].map((_, e) => `expert ${e + 1}`);
  const x = vector(inner.router.x[t], `x of ${quoted(token)}`), used = inner.chosen[t];
  const scores = names.map((name, e) =>
    ({ ...linearCells(inner.router, e, t, "", x)[0], name: `The score of ${name}` }));
  const gates = softmaxCells(scores.map((score, e) => used[e] ? score : -Infinity),
    inner.gates[t], names, e => `The gate of ${names[e]}`);
  const asked = range(names.length).filter(e => used[e]);
  const answers = names.map((name, e) => vector(inner.answers[e][t], `The answer of ${name}`,
    "An expert is a whole feed-forward layer. This page does not show the sums inside it."));
  const y = vector(inner.y[t], `The output for ${quoted(token)}`, i =>
    [sum("total", asked.map(e => product(names[e], gates[e], answers[e][i])), inner.y[t][i])]);
  return {
    title: "Ask the experts",
    words: `This model has ${counted(names.length, "feed-forward layer")} here, called experts. A
      router scores them for each token, and asks only the best ${asked.length}; the others count
      as −∞. A softmax turns the scores into gates, which weight the answers.`,
    figures: [
      stages(quoted(token), story.width, ["x", "plain", x]),
      grid("The router", "", "feed wide", ["score", "gate"], names.map((label, e) =>
        ({ label, cells: [scores[e], gates[e]], bar: gates[e].value }))),
      stages("The answers", story.width, ...asked.map(e => [names[e], "feed", answers[e]]),
        ["output", "feed", y]),
    ],
    example: y[0],
  };
}

const feedForwardSteps = ({ inner }) =>
  inner.router ? [["experts", expertsStep]] : [["widen", widenStep], ["narrow", narrowStep]];
