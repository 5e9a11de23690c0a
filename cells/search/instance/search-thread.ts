/** The program of a thread in `core/threads.ts`. */
import { parentPort } from 'node:worker_threads';
import { MATCH_TASKS } from '../answering/matching.ts';
import { DOCUMENT_TASKS } from '../core/documents.ts';
import type { Tasks } from '../core/threads.ts';
import { SEGMENT_TASKS } from '../embedded/segments.ts';
import { PLACE_TASKS } from '../places/segments.ts';

const TASKS: Tasks = { ...DOCUMENT_TASKS, ...SEGMENT_TASKS, ...PLACE_TASKS, ...MATCH_TASKS };

parentPort?.on('message', async ({ name, input }: { name: string; input: never[] }) => {
  try {
    parentPort?.postMessage({ value: await TASKS[name]?.(...input) });
  } catch (error) {
    parentPort?.postMessage({ error });
  }
});
parentPort?.postMessage('loaded');
