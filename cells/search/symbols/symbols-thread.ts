/** The thread of `symbols.ts`. A grammar that cannot be loaded ends it with the error. */
import { parentPort } from 'node:worker_threads';
import { type Definition, extractorFor, heapBytes } from './extract.ts';
import { GRAMMARS } from './languages.ts';

export interface ParseRequest {
  language: string;
  text: string;
}

export interface ParseReply {
  definitions: Definition[];
  /** False if the thread is to be replaced. */
  reusable: boolean;
}

/** WebAssembly's memory never shrinks. Only the end of the thread gives it back. */
const KEPT_HEAP_BYTES = 128 * 1024 * 1024;

async function answer({ language, text }: ParseRequest): Promise<ParseReply> {
  const grammar = GRAMMARS.get(language);
  if (!grammar) throw new Error(`there is no grammar for ${language}`);
  const extract = await extractorFor(grammar);
  try {
    return { definitions: extract(text), reusable: heapBytes() <= KEPT_HEAP_BYTES };
  } catch {
    // The file has used up the runtime's memory or its stack.
    return { definitions: [], reusable: false };
  }
}

parentPort?.on('message', async (request: ParseRequest) => parentPort?.postMessage(await answer(request)));
