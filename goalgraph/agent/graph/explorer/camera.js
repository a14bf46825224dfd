// Maps the layout's points to the screen's. Each axis has its own scale, so that a long, low graph fills the stage.

const MAX_ZOOM = 3;
const MAX_STRETCH = 4;
const between = (least, value, most) => Math.min(most, Math.max(least, value));

export class Camera {
  x = 0;
  y = 0;
  across = 1;
  down = 1;
  width = 0;
  height = 0;
  #least = [1, 1];

  /** How much smaller than in a printed picture the marks are drawn. They shrink less than the gaps between them. */
  get markScale() {
    return between(0.16, Math.sqrt(Math.min(this.across * 2, this.down)), 1.15);
  }

  toScreen([x, y]) {
    return [this.x + x * this.across, this.y + y * this.down];
  }

  sees([x, y], margin = 0) {
    return x > -margin && y > -margin && x < this.width + margin && y < this.height + margin;
  }

  /** An outline keeps to the left, since its labels need the room on the right. */
  fit({ bounds: [left, top, right, bottom], outline, edges }) {
    if (outline) left = Math.min(left, ...edges.map((edge) => edge.bends[0][0] + 12));
    const room = outline ? this.width * 0.36 : this.width - Math.min(130, this.width / 4);
    const across = between(1e-4, room / (right - left || 1), 1);
    const down = between(1e-4, (this.height - 100) / (bottom - top || 1), outline ? 1.25 : 1);
    const isCrowded = Math.min(across, down) < 0.08; // then only the overall shape can be seen, so it fills the stage
    this.across = outline || isCrowded ? across : Math.min(across, down * MAX_STRETCH);
    this.down = outline || isCrowded ? down : Math.min(down, across * MAX_STRETCH);
    this.#least = [this.across / 2, this.down / 2];
    this.centreOn([(left + right) / 2, (top + bottom) / 2]);
    this.y -= 22; // clear of the buttons
    if (outline) [this.x, this.y] = [30 - left * this.across, 32 - top * this.down];
  }

  centreOn([x, y]) {
    this.x = this.width / 2 - x * this.across;
    this.y = this.height / 2 - y * this.down;
  }

  /** Close enough to read every label near `point`. */
  visit(point, outline) {
    const { x, across } = this;
    [this.across, this.down] = [Math.max(across, outline ? 0 : 0.9), Math.max(this.down, 0.9)];
    this.centreOn(point);
    if (outline && this.sees([x + point[0] * across, 1])) this.x = x;
  }

  pan(dx, dy) {
    this.x += dx;
    this.y += dy;
  }

  zoom(factor, [x, y] = [this.width / 2, this.height / 2]) {
    // An axis that is already legible waits for the other one to catch up.
    const next = (own, other, least) =>
      factor > 1 && own >= 1 && other < 1 ? own : between(least, own * factor, MAX_ZOOM);
    const [across, down] = [next(this.across, this.down, this.#least[0]), next(this.down, this.across, this.#least[1])];
    this.x = x - ((x - this.x) * across) / this.across;
    this.y = y - ((y - this.y) * down) / this.down;
    Object.assign(this, { across, down });
  }
}
