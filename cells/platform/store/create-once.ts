import { setTimeout as sleep } from 'node:timers/promises';
import { isNamed } from '../runtime/aws-errors.ts';

const WAITS_MS = [20, 50, 150, 500];

/**
 * Makes a write with `If-None-Match`, and says whether the key was free. S3 answers one that races another with 409,
 * which the SDK does not retry, and which does not say who won. An upload in parts must then begin again.
 */
export async function createOnce(write: () => Promise<unknown>): Promise<boolean> {
  for (let tries = 0; ; tries++) {
    try {
      await write();
      return true;
    } catch (error) {
      if (isNamed(error, 'PreconditionFailed')) return false;
      const waitMs = WAITS_MS[tries];
      if (!isNamed(error, 'ConditionalRequestConflict') || waitMs === undefined) throw error;
      await sleep(waitMs);
    }
  }
}
