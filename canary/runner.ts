/** A runner that speaks the protocol and executes nothing. */

import {
  type Assignment,
  claimOffer,
  completeJob,
  getSnapshot,
  heartbeat,
  polledOffer,
  signOfferPoll,
} from '../protocol/ci/runner.ts';
import type { Client } from '../protocol/client/client.ts';
import { sendSigned } from './signed.ts';

interface Serving {
  run: string;
  /** Take no further offer. */
  over: AbortSignal;
  /** Drop everything. */
  signal: AbortSignal;
}

/** Two canaries at once share the pool, so this serves any job that it is offered until it has served its own. */
export async function serveUntilOwnJob(client: Client, { run, over, signal }: Serving): Promise<void> {
  const polling = AbortSignal.any([over, signal]);
  try {
    for (;;) {
      const { url, headers, body } = await client.call(signOfferPoll, {}, { signal: polling });
      const polled = await sendSigned(url, { method: 'POST', headers, body, signal: polling });
      const offer = polledOffer(polled);
      if (!offer) continue;
      const claim = { offer: offer.Body, receipt: offer.ReceiptHandle, claimId: crypto.randomUUID() };
      const reply = await client.call(claimOffer, { ...claim, runner: 'canary' }, { signal });
      if (!reply.claimed) continue;
      await serve(client.withToken(reply.assignment.leaseToken), reply.assignment, signal);
      if (reply.assignment.run === run) return;
    }
  } catch (error) {
    if (!over.aborted) throw error;
  }
}

/** The job's variable, secret and snapshot all hold the same word, which goes into its log. */
async function serve(lease: Client, { frame, secrets }: Assignment, signal: AbortSignal): Promise<void> {
  const word = frame.contexts.vars.WORD ?? '';
  const { downloadUrls } = await lease.call(getSnapshot, {}, { signal });
  const parts = await Promise.all(downloadUrls.map((url) => sendSigned(url, { signal })));
  const chunk = { sequence: 0, entries: [{ step: 0, at: Date.now(), text: word }] };
  await lease.call(heartbeat, { chunk }, { signal });

  const given = { secret: secrets.WORD, snapshot: parts.join('') };
  const [wrong] = Object.entries(given).find(([, text]) => text !== word) ?? [];
  const outcome = wrong
    ? { conclusion: 'failure' as const, reason: `the ${wrong} is not the one that was sent` }
    : { conclusion: 'success' as const };
  await lease.call(completeJob, { outcome }, { signal });
}
