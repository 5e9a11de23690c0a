/** Parses a file and finds its definitions. It blocks its thread, so only `symbols-thread.ts` calls it. */
import TreeSitter, { type Language, type Node, type Query, type QueryMatch } from '@vscode/tree-sitter-wasm';
import { identity, memoize, noop, once, uniqBy } from 'es-toolkit';
import * as z from 'zod';
import { containerFinder, type Scope } from './containers.ts';
import { type Grammar, RUNTIME_FILE, SYMBOL_KINDS } from './languages.ts';
import { readWasm } from './wasm.ts';

const Kind = z.enum(SYMBOL_KINDS);

const HAVE_MEMBERS = new Set(['class', 'interface', 'struct', 'enum', 'module']);

export interface Definition {
  name: string;
  kind: z.infer<typeof Kind>;
  /** The class, or the like, that it belongs to. */
  container?: string;
  /** From 1. */
  line: number;
  /** The name's columns in its line, in UTF-16 units from 0. `end` is the one after it. */
  start: number;
  end: number;
}

const BUDGET = {
  /** The thread's CPU time, which a busy machine does not stretch. It is over ten times what real source takes. */
  microseconds: (characters: number) => 300_000 + 5 * characters,
  /** Patterns that are partly matched at one time. */
  openMatches: 256,
  /** Of the tree. Each step of matching costs more, the deeper it is. */
  depth: 200,
  definitions: 10_000,
  nameCharacters: 200,
};

/** The runtime's buffer holds 5,120 characters. A longer piece would be cut there. */
const PIECE = 4096;

const PAGE_BYTES = 64 * 1024;
const MiB = 1024 * 1024;

declare const WebAssembly: {
  Memory: new (pages: { initial: number; maximum: number }) => { buffer: ArrayBuffer };
};

/** Past its maximum, the runtime aborts. */
const wasmMemory = new WebAssembly.Memory({
  initial: (32 * MiB) / PAGE_BYTES,
  maximum: (256 * MiB) / PAGE_BYTES,
});

export const heapBytes = (): number => wasmMemory.buffer.byteLength;

const startRuntime = once(async () => {
  // The package's types know only `locateFile`.
  const options = {
    wasmMemory,
    wasmBinary: await readWasm(RUNTIME_FILE),
    locateFile: identity<string>,
    printErr: noop,
  };
  await TreeSitter.Parser.init(options);
});

const load = memoize(async ({ file, query }: Grammar): Promise<{ language: Language; query: Query }> => {
  await startRuntime();
  const language = await TreeSitter.Language.load(await readWasm(file));
  return { language, query: new TreeSitter.Query(language, query) };
});

/** Gives the function that finds definitions. If that throws, the runtime's memory is no longer sound. */
export async function extractorFor(grammar: Grammar): Promise<(text: string) => Definition[]> {
  const { language, query } = await load(grammar);
  return (text) => {
    const deadline = cpuMicroseconds() + BUDGET.microseconds(text.length);
    const isOverBudget = (): boolean => cpuMicroseconds() > deadline;
    // A scanner that reads far ahead reports no progress, but it stops where the text seems to end.
    const read = (index: number): string => (isOverBudget() ? '' : text.slice(index, index + PIECE));

    const parser = new TreeSitter.Parser().setLanguage(language);
    const tree = parser.parse(read, null, { progressCallback: isOverBudget });
    parser.delete();
    if (!tree) return [];
    const matches = query.matches(tree.rootNode, {
      progressCallback: isOverBudget,
      matchLimit: BUDGET.openMatches,
      maxStartDepth: BUDGET.depth,
    });
    const definitions = definitionsIn(text, matches);
    tree.delete();
    return definitions;
  };
}

function definitionsIn(text: string, matches: QueryMatch[]): Definition[] {
  const captures = matches
    .sort((a, b) => a.patternIndex - b.patternIndex)
    .flatMap(({ captures }) => captures);
  const named = uniqBy(
    captures.filter(({ name }) => name !== 'scope' && name !== 'extent'),
    ({ node }) => node.startIndex,
  )
    .sort((a, b) => a.node.startIndex - b.node.startIndex)
    .slice(0, BUDGET.definitions);

  const scopeOf = (name: Node | undefined, extent: Node | null | undefined): Scope[] =>
    name && extent && name.endIndex - name.startIndex <= BUDGET.nameCharacters
      ? [{ name: text.slice(name.startIndex, name.endIndex), start: name.endIndex, end: extent.endIndex }]
      : [];
  const containerAt = containerFinder([
    ...named.flatMap(({ name, node }) => (HAVE_MEMBERS.has(name) ? scopeOf(node, node.parent) : [])),
    ...matches.flatMap(({ captures }) => {
      const captured = (as: string) => captures.find(({ name }) => name === as)?.node;
      return scopeOf(captured('scope'), captured('extent'));
    }),
  ]);
  return named.flatMap(({ name, node }) => definitionAt(text, node, name, containerAt(node.startIndex)));
}

function cpuMicroseconds(): number {
  const { user, system } = process.threadCpuUsage();
  return user + system;
}

/** Nothing for a name that the parser made up to get past an error, or that is no word on one line. */
function definitionAt(text: string, node: Node, kind: string, container: string | undefined): Definition[] {
  const name = text.slice(node.startIndex, node.endIndex);
  if (name === '' || name.length > BUDGET.nameCharacters || name.includes('\n')) return [];
  const { row, column } = node.startPosition;
  return [
    { name, kind: Kind.parse(kind), container, line: row + 1, start: column, end: column + name.length },
  ];
}
