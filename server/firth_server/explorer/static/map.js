// Draws projected words at the size of their frame, with labels that keep clear of one another.

import { html, svg } from "./elements.js";
import { shortLabels } from "./labels.js";
import { neighborsOf } from "./state.js";

const MARGIN = 30; // pixels
const GAP = 7;
const MOST_COVERED = 40; // Square pixels. A label that would cover more shows only when it is pointed at.
const SIDES = [[1, 0], [-1, 0], [0, -1], [0, 1], [1, -1], [-1, -1], [1, 1], [-1, 1]];

// The first `asked` points stand out. `lines` join points by their places in the list.
export function map(points, asked, lines, arrows) {
  const frame = html("div", { class: "map", "aria-hidden": "true" }); // the list beside it has the same words
  new ResizeObserver(([{ contentRect }]) => {
    if (frame.isConnected) draw(frame, fit(points, contentRect), asked, lines, arrows, contentRect);
  }).observe(frame);
  return frame;
}

// One scale for both directions, so that distances stay true. The longer one takes the frame's longer side.
function fit(points, { width, height }) {
  const axes = (width < height ? [1, 0] : [0, 1]).map((axis) => {
    const values = points.map((point) => point.coordinates[axis]);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    return { offsets: values.map((value) => value - (low + high) / 2), span: high - low || 1e-9 };
  });
  const scale = Math.min((width - 2 * MARGIN) / axes[0].span, (height - 2 * MARGIN) / axes[1].span);
  return points.map(({ word }, place) => ({
    word,
    x: width / 2 + scale * axes[0].offsets[place],
    y: height / 2 - scale * axes[1].offsets[place],
  }));
}

function draw(frame, dots, asked, lines, arrows, size) {
  const picture = svg("svg", {}, lines.map(([from, to]) => line(dots[from], dots[to], arrows)));
  frame.replaceChildren(picture);
  const arrowDots = arrows ? lines.flatMap(([from, to]) => along(dots[from], dots[to])) : [];
  const taken = [...dots, ...arrowDots].map(({ x, y }) => ({ x, y, width: GAP + 2, height: GAP + 2 }));
  const labels = shortLabels(dots.map(({ word }) => word));
  const written = [];
  dots.forEach(({ word, x, y }, place) => {
    const label = svg("text", {}, labels[place]);
    const attributes = { href: neighborsOf(word), tabindex: -1, "data-word": word, class: place < asked && "asked" };
    picture.append(svg("a", attributes, svg("circle", { cx: x, cy: y, r: place < asked ? 6 : 3.5 }), label));
    const box = clearest({ x, y }, label.getBBox(), place < asked ? GAP + 3 : GAP, taken, size);
    label.setAttribute("x", box.x);
    label.setAttribute("y", box.y);
    if (written.some((other) => overlap(box, other) > MOST_COVERED)) return label.classList.add("crowded");
    if (box.far) picture.prepend(svg("line", { class: "leader", x1: x, y1: y, x2: box.x, y2: box.y }));
    taken.push(box);
    written.push(box);
  });
}

const along = (from, to, steps = 30) =>
  Array.from({ length: steps }, (_, step) => ({
    x: from.x + ((to.x - from.x) * step) / steps,
    y: from.y + ((to.y - from.y) * step) / steps,
  }));

function line(from, to, arrow) {
  const length = Math.hypot(to.x - from.x, to.y - from.y);
  const angle = (Math.atan2(to.y - from.y, to.x - from.x) * 180) / Math.PI;
  return svg("path", {
    class: arrow ? "arrow" : "spoke",
    d: arrow ? `M0 0H${length - 9}m-8-4.5 8 4.5-8 4.5` : `M0 0H${length}`,
    transform: `translate(${from.x} ${from.y}) rotate(${angle})`,
  });
}

// The place around a dot where its label covers least. Boxes go by their centres.
function clearest(dot, { width, height }, gap, taken, size) {
  const whole = { x: size.width / 2, y: size.height / 2, width: size.width, height: size.height };
  const boxes = [0, 14, 28].flatMap((far) =>
    SIDES.map(([across, down]) => {
      const reach = (gap + far) / Math.hypot(across, down);
      const x = dot.x + across * (width / 2 + reach);
      const box = { x, y: dot.y + down * (height / 2 + reach - 3), width: width + 4, height: height - 2, far };
      const outside = overlap(box, box) - overlap(box, whole);
      return { ...box, cost: Math.round(taken.reduce((sum, other) => sum + overlap(box, other), 4 * outside + 2 * far)) };
    }),
  );
  return boxes.reduce((best, box) => (box.cost < best.cost ? box : best));
}

export function overlap(a, b) {
  const shared = (centre, extent) =>
    Math.max(0, Math.min(a[extent], b[extent], (a[extent] + b[extent]) / 2 - Math.abs(a[centre] - b[centre])));
  return shared("x", "width") * shared("y", "height");
}
