// Draws words as dots, with labels that keep clear of one another.

import { html, svg } from "./elements.js";
import { neighborsOf } from "./state.js";

const [MARGIN, GAP, LINE] = [30, 6, 18]; // These are pixels: around a map, from a dot to its label, and a label's height.
const USUAL_LENGTH = 22; // A label is shortened to this many characters, if it then still differs from the others.
const MOST_LABELS = 250;
// Where a label may go, the best place first: its direction from the dot, and how far away.
const SIDES = [[1, 0], [-1, 0], [0, -1], [0, 1], [1, -1], [-1, -1], [1, 1], [-1, 1]];
const AROUND = [0, 14, 28].flatMap((far) => SIDES.map((side) => [...side, far]));

// Long ids often differ only in a few characters, so they lose the parts that they all begin with, and then their middles.
function shortLabels(words) {
  const long = words.filter((word) => word.length > USUAL_LENGTH);
  const heads = long.length > 1 ? [...long[0].matchAll(/[\p{P}\s]/gu)].map(({ index }) => long[0].slice(0, index + 1)) : [];
  const shared = heads.findLast((head) => long.every((word) => word.startsWith(head) && word !== head));
  const rests = words.map((word) => [...(shared && word.length > USUAL_LENGTH ? word.replace(shared, "…") : word)]);
  for (let length = USUAL_LENGTH; ; length += 4) {
    const head = Math.floor(length / 3);
    const labels = rests.map((word) => (word.length > length ? [...word.slice(0, head), "…", ...word.slice(head + 1 - length)] : word).join(""));
    if (new Set(labels).size === new Set(words).size || length > 3 * USUAL_LENGTH) return labels;
  }
}

// Points as dots with measured labels. A dot that has a `kind`, which is its class, is a link even where its label has no room.
export function dotsOf(points, kindOf) {
  const ruler = new OffscreenCanvas(1, 1).getContext("2d");
  ruler.font = `bold 15px ${getComputedStyle(document.body).getPropertyValue("--serif")}`;
  return shortLabels(points.map(({ word }) => word)).map((label, place) => {
    const { word, coordinates: [x, y] } = points[place];
    return { word, x, y, label, width: ruler.measureText(label).width + 2, kind: kindOf(word, place) };
  });
}

// A box goes by its centre.
const overlaps = (a) => (b) => 2 * Math.abs(a.x - b.x) < a.width + b.width && 2 * Math.abs(a.y - b.y) < a.height + b.height;

// The earlier dots choose first. A label takes the first of `places` that is free, and clear of `obstacles` if it can.
export function labelled(dots, places, size, obstacles = []) {
  const written = [];
  const inside = ({ x, y, width }) => Math.min(x, size.width - x) > width / 2 && Math.min(y, size.height - y) > LINE / 2;
  return dots.flatMap(({ word, label, x, y, width, kind }) => {
    const boxes = places.map(([across, down, far]) => {
      const reach = (GAP + far) / Math.hypot(across, down);
      return { x: x + across * (width / 2 + reach), y: y + down * (LINE / 2 + reach), width, height: LINE, far };
    });
    const free = boxes.filter((box) => written.length < MOST_LABELS && inside(box) && !written.some(overlaps(box)));
    if (!free.length && !kind) return [];
    const box = free.find((one) => !obstacles.some(overlaps(one))) ?? free[0] ?? boxes.find(inside) ?? boxes[0];
    if (free.length) written.push(box);
    const leader = box.far > 0 && svg("line", { class: "leader", x1: x, y1: y, x2: box.x, y2: box.y });
    const text = svg("text", { x: box.x, y: box.y, class: !free.length && "crowded" }, label);
    return svg("a", { href: neighborsOf(word), tabindex: -1, "data-word": word, class: kind }, leader, svg("circle", { cx: x, cy: y, r: 3.5 }), text);
  });
}

// A map of a few words, of which the first `asked` stand out. `lines` join points by their places in the list.
export function map(points, asked, lines, arrows) {
  const frame = html("div", { class: "map", "aria-hidden": "true" }); // The list beside it has the same words.
  const all = dotsOf(points, (_, place) => (place < asked ? "asked" : "listed"));
  new ResizeObserver(([{ contentRect: size }]) => {
    const dots = fit(all, size);
    const ends = lines.map((places) => places.map((place) => dots[place]));
    const obstacles = [...dots, ...(arrows ? ends.flatMap(along) : [])].map(({ x, y }) => ({ x, y, width: GAP, height: GAP }));
    if (frame.isConnected) frame.replaceChildren(svg("svg", {}, ends.map((pair) => line(pair, arrows)), labelled(dots, AROUND, size, obstacles)));
  }).observe(frame);
  return frame;
}

// One scale serves both directions, so that distances stay true. The longer direction takes the frame's longer side.
function fit(dots, { width, height }) {
  const [across, up] = (width < height ? ["y", "x"] : ["x", "y"]).map((axis) => {
    const values = dots.map((dot) => dot[axis]);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    return { offsets: values.map((value) => value - (low + high) / 2), span: high - low || 1e-9 };
  });
  const scale = Math.min((width - 2 * MARGIN) / across.span, (height - 2 * MARGIN) / up.span);
  return dots.map((dot, place) => ({ ...dot, x: width / 2 + scale * across.offsets[place], y: height / 2 - scale * up.offsets[place] }));
}

const along = ([from, to]) =>
  Array.from({ length: 30 }, (_, step) => ({ x: from.x + ((to.x - from.x) * step) / 30, y: from.y + ((to.y - from.y) * step) / 30 }));

function line([from, to], arrow) {
  const length = Math.hypot(to.x - from.x, to.y - from.y);
  const angle = (Math.atan2(to.y - from.y, to.x - from.x) * 180) / Math.PI;
  const d = arrow ? `M0 0H${length - 9}m-8-4.5 8 4.5-8 4.5` : `M0 0H${length}`;
  return svg("path", { class: arrow ? "arrow" : "spoke", d, transform: `translate(${from.x} ${from.y}) rotate(${angle})` });
}
