// Draws dots and curves on a canvas, and finds what lies under the pointer. Colours and widths come from Python.

const FADED = 0.22;
const plus = (a, b) => [a[0] + b[0], a[1] + b[1]];

function towards(origin, target, distance) {
  const share = distance / (Math.hypot(target[0] - origin[0], target[1] - origin[1]) || 1);
  return [origin[0] + (target[0] - origin[0]) * share, origin[1] + (target[1] - origin[1]) * share];
}

/** A node's place in the layout, wherever it has been dragged to. */
export const placeOf = (node) => plus(node.at, node.shift);

/** Gives each node its `spot` on the screen, and each edge that may be seen its `path` and `head`. */
export function project({ nodes, edges }, camera) {
  const scale = camera.markScale;
  for (const node of nodes) [node.spot, node.size] = [camera.toScreen(placeOf(node)), node.radius * scale];
  for (const edge of edges) {
    const { source, target } = edge;
    const bends = [source, target].map((node, end) => camera.toScreen(plus(edge.bends[end], node.shift)));
    const corners = [source.spot, ...bends, target.spot];
    const isOutside = (axis, size) => corners.every((at) => at[axis] < 0) || corners.every((at) => at[axis] > size);
    edge.path = edge.head = null;
    if (isOutside(0, camera.width) || isOutside(1, camera.height)) continue;
    const length = edge.arrow && scale > 0.3 ? (5 + edge.width) * scale : 0;
    const [tip, base] = [1, 1 + length].map((gap) => towards(target.spot, bends[1], target.size + gap));
    const side = [0.6 * (tip[1] - base[1]), 0.6 * (base[0] - tip[0])];
    edge.path = new Path2D();
    edge.path.moveTo(...source.spot);
    edge.path.bezierCurveTo(...bends[0], ...bends[1], ...base);
    edge.spot = [0, 1].map((axis) => (source.spot[axis] + 3 * (bends[0][axis] + bends[1][axis]) + base[axis]) / 8);
    if (length) edge.head = [tip, plus(base, side), plus(base, [-side[0], -side[1]])];
  }
}

/** `lit`, if given, holds the only items to draw at full strength; `ringed` nodes get a halo. */
export function paint(pen, { nodes, edges }, camera, { lit, ringed }) {
  const { color: ink, backgroundColor: paper } = getComputedStyle(pen.canvas);
  const scale = camera.markScale;
  const dip = (item, strength) => {
    pen.strokeStyle = pen.fillStyle = item.colour ?? ink;
    pen.globalAlpha = !lit ? strength : lit.has(item) ? 1 : FADED;
  };
  const circle = (node, radius) => {
    pen.beginPath();
    pen.arc(...node.spot, radius, 0, 2 * Math.PI);
    pen.fill();
  };
  pen.clearRect(0, 0, camera.width, camera.height);
  for (const edge of edges.filter((each) => each.path)) {
    dip(edge, edge.opacity < 1 ? edge.opacity * Math.min(1, scale ** 2) : 1);
    pen.lineWidth = edge.width * scale;
    pen.setLineDash(scale > 0.3 ? edge.dashes.map((dash) => dash * scale) : []); // finer dashes would only blur
    pen.stroke(edge.path);
    pen.beginPath();
    edge.head?.forEach((corner) => pen.lineTo(...corner));
    pen.fill();
  }
  for (const node of nodes.filter((each) => camera.sees(each.spot, 20))) {
    dip(node, 1);
    const strength = pen.globalAlpha;
    if (ringed.has(node)) {
      pen.globalAlpha = 0.25 * strength;
      circle(node, node.size + 6);
      pen.globalAlpha = strength;
    }
    circle(node, node.size);
    pen.fillStyle = paper;
    if (node.hollow) circle(node, node.size * 0.62);
  }
}

export function itemAt(pen, { nodes, edges }, [x, y]) {
  const gap = (node) => Math.hypot(node.spot[0] - x, node.spot[1] - y) - node.size;
  const [node] = nodes.filter((each) => gap(each) < 5).sort((a, b) => gap(a) - gap(b));
  if (node) return node;
  pen.save();
  pen.resetTransform();
  pen.setLineDash([]);
  pen.lineWidth = 10; // a thin dashed line is hard to point at
  const edge = edges.findLast((each) => each.path && pen.isPointInStroke(each.path, x, y));
  pen.restore();
  return edge ?? null;
}
