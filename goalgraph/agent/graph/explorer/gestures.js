// Turns mouse, touch and keyboard into what they mean on a stage.

const STILL = 4; // pixels; a click is never quite still
const STEPS = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] };
const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

export function listen(surface, stage) {
  const fingers = new Map();
  let press = null;
  const pointOf = (event) => {
    const frame = surface.getBoundingClientRect();
    return [event.clientX - frame.left, event.clientY - frame.top];
  };

  surface.onpointerdown = (event) => {
    if (event.button) return;
    const point = pointOf(event);
    surface.setPointerCapture(event.pointerId);
    fingers.set(event.pointerId, point);
    press = { point, item: stage.itemAt(point), moved: fingers.size > 1 };
  };
  surface.onpointermove = (event) => {
    const [point, last] = [pointOf(event), fingers.get(event.pointerId)];
    if (!last) return stage.hover(stage.itemAt(point));
    press.moved ||= distance(point, press.point) > STILL;
    if (!press.moved) return;
    fingers.set(event.pointerId, point);
    const other = [...fingers.values()].find((each) => each !== point);
    const step = [point[0] - last[0], point[1] - last[1]];
    if (other) stage.zoom(distance(point, other) / (distance(last, other) || 1), other);
    else if (press.item?.shift) stage.drag(press.item, ...step);
    else stage.pan(...step);
  };
  surface.onpointerup = surface.onpointercancel = (event) => {
    if (fingers.delete(event.pointerId) && !press.moved && event.type === "pointerup") stage.choose(press.item);
  };
  surface.onpointerleave = () => stage.hover(null);
  surface.onwheel = (event) => {
    event.preventDefault();
    stage.zoom(Math.exp(-event.deltaY / (event.deltaMode ? 12 : 400)), pointOf(event));
  };
  surface.onkeydown = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in STEPS) stage.pan(...STEPS[event.key]);
    else if (["+", "=", "-"].includes(event.key)) stage.zoom(event.key === "-" ? 1 / 1.4 : 1.4);
    else if (event.key === "0") stage.fit();
    else if (event.key === "Enter") stage.visit(stage.picture.nodes[0]);
    else return;
    event.preventDefault();
  };
}
