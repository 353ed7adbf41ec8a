// The order of the steps, and the reader's way through them.

const SUBLAYERS = {
  self: "Self-attention",
  masked: "Masked self-attention",
  cross: "Cross-attention",
  feed: "Feed-forward",
};
const boxes = [], steps = [];
// As in `minitfm attention`, a row of cross-attention is named after the token that it writes.
const written = story.output.tokens.map((candidates, t) => candidates[story.output.following[t]]);
const rounds = story.search.rounds?.length
  ?? story.stacks.decoder.tokens.length - story.search.prompt + 1;

for (const [name, stack] of Object.entries(story.stacks)) {
  const half = translates ? `${name[0].toUpperCase()}${name.slice(1)} · ` : "";
  const add = (label, kind, itsSteps, more = {}) => {
    const box = { stack: name, label, kind, place: half + label, ...more };
    boxes.push(box);
    for (const [id, view, hasHeads] of itsSteps) {
      steps.push({ id: [name, more.sublayer, id].filter(Boolean).join("-"), box, view, hasHeads });
    }
  };
  add("Tokens", "plain", [["tokens", tokensStep]]);
  add("Embedding", "weights", [["embedding", embeddingStep]]);
  if (stack.embedding.positions) {
    add("Positions", "plain", [["positions", positionStep]], { isRound: true });
  }
  for (const part of stack.layers[0]) {
    const { kind, isPre, inner } = part, within = { inLayer: true, sublayer: kind };
    if (isPre) add("Norm", "norm", [["norm", normStep]], { ...within, opens: true });
    add(inner.router ? "Experts" : SUBLAYERS[kind], kind === "feed" ? "feed" : "attention",
      kind === "feed" ? feedForwardSteps(part) : attentionSteps(part),
      { ...within, opens: !isPre, readsMemory: kind === "cross" });
    add(isPre ? "Add" : "Add & Norm", "norm", [["add", addStep]],
      { ...within, closes: true, isRound: isPre });
  }
  if (stack.norm) add("Norm", "norm", [["norm", normStep]]);
  if (name === "decoder") {
    add("Linear", "weights", [["logits", logitStep]]);
    add("Softmax", "plain", [["probabilities", probabilityStep]]);
    add(translates ? "Search" : "Next token", "chosen",
      [["search", translates ? beamStep : continuationStep]]);
  }
  // A token with a few before it has more to show than the first.
  const first = translates ? (name === "encoder" ? 1 : 2) : story.search.prompt - 1;
  chosen.token[name] = Math.min(first, stack.tokens.length - 1);
}

function picker(name, labels, current, choose) {
  const buttons = labels.map((label, i) => html("button", {
    "aria-pressed": i === current,
    onclick: () => { choose(i); show(); $(`${name}-${i}`).focus({ preventScroll: true }); },
    id: `${name}-${i}`,
  }, html("bdi", {}, label)));
  return html("div", { class: "picker", role: "group", "aria-label": name },
    html("span", {}, name), html("div", {}, buttons));
}

function show() {
  const { box, view, hasHeads, id } = steps[chosen.step], isLast = chosen.step === steps.length - 1;
  const name = box.stack, stack = story.stacks[name], { layers } = stack;
  const tokens = box.readsMemory ? written : stack.tokens;
  const layer = Math.min(chosen.layer, layers.length - 1), t = chosen.token[name];
  const part = layers[layer].find(each => each.kind === box.sublayer);
  if (hasHeads) chosen.head = Math.min(chosen.head, part.inner.heads - 1);
  const shown = view({ name, stack, tokens, t, token: tokens[t], layer, part, kind: part?.kind });

  document.querySelector("main").className = box.kind;
  document.body.dataset.step = id;
  $("place").textContent = $("here").textContent = box.place;
  for (const each of ["title", "words", "variant"]) $(each).textContent = shown[each] || "";
  $("pickers").replaceChildren(...[
    part && picker("Layer", numbered(layers), layer, i => chosen.layer = i),
    hasHeads && picker("Head", numbered(range(part.inner.heads)), chosen.head, i => chosen.head = i),
    isLast ? picker("Round", numbered(range(rounds)), chosen.round, i => chosen.round = i)
      : view !== tokensStep && picker("Token", tokens, t, i => chosen.token[name] = i),
  ].filter(Boolean));
  if (box.readsMemory) {
    $("variant").prepend(`Here a row is named after the token that it is about to write: that of
      ${quoted(tokens[t])} is the vector of ${quoted(stack.tokens[t])}. `);
  }
  $("figures").replaceChildren(...shown.figures.filter(Boolean));
  for (const tree of document.querySelectorAll(".newest")) tree.scrollLeft = tree.scrollWidth;
  $("sum").classList.remove("open");
  showSum(shown.example);

  for (const each of boxes) each.element.removeAttribute("aria-current");
  box.element.setAttribute("aria-current", "step");
  $("count").textContent = `Step ${chosen.step + 1} of ${steps.length}`;
  $("ticks").replaceChildren(...steps.map((step, i) =>
    html("span", { class: `${step.box.kind} ${i <= chosen.step ? "passed" : ""}` })));
  $("back").setAttribute("aria-disabled", chosen.step === 0);
  $("next").setAttribute("aria-disabled", isLast && chosen.round === rounds - 1);
}

function goTo(step) {
  Object.assign(chosen, { step, round: 0 });
  show();
  // Not scrollIntoView, which would also move a page that has this one in a frame.
  const hidden = document.querySelector("main").getBoundingClientRect().top
    - document.querySelector("nav").offsetHeight;
  if (hidden < 0) scrollBy(0, hidden);
}

/** The address keeps the step, for a reload. A page that has this one in a frame is told too. */
function turnTo(step) {
  goTo(step);
  history.replaceState(null, "", `${location.href.split("#")[0]}#${steps[step].id}`);
  parent.postMessage({ step: steps[step].id }, "*");
}

/** The last step has a round for each token, and those are stepped through too. */
function move(way) {
  const round = chosen.round + way;
  if (chosen.step === steps.length - 1 && round >= 0) {
    chosen.round = Math.min(round, rounds - 1);
    show();
  } else if (steps[chosen.step + way]) turnTo(chosen.step + way);
}

const followLink = () => goTo(Math.max(steps.findIndex(step => `#${step.id}` === location.hash), 0));
const hasRoom = matchMedia("(min-width: 720px)");

$("text").textContent = story.text;
$("written").textContent = story.written;
$("about").textContent = `Follow this text through a Transformer with
  ${counted(story.parameters, "weight")}. Point at any number, or tap it, to see its sum.`;
$("map").open = hasRoom.matches;
$("map").append(drawMap(boxes, box => {
  if (!hasRoom.matches) $("map").open = false;
  turnTo(steps.findIndex(step => step.box === box));
}));
$("back").onclick = () => move(-1);
$("next").onclick = () => move(1);
$("close").onclick = () => $("sum").classList.remove("open");
addEventListener("keydown", event => {
  if (event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
  if (event.key === "Escape") {
    $("sum").classList.remove("open");
    $("next").focus({ preventScroll: true });
  }
  const way = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (way) { event.preventDefault(); move(way); }
});
addEventListener("hashchange", followLink);
hasRoom.addEventListener("change", () => $("map").open = hasRoom.matches);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", show);  // for the pictures
followLink();
