/** Of the strings that begin alike, what follows. Edges are by their first character. */
interface Node {
  edge: string;
  /** A string of the set ends here. */
  final: boolean;
  children?: Map<number, Node>;
}

export interface Span {
  start: number;
  end: number;
}

/** The filter looks at this many characters of a string's start: one byte of each fills 32 bits. */
const WIDEST_PREFIX = 4;
const FILTER_BITS = 20;

/**
 * Finds many strings in a text, in a time that does not depend on their number. A bit table of the strings'
 * first characters rules out nearly every position, and a radix tree decides the rest.
 *
 * Aho–Corasick libraries do not fit: steps add secrets between any two lines, and each addition would
 * rebuild an automaton that has a state for every character.
 */
export class StringSet {
  readonly #root: Node = { edge: '', final: false };
  readonly #filter = new Int32Array(2 ** FILTER_BITS / 32);
  /** The lengths of the prefixes in the filter. All but the shortest strings have the widest. */
  readonly #widths = new Set<number>();
  #longest = 0;

  get longest(): number {
    return this.#longest;
  }

  add(string: string): void {
    if (string === '') return;
    const width = Math.min(string.length, WIDEST_PREFIX);
    let prefix = 0;
    for (let at = 0; at < width; at++) prefix = shiftIn(prefix, string.charCodeAt(at));
    const bit = bitOf(prefix);
    this.#filter[bit >>> 5] = (this.#filter[bit >>> 5] ?? 0) | (1 << bit);
    this.#widths.add(width);
    this.#longest = Math.max(this.#longest, string.length);
    insert(this.#root, string);
  }

  /** The longest match at each position that has one, in order. They may overlap. */
  find(text: string): Span[] {
    const spans: Span[] = [];
    for (const width of this.#widths) this.#scan(text, width, spans);
    return spans.sort((a, b) => a.start - b.start);
  }

  #scan(text: string, width: number, spans: Span[]): void {
    const filter = this.#filter;
    const kept = -1 >>> (8 * (WIDEST_PREFIX - width));
    let prefix = 0;
    for (let at = 0; at < text.length; at++) {
      prefix = shiftIn(prefix, text.charCodeAt(at)) & kept;
      const bit = bitOf(prefix);
      if (((filter[bit >>> 5] ?? 0) & (1 << bit)) === 0 || at + 1 < width) continue;
      const start = at + 1 - width;
      const end = endOfLongest(this.#root, text, start);
      // A match of another width is that width's to report.
      if (Math.min(end - start, WIDEST_PREFIX) === width) spans.push({ start, end });
    }
  }
}

function shiftIn(prefix: number, code: number): number {
  return (prefix << 8) | (code & 0xff);
}

/** Fibonacci hashing. */
function bitOf(prefix: number): number {
  return Math.imul(prefix, 0x9e3779b1) >>> (32 - FILTER_BITS);
}

function insert(root: Node, string: string): void {
  let node = root;
  for (let at = 0; at < string.length; at += node.edge.length) {
    node.children ??= new Map();
    const next = node.children.get(string.charCodeAt(at)) ?? { edge: string.slice(at), final: false };
    node.children.set(string.charCodeAt(at), next);
    if (!string.startsWith(next.edge, at)) {
      let shared = 1;
      while (next.edge[shared] === string[at + shared]) shared++;
      const rest = { ...next, edge: next.edge.slice(shared) };
      next.edge = next.edge.slice(0, shared);
      next.final = false;
      next.children = new Map([[rest.edge.charCodeAt(0), rest]]);
    }
    node = next;
  }
  node.final = true;
}

function endOfLongest(root: Node, text: string, start: number): number {
  let [at, end] = [start, start];
  let node = root.children?.get(text.charCodeAt(at));
  while (node && text.startsWith(node.edge, at)) {
    at += node.edge.length;
    if (node.final) end = at;
    node = node.children?.get(text.charCodeAt(at));
  }
  return end;
}
