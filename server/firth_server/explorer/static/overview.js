// The map of the whole space, to pan and zoom. Frequent words get their labels first.

import { html, svg } from "./elements.js";
import { dotsOf, labelled } from "./map.js";
import { amend, parse } from "./state.js";

const [LEAST_ZOOM, MOST_ZOOM] = [0.5, 60];
const FOUND_ZOOM = 9;
const ABOVE = [[0, -1, 0]];
const DRAG = 4; // A pointer that moves this many pixels is not clicking.
const WHEEL_PAUSE = 100; // milliseconds
const KEYS = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] };

// `found` are the words to point out, the one that was asked first. The camera's place is in the address, as `at`.
export function overview(points, found, { at, last }) {
  const rank = ({ word }) => (found.includes(word) ? found.indexOf(word) : found.length);
  const all = dotsOf(points, (word) => (word === found[0] ? "asked" : found.includes(word) && "near")).sort((a, b) => rank(a) - rank(b));
  const places = [at?.split("_").map(Number), found.length && [all[0].x, all[0].y, FOUND_ZOOM], last?.split("_").map(Number), [0, 0, 1]];
  const [x, y, zoom] = places.find((place) => place?.length === 3 && place.every(Number.isFinite));
  const camera = { x, y, zoom: Math.min(MOST_ZOOM, Math.max(LEAST_ZOOM, zoom)) };
  const picture = svg("svg");
  const frame = html("div", { class: "map overview", tabindex: 0, "aria-label": "Map. Arrow keys pan, + and - zoom." }, picture);
  const scale = () => 0.6 * camera.zoom * Math.min(frame.clientWidth, frame.clientHeight);
  let due, scrolling;

  // Pan by so many pixels, then zoom about a point that is given from the frame's centre.
  function move(across, down, factor = 1, [x, y] = [0, 0]) {
    const before = scale();
    camera.zoom = Math.min(MOST_ZOOM, Math.max(LEAST_ZOOM, camera.zoom * factor));
    camera.x = Math.max(-1, Math.min(1, camera.x + (x - across) / before - x / scale()));
    camera.y = Math.max(-1, Math.min(1, camera.y + (y - down) / before - y / scale()));
    cancelAnimationFrame(due);
    due = requestAnimationFrame(() => picture.replaceChildren(...draw(all, camera, scale(), frame.getBoundingClientRect())));
  }

  // Browsers limit how often an address may change, so it follows only the end of each gesture.
  function remember() {
    const place = [camera.x, camera.y, camera.zoom].map((value) => Number(value.toFixed(4))).join("_");
    if (frame.closest("[aria-busy=false]")) amend({ values: { word: parse().values.word, at: place } });
  }

  steer(frame, move);
  for (const kind of ["pointerup", "click", "keyup"]) frame.addEventListener(kind, remember);
  frame.addEventListener("wheel", () => {
    clearTimeout(scrolling);
    scrolling = setTimeout(remember, WHEEL_PAUSE);
  });
  const button = (sign, name, factor) => {
    const element = html("button", { type: "button", "aria-label": name }, sign);
    element.addEventListener("click", () => move(0, 0, factor));
    return element;
  };
  frame.append(html("div", { class: "zoom" }, button("+", "Zoom in", 2), button("−", "Zoom out", 0.5)));
  new ResizeObserver(() => {
    if (!frame.isConnected) return;
    // On a small screen, the word that was just found would be below the edge.
    const { top, bottom } = frame.getBoundingClientRect();
    if (!due && found.length && (top + bottom) / 2 > innerHeight - 20) frame.scrollIntoView({ block: "end" });
    move(0, 0);
    remember();
  }).observe(frame);
  return frame;
}

function draw(all, camera, scale, { width, height }) {
  const seen = all
    .map((dot) => ({ ...dot, x: width / 2 + scale * (dot.x - camera.x), y: height / 2 + scale * (dot.y - camera.y) }))
    .filter(({ x, y }) => x > 0 && x < width && y > 0 && y < height);
  const d = seen.map(({ x, y }) => `M${x.toFixed(1)} ${y.toFixed(1)}h0`).join("");
  return [svg("path", { class: "dots", d }), ...labelled(seen, ABOVE, { width, height }).reverse()]; // The first lie on top.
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
