/** Parsing an expression is most of what a call costs dynalite, and the cell has only a few dozen of them. */
import { LRUCache } from 'lru-cache';

interface Context {
  attrNames?: Record<string, string>;
  attrVals?: Record<string, object>;
  unusedAttrNames: Record<string, true>;
  unusedAttrVals: Record<string, true>;
}

interface Parser {
  parse(text: string, options: { context: Context }): unknown;
}

/** Makes the parser reuse an earlier tree for the same text, names and types, with this call's values put in. */
export function parseOnce(parser: Parser): void {
  const { parse } = parser;
  const trees = new LRUCache<string, { tree: object; slots: Map<unknown, string>; used: string[] }>({
    max: 500,
  });
  parser.parse = (text, options) => {
    const { attrNames, attrVals = {}, unusedAttrNames, unusedAttrVals } = options.context;
    const values = Object.entries(attrVals);
    const types = values.map(([name, value]) => name + Object.keys(value));
    const key = `${text} ${types} ${JSON.stringify(attrNames)}`;
    const known = trees.get(key);
    if (!known) {
      const tree = parse(text, options);
      // A refusal is a string.
      if (typeof tree !== 'object' || !tree) return tree;
      const slots = new Map(values.map(([name, value]) => [value, name]));
      trees.set(key, { tree, slots, used: text.match(/[#:]\w+/g) ?? [] });
      return parser.parse(text, options);
    }

    for (const name of known.used) delete (name[0] === '#' ? unusedAttrNames : unusedAttrVals)[name];
    const filled = (node: unknown): unknown => {
      if (typeof node !== 'object' || node === null) return node;
      const slot = known.slots.get(node);
      if (slot) return attrVals[slot];
      if (Array.isArray(node)) return node.map(filled);
      const copy: Record<string, unknown> = {};
      for (const [name, inner] of Object.entries(node)) copy[name] = filled(inner);
      return copy;
    };
    return filled(known.tree);
  };
}
