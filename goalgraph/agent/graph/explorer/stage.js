// The surface that a picture is drawn on, and what is chosen, found or dragged there.
import { Camera } from "./camera.js";
import { h } from "./dom.js";
import { listen } from "./gestures.js";
import { placeLabels } from "./labels.js";
import { itemAt, paint, placeOf, project } from "./paint.js";

const KEYS = "Graph. Arrow keys move, plus and minus zoom, 0 fits, and Enter opens the first node.";

export class Stage {
  picture = { nodes: [], edges: [], bounds: [0, 0, 0, 0], outline: true };
  chosen = null;
  hovered = null;
  matches = null;
  labelled = true;
  #camera = new Camera();
  #canvas = h("canvas", { tabIndex: 0, role: "application", ariaLabel: KEYS });
  #pen = this.#canvas.getContext("2d");
  #labels = h("div.labels", { ariaHidden: "true" });
  #shifts = new Map();
  #ranked = [];
  #arrivals = [];
  #steered = false;
  #frame = null;
  #onFocus;

  /** `onFocus` is called when another item is pointed at or chosen. */
  constructor(onFocus) {
    this.#onFocus = onFocus;
    this.element = h("div.stage", null, this.#canvas, this.#labels);
    listen(this.#canvas, this);
    new ResizeObserver(() => this.#resize()).observe(this.element);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.redraw());
    new MutationObserver(() => this.redraw()).observe(document.documentElement, { attributes: true });
  }

  /** Unless it is `fresh`, a picture is a later or earlier state of the last one, and the view is kept. */
  show(picture, fresh) {
    if (fresh) [this.#shifts, this.#steered] = [new Map(), false];
    const known = new Set(this.picture.nodes.map((node) => node.id));
    const nodes = picture.nodes.map((node) => ({ ...node, shift: this.#shifts.get(node.id) ?? [0, 0], edges: [] }));
    const edges = picture.edges.map((edge) => ({ ...edge, source: nodes[edge.from], target: nodes[edge.to] }));
    for (const edge of edges) for (const node of new Set([edge.source, edge.target])) node.edges.push(edge);
    this.picture = { ...picture, nodes, edges };
    this.#arrivals = fresh ? [] : nodes.filter((node) => !known.has(node.id));
    this.#ranked = [...nodes.toSorted((a, b) => b.radius - a.radius), ...edges.filter((edge) => edge.captioned)];
    this.hovered = null;
    this.choose(nodes.find((node) => node.id === this.chosen?.id));
    if (!this.#steered) this.fit();
    project(this.picture, this.#camera);
  }

  itemAt(point) {
    return itemAt(this.#pen, this.picture, point);
  }

  hover(item) {
    if (item === this.hovered) return;
    this.hovered = item;
    this.#canvas.classList.toggle("pointing", item !== null);
    this.#onFocus();
    this.redraw();
  }

  choose(item) {
    this.chosen = item ?? null;
    this.#onFocus();
    this.redraw();
  }

  visit(node) {
    if (!node) return;
    this.#steer(() => this.#camera.visit(placeOf(node), this.picture.outline));
    if (this.#camera.width < 620) this.#camera.pan(0, -this.#camera.height / 4); // clear of the details
    this.choose(node);
  }

  fit() {
    this.#camera.fit(this.picture);
    this.#steered = false;
    this.redraw();
  }

  pan(dx, dy) {
    this.#steer(() => this.#camera.pan(dx, dy));
  }

  zoom(factor, point) {
    const corner = this.picture.outline ? [30, this.#camera.height / 4] : undefined;
    this.#steer(() => this.#camera.zoom(factor, point ?? corner));
  }

  drag(node, dx, dy) {
    node.shift = [node.shift[0] + dx / this.#camera.across, node.shift[1] + dy / this.#camera.down];
    this.#steer(() => this.#shifts.set(node.id, node.shift));
  }

  redraw() {
    this.#frame ??= requestAnimationFrame(() => this.#draw());
  }

  #steer(move) {
    move();
    this.#steered = true;
    this.redraw();
  }

  #resize() {
    const { clientWidth: width, clientHeight: height } = this.element;
    Object.assign(this.#camera, { width, height });
    Object.assign(this.#canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    this.#pen.scale(devicePixelRatio, devicePixelRatio);
    if (!this.#steered) this.fit();
    this.#draw();
  }

  #draw() {
    this.#frame = null;
    const focus = [this.hovered, this.chosen].filter(Boolean);
    const around = focus.flatMap((item) => (item.edges ?? [item]).flatMap((edge) => [edge, edge.source, edge.target]));
    const stressed = this.matches ?? [...focus, ...around];
    const lit = this.matches || this.chosen ? new Set([...focus, ...stressed]) : null;
    project(this.picture, this.#camera);
    paint(this.#pen, this.picture, this.#camera, { lit, ringed: new Set([...focus, ...this.#arrivals]) });
    const wanted = new Set([...focus, ...(lit ?? []), ...(this.labelled ? this.#ranked : [])]);
    const items = [...wanted].filter((item) => !item.source || (item.captioned && item.path));
    const classOf = (item) =>
      [item.source && "relation", focus.includes(item) && "focus", lit && !lit.has(item) && "faded"]
        .filter(Boolean)
        .join(" ");
    placeLabels(this.#labels, this.#pen, items, this.#camera, this.picture.outline, classOf);
  }
}
