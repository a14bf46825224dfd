// The card that describes a node or an edge, with its neighbours as buttons.
import { factList, fill, h } from "./dom.js";

const MAX_NEIGHBOURS = 50;

export function swatch({ colour, hollow, width, dashes }) {
  const mark = h(width ? "i.stroke" : "i.dot", { ariaHidden: "true" });
  mark.classList.toggle("hollow", Boolean(hollow));
  mark.style.color = colour ?? "";
  if (width)
    mark.style.borderTop = `${Math.ceil(width)}px ${!dashes.length ? "solid" : dashes[0] < 2 ? "dotted" : "dashed"}`;
  return mark;
}

export function describe(card, stage) {
  const item = stage.hovered ?? stage.chosen;
  const hadFocus = card.contains(document.activeElement);
  card.hidden = !item;
  card.classList.toggle("passing", item !== stage.chosen);
  if (!item) return;
  const link = (node, edge) =>
    h(
      "button",
      { onclick: () => stage.visit(node) },
      swatch(node),
      h("span", null, node.text),
      h("small", null, edge?.text),
    );
  const side = (heading, near, far) => {
    const edges = item.source ? [item] : item.edges.filter((edge) => edge[near] === item);
    const more = edges.length - MAX_NEIGHBOURS;
    const links = edges.slice(0, MAX_NEIGHBOURS).map((edge) => link(edge[far], edge === item ? null : edge));
    return edges.length > 0 && [h("h4", null, heading), links, more > 0 && h("h4", null, `and ${more} more`)];
  };
  const title = h("h3", { tabIndex: -1 }, item.text);
  const close = h("button.quiet", { ariaLabel: "Close the details", onclick: () => stage.choose(null) }, "×");
  const header = h("header", null, swatch(item), title, close);
  fill(card, header, factList(item.facts), side("From", "target", "source"), side("To", "source", "target"));
  if (hadFocus) title.focus(); // the button that was pressed is gone
}
