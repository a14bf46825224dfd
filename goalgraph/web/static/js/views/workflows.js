// Checks a workflow document from the user's disk.
import { byId, fill, notice, working } from "../parts/dom.js";
import { pickFile } from "../parts/fields.js";
import { parsed } from "../parts/fragments.js";
import { oneAtATime, request } from "../parts/http.js";

const check = oneAtATime(async (body) => {
  for (const link of document.querySelectorAll("main nav a")) {
    link.classList.add("quiet");
    link.ariaCurrent = null;
  }
  const result = fill(byId("workflow"), working(`Checking ${body.get("file").name}…`));
  try {
    fill(result, [...(await parsed(await request("POST", "/workflows/inspect", body))).childNodes]);
  } catch (error) {
    fill(result, notice(error.message));
  }
});

byId("upload").onclick = () => pickFile(".json,application/json", check);
