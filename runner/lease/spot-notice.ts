/** Hears that the machine is about to be taken away. It asks only where it is told to. */
import * as z from 'zod';
import type { Environment } from '../core/execution.ts';
import { pause } from '../core/retry.ts';

/** What AWS gives, for a notice that names no time. */
const NOTICE_MS = 120_000;
/** To kill the job, send the rest of its log and hand it back. */
const LEAVING_MS = 10_000;
/** As AWS advises. */
const POLL_MS = 5000;

const InstanceAction = z.object({ time: z.iso.datetime({ offset: true }) });

export class SpotNotice {
  readonly #given = new AbortController();
  readonly #deadline = new AbortController();
  /** Claim nothing more. */
  readonly given = this.#given.signal;
  /** The job's time is up. */
  readonly deadline = this.#deadline.signal;

  /** Of several notices, the earliest end holds. */
  give(endsAt = Date.now() + NOTICE_MS): void {
    this.#given.abort();
    const leftMs = Math.min(endsAt - Date.now(), NOTICE_MS) - LEAVING_MS;
    setTimeout(() => this.#deadline.abort(), Math.max(0, leftMs)).unref();
  }

  /** Resolves once there is a notice, or on `stop`. */
  async watch(env: Environment, stop: AbortSignal, pollMs = POLL_MS): Promise<void> {
    const { WAGGLE_SPOT_NOTICE_URL: url, WAGGLE_SPOT_TOKEN_URL: tokenUrl } = env;
    while (url && !stop.aborted) {
      const signal = AbortSignal.any([stop, AbortSignal.timeout(POLL_MS)]);
      // No answer is no notice, and the job's lease covers a machine that goes without one.
      const endsAt = await ask(url, tokenUrl, signal).catch(() => undefined);
      if (endsAt !== undefined) return this.give(endsAt);
      await pause(pollMs, stop);
    }
  }
}

/** Never through a proxy: the answer is about this machine. */
async function ask(
  url: string,
  tokenUrl: string | undefined,
  signal: AbortSignal,
): Promise<number | undefined> {
  const headers: Record<string, string> = {};
  if (tokenUrl) {
    const lifetime = { 'x-aws-ec2-metadata-token-ttl-seconds': '60' };
    const reply = await fetch(tokenUrl, { method: 'PUT', headers: lifetime, redirect: 'error', signal });
    headers['x-aws-ec2-metadata-token'] = await reply.text();
  }
  const reply = await fetch(url, { headers, redirect: 'error', signal });
  const body = await reply.text();
  return reply.ok ? Date.parse(InstanceAction.parse(JSON.parse(body)).time) : undefined;
}
