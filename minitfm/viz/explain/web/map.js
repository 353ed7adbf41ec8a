// The architecture's diagram. Its boxes are those that the steps name, from the bottom up.

const BOX = { width: 136, height: 24 };

function arrow(points, kind = "plain") {
  const [[x0, y0], [x, y]] = points.slice(-2), dx = Math.sign(x - x0), dy = Math.sign(y - y0);
  const [bx, by] = [x - 6 * dx, y - 6 * dy];
  const head = [[x, y], [bx + 3 * dy, by + 3 * dx], [bx - 3 * dy, by - 3 * dx]];
  return svg("g", { class: kind },
    svg("polyline", { class: "line", points: [...points.slice(0, -1), [bx, by]].join(" ") }),
    svg("polygon", { class: "solid", points: head.join(" ") }));
}

function boxShape(box, onChoice) {
  const { x, y, width } = box, height = BOX.height;
  const onkeydown = event => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    onChoice(box);
  };
  const attributes = { class: `box ${box.kind}`, role: "button", tabindex: 0, onkeydown };
  box.element = svg("g",
    { ...attributes, "aria-label": box.place, onclick: () => onChoice(box) },
    svg("rect", { x: x - width / 2, y: y - height / 2, width, height, rx: box.isRound ? 12 : 6 }),
    svg("text", { x, y }, box.isRound ? "+" : box.label));
  return box.element;
}

/** Places one stack's boxes, and returns its lines. Skip connections pass on the outer `side`. */
function column(boxes, x, side, heading) {
  const shapes = [], edge = box => [x + side * box.width / 2, box.y], half = BOX.height / 2;
  const outside = x + side * (BOX.width / 2 + 11);
  let y = 0, fork = 0;
  boxes.forEach((box, i) => {
    const below = boxes[i - 1], crossesFrame = below && !below.inLayer !== !box.inLayer;
    y -= 37 + 9 * !!box.opens + (crossesFrame ? 9 + 7 * !box.inLayer : 0);
    Object.assign(box, { x, y, width: box.isRound ? BOX.height : BOX.width });
    if (below) shapes.push(arrow([[x, below.y - half], [x, y + half]]));
    if (box.opens) fork = y + 25;
    if (box.closes) shapes.push(arrow([[x, fork], [outside, fork], [outside, y], edge(box)]));
    if (box.isRound && !box.inLayer) {
      shapes.push(arrow([[x + side * 30, y], edge(box)]));
      shapes.push(svg("text", { x: x + side * 56, y, class: "label" }, box.label));
    }
  });
  const inside = boxes.filter(box => box.inLayer), top = inside.at(-1).y - 19;
  const frame = { width: BOX.width + 24, height: inside[0].y + 32 - top, rx: 10, class: "frame" };
  shapes.push(svg("rect", { x: x + side * 6 - frame.width / 2, y: top, ...frame }));
  shapes.push(svg("text", { x: x + side * 46, y: top - 8, class: "label heading" }, heading));
  return shapes;
}

function drawMap(boxes, onChoice) {
  const [encoder, decoder] = ["encoder", "decoder"].map(
    name => boxes.filter(box => box.stack === name));
  const depth = name => story.stacks[name].layers.length;
  const heading = (word, name) => `${word} × ${depth(name)}`;
  const x = translates ? 264 : 170, between = 176;
  const shapes = column(decoder, x, 1, heading(translates ? "Decoder" : "Layer", "decoder"));
  if (translates) {
    shapes.push(column(encoder, 88, -1, heading("Encoder", "encoder")));
    const last = encoder.at(-1), above = last.y - 40, { y } = decoder.find(box => box.readsMemory);
    shapes.push(arrow([[last.x, last.y - BOX.height / 2], [last.x, above], [between, above],
      [between, y], [x - BOX.width / 2, y]]));
    shapes.push(svg("text", { x: 132, y: above - 9, class: "label" }, "memory"));
  }
  const [first, last] = [decoder[0].y, decoder.at(-1).y], right = x + BOX.width / 2;
  const loop = [[right, last], [right + 27, last], [right + 27, first], [right, first]];
  const viewBox = `0 ${last - 16} 364 ${first - last + 32}`;
  return svg("svg", { viewBox, role: "group", "aria-label": "The model" },
    shapes, arrow(loop, "chosen"), boxes.map(box => boxShape(box, onChoice)));
}
