/** Patterns of paths and refs. Anybody can write one, so they are matched without the backtracking of a regular expression. */

const PARTS = /(?<=\/)\*\*\/|\*+|\?|[^*?]+/g;

/** `?` stands for one character and `*` for any number, but for a slash. `**` stands for anything, or for no folder. */
export function wildcard(pattern: string): (text: string) => boolean {
  const parts = pattern.match(PARTS) ?? [];
  const literals = parts.filter((part) => !/^[*?]/.test(part));
  return (text) => {
    if (!literals.every((literal) => text.includes(literal))) return false;
    let ends = [0];
    for (const part of parts) {
      ends = after(part, ends, text);
      if (ends.length === 0) return false;
    }
    return ends.includes(text.length);
  };
}

/** All the places in `text` where the part can end, in order. */
function after(part: string, starts: number[], text: string): number[] {
  if (part === '?') return starts.filter((at) => at < text.length && text[at] !== '/').map((at) => at + 1);
  if (part === '**/') return afterStars(starts, text, true).filter((at) => text[at - 1] === '/');
  if (part.startsWith('*')) return afterStars(starts, text, part.length > 1);
  return starts.filter((at) => text.startsWith(part, at)).map((at) => at + part.length);
}

function afterStars(starts: number[], text: string, crossesSlashes: boolean): number[] {
  const ends: number[] = [];
  for (const start of starts) {
    if (start <= (ends.at(-1) ?? -1)) continue;
    const slash = crossesSlashes ? -1 : text.indexOf('/', start);
    for (let at = start; at <= (slash < 0 ? text.length : slash); at++) ends.push(at);
  }
  return ends;
}
