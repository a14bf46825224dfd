// Calls to the server. Whatever goes wrong becomes a Refusal, whose message is a sentence for the user.
import { h } from "./dom.js";
import { toast } from "./toast.js";

export class Refusal extends Error {
  name = "Refusal";
}

export async function request(method, path, body, chatId, signal) {
  const isJson = body !== undefined && !(body instanceof FormData);
  const headers = { ...(isJson && { "Content-Type": "application/json" }), ...(chatId && { "X-Chat-Id": chatId }) };
  const content = isJson ? JSON.stringify(body) : body;
  const response = await fetch(path, { method, headers, body: content, signal }).catch(() => {
    throw new Refusal("GoalGraph does not answer. Check that goalgraph serve is still running.");
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  const reason = problem.error ?? `The server failed (${response.status}). Its log is in the Developer view.`;
  throw Object.assign(new Refusal(reason), { status: response.status });
}

export const send = async (...details) => (await request(...details)).json();
export const get = (path, chatId) => send("GET", path, undefined, chatId);
export const post = (path, body = {}, chatId) => send("POST", path, body, chatId);

export function save(blob, name) {
  const link = h("a", { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** Fetched first, so that a refusal is shown rather than saved as a file. */
export async function download(path, chatId) {
  const response = await request("GET", path, undefined, chatId);
  const name = response.headers.get("Content-Disposition").split("filename*=UTF-8''")[1];
  save(await response.blob(), decodeURIComponent(name));
}

/** Calls that come while `work` is under way become one more call after it, so answers never cross or pile up. */
export function oneAtATime(work) {
  let [running, due] = [null, null];
  async function catchUp() {
    while (due) {
      const details = due;
      due = null;
      await work(...details);
    }
  }
  return (...details) => {
    due = details;
    return (running ??= catchUp().finally(() => (running = null)));
  };
}

export const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));

/**
 * Repeats `work` for as long as it returns true. Slow work is done less often, and none in a hidden tab.
 * A poll that fails is tried again, and the page says that it is out of date until one succeeds.
 */
export async function keepUp(work, least = 2000) {
  let warning = null;
  for (let wait = least, goesOn = true; goesOn;) {
    await pause(wait);
    if (document.hidden) continue;
    const began = performance.now();
    try {
      goesOn = await work();
      wait = Math.max(least, 4 * (performance.now() - began));
      warning?.remove();
      warning = null;
    } catch (error) {
      warning ??= toast(`${error.message} This page is out of date, and keeps trying.`, { failed: true });
      if (error.name !== "Refusal") reportError(error);
    }
  }
}
