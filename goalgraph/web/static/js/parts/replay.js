// The slider that replays a graph turn by turn.
import { fill, h, icon } from "./dom.js";

const STEP = 650; // milliseconds

export class Replay {
  #slider = h("input", { type: "range", min: 0, max: 0, value: 0, ariaLabel: "Turn" });
  #button = h("button.quiet", { onclick: () => this.#toggle() });
  #caption = h("output");
  #timer = null;
  #onMove;
  element = h("div.replay", null, this.#button, this.#slider, this.#caption);

  constructor(onMove) {
    this.#onMove = onMove;
    this.#slider.oninput = () => this.moveTo(this.turn);
    this.#describe();
  }

  get turn() {
    return this.#slider.valueAsNumber;
  }

  /** A slider that stands at the end stays there as turns are added. */
  extend(turns, { toEnd = this.turn === Number(this.#slider.max) } = {}) {
    this.#slider.max = turns;
    if (toEnd) this.#slider.value = turns;
    this.#describe();
  }

  moveTo(turn) {
    this.#slider.value = turn;
    this.#describe();
    this.#onMove(this.turn);
  }

  #toggle() {
    if (this.#timer) {
      clearInterval(this.#timer);
      this.#timer = null;
      return this.#describe();
    }
    const hasEnded = () => this.turn === Number(this.#slider.max);
    this.#timer = setInterval(() => (hasEnded() ? this.#toggle() : this.moveTo(this.turn + 1)), STEP);
    this.moveTo(hasEnded() ? 0 : this.turn + 1);
  }

  #describe() {
    const words = this.turn ? `Turn ${this.turn} of ${this.#slider.max}` : "At the start";
    this.#caption.value = this.#slider.ariaValueText = words;
    this.#button.disabled = this.#slider.disabled = this.#slider.max === "0";
    const label = this.#timer ? "Pause the replay" : "Replay the graph";
    if (this.#button.ariaLabel !== label) fill(this.#button, icon(this.#timer ? "stop" : "play")).ariaLabel = label;
  }
}
