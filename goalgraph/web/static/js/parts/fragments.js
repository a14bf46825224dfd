// Parts of a page that the server renders, with every value escaped, and that are fetched again while they change.
import { request } from "./http.js";

export const parsed = async (response) => new DOMParser().parseFromString(await response.text(), "text/html").body;

const lastSeen = new WeakMap();

/** Keeps the reader's place: what is unfolded, and which link has the focus. True if anything changed. */
export function swap(part, fresh) {
  const markup = fresh.innerHTML;
  if (markup === (lastSeen.get(part) ?? part.innerHTML)) return false;
  lastSeen.set(part, markup);
  const unfolded = [...part.querySelectorAll("details")].map((each) => each.open);
  const focused = part.contains(document.activeElement) && document.activeElement.href;
  part.replaceChildren(...fresh.childNodes);
  part.querySelectorAll("details").forEach((each, index) => (each.open ||= unfolded[index]));
  if (focused) [...part.querySelectorAll("a")].find((link) => link.href === focused)?.focus({ preventScroll: true });
  return true;
}

/** Brings each part marked `data-live` up to date. True if any changed. */
export async function refreshLiveParts() {
  const page = await parsed(await request("GET", location.href));
  const changes = [...document.querySelectorAll("[data-live]")].map((part) => {
    const fresh = page.querySelector(`#${part.id}`);
    part.toggleAttribute("data-settled", fresh.hasAttribute("data-settled"));
    return swap(part, fresh);
  });
  return changes.includes(true);
}
