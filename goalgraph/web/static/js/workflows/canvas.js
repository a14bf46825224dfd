// The server's drawing, with what the pointer and the keys do on it: select, move, connect, pan and zoom.
import { fill } from "../parts/dom.js";

const SVG = "http://www.w3.org/2000/svg";
const STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const SLACK = 4; // pixels that a click may stray

const isNode = (place) => Boolean(place?.startsWith("nodes/"));
const placeUnder = (element) => element?.closest("[data-part]")?.dataset.part;

export class Canvas {
  /** The node from which the next click on a node draws an edge. */
  source = null;
  #holder;
  #actions;
  #markup = null;
  #svg = null;
  #bounds = null;
  #selected = "";
  /** The middle of the view, and its scale. Until the user takes it over, it fits the drawing. */
  #view = { x: 0, y: 0, scale: 1, fits: true };
  #drag = null;

  /** `actions` has `select(place, byKey)`, `move(place, right, down)`, `connect(from, to)`, `remove(place)`, `changed()`. */
  constructor(holder, actions) {
    [this.#holder, this.#actions] = [holder, actions];
    holder.onpointerdown = (event) => this.#press(event);
    holder.onpointermove = (event) => this.#pull(event);
    holder.onpointerup = (event) => this.#release(event);
    holder.onpointercancel = () => this.#endDrag();
    holder.onkeydown = (event) => this.#key(event);
    holder.addEventListener("focusin", ({ target }) => this.#drag || this.#reveal(target));
    holder.onwheel = (event) => {
      event.preventDefault();
      this.zoom(Math.exp(-event.deltaY / 600), this.#point(event));
    };
    new ResizeObserver(() => this.#svg && this.#look()).observe(holder);
  }

  /** `markup` is the server's, in which every text is escaped. */
  draw(markup) {
    if (markup === this.#markup) return;
    const focused = placeUnder(document.activeElement);
    this.#markup = markup;
    this.#svg = new DOMParser().parseFromString(markup, "text/html").querySelector("svg");
    this.#bounds = this.#svg.getAttribute("viewBox").split(" ").map(Number);
    fill(this.#holder, this.#svg);
    this.#look();
    this.#mark();
    if (focused) this.focus(focused);
  }

  select(place) {
    this.#selected = place;
    this.#mark();
    this.#reveal(this.#figure(place));
  }

  focus = (place) => (this.#figure(place) ?? this.#holder).focus({ preventScroll: true });

  connectFrom(place) {
    this.source = place;
    this.#holder.classList.toggle("connecting", Boolean(place));
    this.#actions.changed();
  }

  fit() {
    this.#view.fits = true;
    this.#look();
  }

  zoom(factor, about = this.#view) {
    const view = this.#view;
    const scale = Math.max(0.02, Math.min(view.scale * factor, 3));
    const towards = (axis) => about[axis] + ((view[axis] - about[axis]) * view.scale) / scale;
    this.#view = { x: towards("x"), y: towards("y"), scale, fits: false };
    this.#look();
  }

  #figure = (place) => this.#svg.querySelector(`[data-part="${place}"]`);

  #point = ({ clientX, clientY }) => new DOMPoint(clientX, clientY).matrixTransform(this.#svg.getScreenCTM().inverse());

  #mark() {
    for (const each of this.#svg.querySelectorAll("[data-part]"))
      each.ariaPressed = String(each.dataset.part === this.#selected);
  }

  #look() {
    const [wide, high] = [this.#holder.clientWidth || 1, this.#holder.clientHeight || 1];
    const [left, top, width, height] = this.#bounds;
    const fitted = { x: left + width / 2, y: top + height / 2, scale: Math.min(1, wide / width, high / height) };
    const { x, y, scale } = Object.assign(this.#view, this.#view.fits && fitted);
    this.#svg.setAttribute(
      "viewBox",
      [x - wide / scale / 2, y - high / scale / 2, wide / scale, high / scale].join(" "),
    );
  }

  #pan(right, down) {
    const { x, y, scale } = this.#view;
    this.#view = { x: x + right / scale, y: y + down / scale, scale, fits: false };
    this.#look();
  }

  /** Brings the middle of a figure into view. */
  #reveal(figure) {
    if (!figure?.dataset.part || this.#view.fits) return;
    const [own, view] = [figure, this.#holder].map((each) => each.getBoundingClientRect());
    const beyond = (middle, low, high) => middle - Math.max(low + 40, Math.min(middle, high - 40));
    this.#pan(
      beyond(own.x + own.width / 2, view.left, view.right),
      beyond(own.y + own.height / 2, view.top, view.bottom),
    );
  }

  #press(event) {
    if (event.button !== 0 || !event.isPrimary || !this.#svg) return;
    const place = placeUnder(event.target) ?? "";
    const kind = event.target.matches(".handle") ? "connect" : isNode(place) && !this.source ? "move" : "pan";
    this.#drag = { kind, place, from: this.#point(event), first: event, last: event, hasMoved: false };
    this.#holder.setPointerCapture(event.pointerId);
  }

  #pull(event) {
    const drag = this.#drag;
    if (!drag || !event.isPrimary) return;
    drag.hasMoved ||= Math.hypot(event.clientX - drag.first.clientX, event.clientY - drag.first.clientY) > SLACK;
    if (!drag.hasMoved) return;
    const [from, to] = [drag.from, this.#point(event)];
    this.#holder.dataset.dragging = drag.kind;
    if (drag.kind === "pan") this.#pan(drag.last.clientX - event.clientX, drag.last.clientY - event.clientY);
    if (drag.kind === "move")
      this.#figure(drag.place).setAttribute("transform", `translate(${to.x - from.x} ${to.y - from.y})`);
    if (drag.kind === "connect") {
      drag.thread ??= document.createElementNS(SVG, "path");
      drag.thread.classList.add("thread");
      this.#svg.appendChild(drag.thread).setAttribute("d", `M${from.x},${from.y}L${to.x},${to.y}`);
    }
    drag.last = event;
  }

  #release(event) {
    if (!this.#drag || !event.isPrimary) return;
    const { kind, place, from, hasMoved } = this.#drag;
    const [to, under] = [this.#point(event), placeUnder(document.elementFromPoint(event.clientX, event.clientY))];
    this.#endDrag();
    if (!hasMoved) return kind === "connect" && !this.source ? this.connectFrom(place) : this.#choose(place, false);
    if (kind === "connect" && isNode(under)) this.#actions.connect(place, under);
    if (kind === "move") this.#move(place, to.x - from.x, to.y - from.y);
  }

  #endDrag() {
    const { thread, kind, place } = this.#drag ?? {};
    thread?.remove();
    if (kind === "move") this.#figure(place)?.removeAttribute("transform");
    delete this.#holder.dataset.dragging;
    this.#drag = null;
  }

  /** The figure is shown at its new place until the server has drawn it there. The view stays still. */
  async #move(place, right, down) {
    const figure = this.#figure(place);
    this.#view.fits = false;
    figure.setAttribute("transform", `translate(${right} ${down})`);
    await this.#actions.move(place, right, down).finally(() => figure.removeAttribute("transform"));
  }

  #choose(place, byKey) {
    const source = this.source;
    this.connectFrom(null);
    if (source && isNode(place)) this.#actions.connect(source, place);
    else this.#actions.select(place, byKey);
  }

  #cancel() {
    if (this.#drag) this.#endDrag();
    else if (this.source) this.connectFrom(null);
    else this.#actions.select("", false);
  }

  #key(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const { key } = event;
    const focused = placeUnder(event.target);
    const place = focused ?? this.#selected;
    const step = STEPS[key]?.map((each) => each * (event.shiftKey ? 50 : 10));
    if (step && isNode(place)) this.#move(place, ...step);
    else if (step) this.#pan(4 * step[0], 4 * step[1]);
    else if (key === "Enter" || key === " ") this.#choose(place, true);
    else if (key === "Escape") this.#cancel();
    else if (key.toLowerCase() === "c" && isNode(place)) this.connectFrom(place);
    else if ((key === "Delete" || key === "Backspace") && place) this.#actions.remove(place);
    else if ("+=-".includes(key)) this.zoom(key === "-" ? 0.8 : 1.25);
    else if (key === "0") this.fit();
    else return;
    event.preventDefault();
  }
}
