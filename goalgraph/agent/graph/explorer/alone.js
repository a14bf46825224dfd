// Starts the explorer in a page that carries its own graph.
import { Explorer } from "./explorer.js";

const carried = JSON.parse(document.getElementById("data").textContent);
new Explorer(document.querySelector("main"), { hideRuledOut: carried.hideRuledOut }).show(carried.graph);
