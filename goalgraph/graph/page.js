"use strict";
// Aims are a model's words: they reach the page through textContent only.

const MOST_MATCHES = 12;
const byId = (id) => document.getElementById(id);
const picture = byId("picture");
const { nodes, edges } = JSON.parse(byId("facts").textContent);
const view = { x: 0, y: 0, scale: 1 };
let chosen = null;
let drag = null;
let dragged = false;

function element(tag, text) {
  const made = document.createElement(tag);
  made.textContent = text;
  return made;
}

function moveTo(x, y, scale) {
  Object.assign(view, { x, y, scale });
  byId("view").setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
}

function centreOn(x, y, scale) {
  moveTo(picture.clientWidth / 2 - x * scale, picture.clientHeight / 2 - y * scale, scale);
}

function fit() {
  const box = byId("view").getBBox();
  const scale = Math.min(1.4, picture.clientWidth / (box.width + 50), picture.clientHeight / (box.height + 50));
  centreOn(box.x + box.width / 2, box.y + box.height / 2, scale);
}

function zoom(factor, x = picture.clientWidth / 2, y = picture.clientHeight / 2) {
  const step = Math.min(8, Math.max(0.001, view.scale * factor)) / view.scale;
  moveTo(x - (x - view.x) * step, y - (y - view.y) * step, view.scale * step);
}

const isShown = (node) => !(node.ruledOut && byId("hide").checked);
const isDrawn = (edge) => isShown(nodes[edge.from]) && isShown(nodes[edge.to]);

function applyHiding() {
  for (const node of nodes) node.shape.classList.toggle("hidden", !isShown(node));
  for (const edge of edges) edge.shape.classList.toggle("hidden", !isDrawn(edge));
  byId("count").textContent = `${nodes.filter(isShown).length} of ${nodes.length} nodes shown`;
  find();
}

function find() {
  const words = byId("find").value.trim().toLowerCase();
  const isMatch = (node) => words !== "" && isShown(node) && node.text.toLowerCase().includes(words);
  for (const node of nodes) node.shape.classList.toggle("match", isMatch(node));
  picture.classList.toggle("finding", words !== "");
  const matches = nodes.filter(isMatch);
  const heading = words ? [element("h3", `${matches.length} found`)] : [];
  byId("matches").replaceChildren(...heading, ...matches.slice(0, MOST_MATCHES).map((node) => link(node)));
}

function link(node, label) {
  const button = element("button", label ? `${label}: ${node.text}` : node.text);
  button.onclick = () => {
    const circle = node.shape.querySelector("circle");
    centreOn(circle.cx.baseVal.value, circle.cy.baseVal.value, Math.max(view.scale, 1));
    byId("find").value = "";
    find();
    choose(node);
  };
  return button;
}

function section(heading, buttons) {
  return buttons.length ? [element("h3", heading), ...buttons] : [];
}

function neighbours(item) {
  if (!("text" in item)) return [[link(nodes[item.from])], [link(nodes[item.to])]];
  const along = (near, far) =>
    edges.filter((edge) => nodes[edge[near]] === item && isDrawn(edge)).map((edge) => link(nodes[edge[far]], edge.label));
  return [along("to", "from"), along("from", "to")];
}

function describe(item) {
  const facts = element("dl", "");
  for (const [name, value] of Object.entries(item.facts)) facts.append(element("dt", name), element("dd", value));
  const [from, to] = neighbours(item);
  byId("details").replaceChildren(element("h2", item.text ?? item.label), facts, ...section("From", from), ...section("To", to));
}

function choose(item) {
  chosen?.shape.classList.remove("chosen");
  chosen = item;
  chosen.shape.classList.add("chosen");
  describe(item);
}

function attach(items, selector) {
  picture.querySelectorAll(selector).forEach((shape, index) => {
    const item = items[index];
    item.shape = shape;
    shape.onpointerenter = () => describe(item);
    shape.onpointerleave = () => chosen && describe(chosen);
    shape.onclick = () => dragged || choose(item);
  });
}

attach(nodes, ".node");
attach(edges, ".edge");
for (const { shape } of edges) {
  // A thin dashed line is hard to point at.
  shape.appendChild(shape.firstChild.cloneNode()).classList.add("reach");
}

picture.onpointerdown = (event) => {
  drag = { x: event.clientX - view.x, y: event.clientY - view.y };
  dragged = false;
};
window.onpointermove = (event) => {
  if (!drag) return;
  const [x, y] = [event.clientX - drag.x, event.clientY - drag.y];
  dragged ||= Math.hypot(x - view.x, y - view.y) > 3; // a click is never quite still
  if (dragged) moveTo(x, y, view.scale);
};
window.onpointerup = window.onpointercancel = () => (drag = null);
picture.onwheel = (event) => {
  event.preventDefault();
  const frame = picture.getBoundingClientRect();
  zoom(Math.exp(-event.deltaY / 400), event.clientX - frame.left, event.clientY - frame.top);
};
picture.onkeydown = (event) => {
  const step = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] }[event.key];
  if (step) moveTo(view.x + step[0], view.y + step[1], view.scale);
};
byId("fit").onclick = fit;
new ResizeObserver(() => chosen || fit()).observe(picture);
byId("in").onclick = () => zoom(1.4);
byId("out").onclick = () => zoom(1 / 1.4);
byId("hide").onchange = applyHiding;
byId("labels").onchange = () => picture.classList.toggle("no-labels", !byId("labels").checked);
byId("find").oninput = find;
byId("find").onkeydown = (event) => {
  if (event.key === "Enter") byId("matches").querySelector("button")?.click();
};

applyHiding();
fit();
