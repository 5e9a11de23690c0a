import { useEffect, useState } from 'react';
import { type FollowState, followLog } from '../../protocol/client/follow-log.ts';
import { noticeEndedSession } from '../api/queries.ts';
import { client } from '../api/session.ts';
import { Log } from './log.ts';

export interface Reading {
  /** It grows in place: `lines` says how far it had come. */
  log: Log;
  lines: number;
  state: 'loading' | FollowState | 'ended';
  error?: Error;
}

/** The page is drawn at most this often, however fast lines come. */
const DRAW_MS = 50;

/** A tab has a few gigabytes, and the whole log is kept for searching. */
const MOST = { lines: 5_000_000, characters: 500_000_000 };

/** Without an attempt: the latest, and on through any that follow it. A change of `tries` starts over. */
export function useLog(job: string, attempt: number | undefined, tries: number): Reading {
  const [reading, setReading] = useState<Reading>(() => ({ log: new Log(0), lines: 0, state: 'loading' }));

  // biome-ignore lint/correctness/useExhaustiveDependencies: `tries` is there to run it again
  useEffect(() => {
    const stop = new AbortController();
    let latest: Reading = { log: new Log(0), lines: 0, state: 'loading' };
    let timer: number | undefined;
    const update = (changes: Partial<Reading>): void => {
      latest = { ...latest, ...changes };
      if (timer !== undefined) return;
      timer = setTimeout(() => {
        timer = undefined;
        if (!stop.signal.aborted) setReading(latest);
      }, DRAW_MS);
    };

    async function read(): Promise<void> {
      const options = { attempt, signal: stop.signal, edge: location.origin };
      for await (const batch of followLog(client(), job, {
        ...options,
        onState: (state) => update({ state }),
      })) {
        const log = batch.attempt === latest.log.attempt ? latest.log : new Log(batch.attempt);
        log.append(batch.lines);
        update({
          log,
          lines: log.lines.length,
          state: latest.state === 'waiting' ? 'loading' : latest.state,
        });
        if (log.lines.length > MOST.lines || log.characters > MOST.characters) {
          throw new Error(
            `this is as much of the log as a page can hold. "waggle logs ${job}" prints all of it`,
          );
        }
      }
    }

    read().then(
      () => update({ state: 'ended' }),
      (error: Error) => {
        noticeEndedSession(error);
        update({ state: 'ended', error });
      },
    );
    return () => stop.abort();
  }, [job, attempt, tries]);

  return reading;
}
