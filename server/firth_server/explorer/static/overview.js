// The map of the whole space, to pan and zoom. Frequent words get their labels first.

import { html, svg } from "./elements.js";
import { shortLabels } from "./labels.js";
import { overlap } from "./map.js";
import { neighborsOf } from "./state.js";

const MOST_ZOOM = 60;
const FOUND_ZOOM = 9;
const MOST_LABELS = 250;
const DRAG = 4; // A pointer that moves this many pixels is not clicking.
const KEYS = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] };

// `found` are the words to point out, and the map opens on the first of them.
export function overview(points, found) {
  const labels = shortLabels(points.map(({ word }) => word));
  const ruler = new OffscreenCanvas(1, 1).getContext("2d");
  ruler.font = "15px Georgia, serif";
  const all = points.map(({ word, coordinates: [x, y] }, place) => {
    return { word, x, y, label: labels[place], width: ruler.measureText(labels[place]).width + 14, asked: found.includes(word) };
  });
  all.sort((a, b) => b.asked - a.asked);
  const target = all.find(({ word }) => word === found[0]);
  const camera = target ? { x: target.x, y: target.y, zoom: FOUND_ZOOM } : { x: 0, y: 0, zoom: 1 };
  const picture = svg("svg");
  const frame = html("div", { class: "map overview", tabindex: 0, "aria-label": "Map. Arrow keys pan, + and - zoom." }, picture);
  const scale = () => 0.6 * camera.zoom * Math.min(frame.clientWidth, frame.clientHeight);
  let due;

  // Pan by so many pixels, then zoom about a point that is given from the frame's centre.
  function move(across, down, factor = 1, [x, y] = [0, 0]) {
    const before = scale();
    camera.zoom = Math.min(MOST_ZOOM, Math.max(0.5, camera.zoom * factor));
    camera.x = Math.max(-1, Math.min(1, camera.x + (x - across) / before - x / scale()));
    camera.y = Math.max(-1, Math.min(1, camera.y + (y - down) / before - y / scale()));
    cancelAnimationFrame(due);
    due = requestAnimationFrame(() => picture.replaceChildren(...draw(all, camera, scale(), frame.getBoundingClientRect())));
  }

  steer(frame, move);
  const button = (sign, name, factor) => {
    const element = html("button", { type: "button", "aria-label": name }, sign);
    element.addEventListener("click", () => move(0, 0, factor));
    return element;
  };
  frame.append(html("div", { class: "zoom" }, button("+", "Zoom in", 2), button("−", "Zoom out", 0.5)));
  new ResizeObserver(() => move(0, 0)).observe(frame);
  return frame;
}

function draw(all, camera, scale, { width, height }) {
  const seen = all
    .map((point) => ({ ...point, x: width / 2 + scale * (point.x - camera.x), y: height / 2 + scale * (point.y - camera.y), height: 20 }))
    .filter(({ x, y }) => x > 0 && x < width && y > 0 && y < height);
  const named = [];
  for (const point of seen) {
    const inside = point.x > point.width / 2 && point.x < width - point.width / 2 && point.y > 20;
    if (inside && named.length < MOST_LABELS && !named.some((other) => overlap(point, other))) named.push(point);
  }
  const dots = (points, kind) => svg("path", { class: kind, d: points.map(({ x, y }) => `M${x.toFixed(1)} ${y.toFixed(1)}h0`).join("") });
  const links = named.map(({ word, label, x, y, asked }) =>
    svg("a", { href: neighborsOf(word), tabindex: -1, class: asked && "asked" }, svg("text", { x, y: y - 10 }, label)),
  );
  return [dots(seen, "dots"), dots(seen.filter(({ asked }) => asked), "dots found"), ...links];
}

// Dragging, pinching, the wheel and the keyboard all become calls of `move`.
function steer(frame, move) {
  const pointers = new Map();
  const place = ({ clientX, clientY }) => {
    const { x, y, width, height } = frame.getBoundingClientRect();
    return [clientX - x - width / 2, clientY - y - height / 2];
  };
  frame.addEventListener("pointerdown", (event) => pointers.set(event.pointerId, place(event)));
  frame.addEventListener("pointermove", (event) => {
    const [from, to] = [pointers.get(event.pointerId), place(event)];
    const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
    if (!from || (!frame.hasPointerCapture(event.pointerId) && distance(from, to) < DRAG)) return;
    frame.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, to);
    const other = [...pointers.values()].find((pointer) => pointer !== to);
    if (other) move(0, 0, distance(to, other) / (distance(from, other) || 1), other);
    else move(to[0] - from[0], to[1] - from[1]);
  });
  for (const kind of ["pointerup", "pointercancel", "pointerleave"]) {
    frame.addEventListener(kind, ({ pointerId }) => pointers.delete(pointerId));
  }
  frame.addEventListener("dragstart", (event) => event.preventDefault());
  frame.addEventListener("wheel", (event) => {
    event.preventDefault();
    move(0, 0, Math.exp(-event.deltaY / 400), place(event));
  }, { passive: false });
  frame.addEventListener("keydown", (event) => {
    const factor = { "+": 2, "=": 2, "-": 0.5 }[event.key];
    if (event.ctrlKey || event.metaKey || !(factor || KEYS[event.key])) return;
    event.preventDefault();
    move(...(KEYS[event.key] ?? [0, 0]), factor);
  });
}
