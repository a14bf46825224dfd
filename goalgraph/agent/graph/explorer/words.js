// How every search box matches what is typed in it.

const ACCENTS = /[\u0300-\u036f]/g;
const plain = (text) => text.normalize("NFKD").replace(ACCENTS, "").toLowerCase();

/** Gives a test of whether a text holds all the words of `query`, in any order and case, with or without accents. */
export function matcher(query) {
  const words = plain(query).split(/\s+/);
  return (text) => {
    const searched = plain(text);
    return words.every((word) => searched.includes(word));
  };
}
