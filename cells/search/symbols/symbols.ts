/**
 * The definitions in a file, from tree-sitter. Grammars have scanners written in C, which a strange file can crash or
 * keep busy. So they run on a thread of their own, which is replaced when that happens.
 */
import { once } from 'node:events';
import { extname } from 'node:path';
import { Worker } from 'node:worker_threads';
import pLimit from 'p-limit';
import type { Definition } from './extract.ts';
import { GRAMMARS } from './languages.ts';
import type { ParseReply, ParseRequest } from './symbols-thread.ts';

export type { Definition };

/** A larger file is hardly written by a person, and its tree can take a hundred times its size. */
const MOST_CHARACTERS = 512 * 1024;
/** For what the thread's own budget cannot see: a scanner that loops without reading. */
const HANG_MS = 20_000;
const IDLE_MS = 60_000;

const inTurn = pLimit(1);
let thread: Worker | undefined;
let idle: NodeJS.Timeout | undefined;

/** `language` is Linguist's name for it. */
export function hasSymbols(language: string | undefined): language is string {
  return language !== undefined && GRAMMARS.has(language);
}

/** In the file's order. A language without a grammar has none, and a file beyond the budget has fewer or none. */
export async function symbolsOf(language: string | undefined, text: string): Promise<Definition[]> {
  if (!hasSymbols(language) || text.length > MOST_CHARACTERS) return [];
  return await inTurn(parseOnThread, { language, text });
}

async function parseOnThread(request: ParseRequest): Promise<Definition[]> {
  clearTimeout(idle);
  // `.ts` beside the source, `.js` or `.mjs` beside a bundle.
  thread ??= new Worker(new URL(`symbols-thread${extname(import.meta.url)}`, import.meta.url), {
    execArgv: ['--no-warnings'],
  });
  const signal = AbortSignal.timeout(HANG_MS);
  let reply: ParseReply = { definitions: [], reusable: false };
  try {
    thread.ref();
    thread.postMessage(request);
    [reply] = await once(thread, 'message', { signal });
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    thread.unref();
    if (reply.reusable) idle = setTimeout(endThread, IDLE_MS).unref();
    else endThread();
  }
  return reply.definitions;
}

function endThread(): void {
  void thread?.terminate();
  thread = undefined;
}
