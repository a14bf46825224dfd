// Labels keep a legible size at every zoom. Where they would collide, the more important one is shown.
import { h } from "./dom.js";

const MAX_LABELS = 160;
const LINE = 14;
const LANE = 68; // about how far apart a map's nodes are, before zooming
const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

/** How wide a label is on one line, and how wide its longest word is. */
function measure(pen, item) {
  const text = item.text.slice(0, 200);
  item.extent ??= [text, text.split(" ").reduce((a, b) => (b.length > a.length ? b : a))].map(
    (each) => Math.ceil(pen.measureText(each).width) + 8,
  );
  return item.extent;
}

function boxOf(pen, item, camera, outline) {
  const [[x, y], [length, word]] = [item.spot, measure(pen, item)];
  let [left, top, width, lines] = [x - Math.min(length, 130) / 2, y - LINE - 1, Math.min(length, 130), 1];
  if (outline && !item.source) {
    left = x + item.size + 7;
    const room = Math.max(40, camera.width - left - 8);
    width = Math.min(length * 1.08, room);
    lines = length > room && camera.down >= 0.85 ? 2 : 1;
    top = y - (lines * LINE) / 2;
  } else if (!item.source) {
    const room = Math.max(1, Math.min(3, Math.floor((LANE * camera.down - 2 * item.size) / LINE)));
    width = Math.min(length, 170, Math.max(word, room > 1 ? 84 : 128, 165 * camera.across));
    lines = length > width ? Math.min(room, Math.ceil((1.2 * length) / width)) : 1;
    [left, top] = [Math.max(0, Math.min(x - width / 2, camera.width - width)), y + item.size + 1];
  }
  return { left, top, right: left + width, bottom: top + lines * LINE, lines };
}

/** `items` are nodes and edges, the most important first. */
export function placeLabels(layer, pen, items, camera, outline, classOf) {
  pen.font = getComputedStyle(layer).font;
  const boxes = [];
  const labels = [];
  const most = camera.markScale > 0.3 ? MAX_LABELS : 12; // far out, labels would hide the shape
  // Where a map is crowded, a label keeps its distance, or it could be taken for a neighbour's.
  const gap = outline ? 0 : Math.max(0, 90 * (0.3 - camera.across));
  const apart = (box) => ({
    left: box.left - gap,
    right: box.right + gap,
    top: box.top - gap,
    bottom: box.bottom + gap,
  });
  for (const item of items) {
    if (labels.length === most) break;
    if (!camera.sees(item.spot)) continue;
    const box = boxOf(pen, item, camera, outline);
    if (boxes.some((other) => overlap(box, other))) continue;
    item.label ??= h("span", { dir: "auto" }, item.text.slice(0, 400));
    item.label.className = classOf(item);
    Object.assign(item.label.style, {
      translate: `${Math.round(box.left)}px ${Math.round(box.top)}px`,
      width: `${box.right - box.left}px`,
      webkitLineClamp: box.lines,
    });
    boxes.push(apart(box));
    labels.push(item.label);
  }
  layer.classList.toggle("outline", outline);
  layer.replaceChildren(...labels);
}
