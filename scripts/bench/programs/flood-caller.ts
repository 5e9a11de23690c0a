/** The thread that floods. It posts once as it starts, and then the number of refusals that it met. */
import { parentPort, workerData } from 'node:worker_threads';
import pMap from 'p-map';
import * as z from 'zod';
import { lightFetch } from '../../../local/host/light-fetch.ts';
import { lookUpCache } from '../../../protocol/ci/cache.ts';
import { Client, type Send } from '../../../protocol/client/client.ts';
import { range } from '../core/scenario.ts';

const Flood = z.object({
  url: z.string(),
  tokens: z.array(z.string()),
  calls: z.int(),
  atOnce: z.int(),
  obeys: z.boolean(),
});
export type Flood = z.infer<typeof Flood>;

const { url, tokens, calls, atOnce, obeys } = Flood.parse(workerData);
let refusals = 0;

const send: Send = async (target, init) => {
  for (;;) {
    // Without the client's time-out, which is for one try.
    const reply = await lightFetch(target, { ...init, signal: undefined });
    if (reply.status === 429) refusals++;
    if (reply.status !== 429 || obeys) return reply;
  }
};

const clients = tokens.map((token) => new Client({ url, token, fetch: send }));
parentPort?.postMessage('started');
await pMap(
  range(calls),
  (n) => clients[n % clients.length]?.call(lookUpCache, { keys: [`key-${n}`], version: 'v' }),
  {
    concurrency: atOnce,
  },
);
parentPort?.postMessage(refusals);
