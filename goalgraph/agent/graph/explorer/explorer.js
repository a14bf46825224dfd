// The graph explorer. It draws what `goalgraph.agent.graph.pictures.explorer` describes.
import { describe, swatch } from "./details.js";
import { counted, fill, h } from "./dom.js";
import { finder } from "./finder.js";
import { Stage } from "./stage.js";

export class Explorer {
  #card = h("section.details", { hidden: true, ariaLabel: "Details", ariaLive: "polite" });
  #stage = new Stage(() => describe(this.#card, this.#stage));
  #finder = finder(
    this.#stage,
    () => this.#data?.whole.nodes ?? [],
    (id) => this.#reveal(id),
  );
  #hide = h("input", { type: "checkbox", onchange: () => this.#draw(true) });
  #count = h("p.count", { role: "status" });
  #hint = h("p.hint");
  #legend = h("ul.legend", { ariaLabel: "Legend" });
  #data = null;

  constructor(root, { hideRuledOut = false } = {}) {
    const stage = this.#stage;
    const labels = h("input", { type: "checkbox", checked: true });
    labels.onchange = () => {
      stage.labelled = labels.checked;
      stage.redraw();
    };
    this.#hide.checked = hideRuledOut;
    const fillScreen = () => (document.fullscreenElement ? document.exitFullscreen() : root.requestFullscreen());
    const zoom = h(
      "div.zoom",
      null,
      h("button", { ariaLabel: "Zoom out", onclick: () => stage.zoom(1 / 1.5) }, "−"),
      h("button", { ariaLabel: "Zoom in", onclick: () => stage.zoom(1.5) }, "+"),
      h("button", { onclick: () => stage.fit() }, "Fit"),
      document.fullscreenEnabled && h("button", { onclick: fillScreen }, "Full screen"),
    );
    stage.element.append(this.#hint, this.#card, this.#count, zoom);
    const switches = [
      h("label.check", null, this.#hide, "Hide ruled-out aims"),
      h("label.check", null, labels, "Labels"),
    ];
    root.classList.add("explorer");
    root.addEventListener("keydown", (event) => event.key === "Escape" && stage.choose(null));
    fill(root, h("div.tools", null, this.#finder.element, switches), stage.element, this.#legend);
  }

  /** `grown`: this is the last graph at another moment, so the view stays. `empty` is said while it has no edges. */
  show(data, { grown = false, empty = "No aim has had a verdict yet." } = {}) {
    const fresh = !grown || this.#data === null;
    this.#data = data;
    this.#hide.parentElement.hidden = !data.route;
    fill(this.#hint, data.whole.nodes.length < 2 && empty);
    fill(
      this.#legend,
      data.legend.map((key) => h("li", null, swatch(key), key.text)),
    );
    this.#draw(fresh);
  }

  #reveal(id) {
    const drawn = () => this.#stage.picture.nodes.find((node) => node.id === id);
    if (!drawn()) {
      this.#hide.checked = false;
      this.#draw(true);
    }
    this.#stage.visit(drawn());
  }

  #draw(fresh) {
    if (!this.#data) return;
    const { whole, route } = this.#data;
    const picture = (this.#hide.checked && route) || whole;
    const part = picture === whole ? "" : `${picture.nodes.length.toLocaleString("en")} of `;
    this.#count.textContent = `${part}${counted(whole.nodes.length, "node")}, ${counted(picture.edgeCount, "edge")}`;
    this.#stage.show(picture, fresh);
    this.#finder.search();
  }
}
