// Checks a workflow document from the user's disk.
import { byId } from "../parts/dom.js";
import { pickFile } from "../parts/fields.js";
import { parsed, swap } from "../parts/fragments.js";
import { request } from "../parts/http.js";

byId("upload").onclick = () =>
  pickFile(".json,application/json", async (body) => {
    swap(byId("workflow"), await parsed(await request("POST", "/workflows/inspect", body)));
    for (const link of document.querySelectorAll("main nav a")) {
      link.classList.add("quiet");
      link.ariaCurrent = null;
    }
  });
