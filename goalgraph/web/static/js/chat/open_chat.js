// The chat on screen, and the loop that plays its turns. Each part of the page redraws on "change".
import { get, pause, post } from "../parts/http.js";

const BETWEEN_TURNS = 900; // milliseconds, so that a person can follow; Rapid leaves it out
const BETWEEN_GLANCES = 1000;

export class OpenChat extends EventTarget {
  data = null;
  failure = "";
  activity = "";
  /** The agent whose turn is under way, whoever has been muted since it began. */
  speakerId = null;
  /** Settles when the settings that were just typed are saved. What the user does next must wait for that. */
  saved = Promise.resolve();
  #run = null;

  get id() {
    return this.data?.session_id;
  }

  get playing() {
    return this.#run !== null;
  }

  onChange(redraw) {
    this.addEventListener("change", () => this.data && redraw(this.data));
  }

  /** A chat that is left stops after the turn under way. */
  show(data) {
    if (data?.session_id !== this.id) [this.#run, this.failure] = [null, ""];
    this.data = data;
    this.dispatchEvent(new Event("change"));
  }

  /** For any route that answers with the chat. */
  async act(path, body) {
    const id = this.id;
    await this.saved;
    const data = await post(path, body, id);
    this.failure = "";
    if (this.id === id) this.show(data);
  }

  /** For a change of settings. */
  save(path, change) {
    const saving = post(path, change, this.id).then(() => this.refresh());
    this.saved = Promise.allSettled([this.saved, saving]);
    return saving;
  }

  /** Generates turns for as long as the server says that more are due. */
  play() {
    return this.#keepOn("play");
  }

  /** Only looks on, while another tab, a script or this page before a reload has a turn under way. */
  follow() {
    return this.#keepOn("generating");
  }

  async stop() {
    this.#run = null;
    await post("/interrupt", {}, this.id);
    await this.refresh();
  }

  async refresh() {
    if (!this.data) return;
    const data = await get("/check_session", this.id);
    if (data.session_id === this.id) this.show(data);
  }

  async #keepOn(flag) {
    const run = (this.#run = { id: this.id });
    [this.failure, this.activity, this.speakerId] = ["", "", null];
    this.show(this.data);
    this.#watch(run);
    try {
      while (this.#run === run && this.data[flag]) await this.#playTurn(run);
    } catch (error) {
      if (this.#run === run) this.failure = error.message;
    }
    if (this.#run === run) this.#run = null;
    this.show(this.data);
  }

  async #playTurn(run) {
    if (this.data.generating) return pause(BETWEEN_GLANCES).then(() => this.refresh());
    const { messages: known, turns } = this.data;
    this.speakerId = this.data.next_agent_id;
    const data = await get(`/generate?since=${known.length}`, run.id);
    if (this.#run !== run) return;
    [this.activity, this.speakerId] = ["", null];
    if (data.turns !== turns + 1) return this.refresh(); // it was stopped, or changed in another tab
    this.show({ ...data, generating: false, messages: [...known, ...data.messages] });
    if (data.play && !data.fast_graph_run) await pause(BETWEEN_TURNS);
  }

  /** A long wait has a reason, such as a download or a rate limit. */
  async #watch(run) {
    for (await pause(BETWEEN_GLANCES); this.#run === run; await pause(BETWEEN_GLANCES)) {
      const { activity = "" } = await get(`/check_session?since=${this.data.messages.length}`, run.id).catch(
        () => ({}),
      );
      if (this.#run !== run || activity === this.activity) continue;
      this.activity = activity;
      this.show(this.data);
    }
  }
}
