/** A lease is one runner's, for as long as it was promised. Once it is gone, nothing that runner sends counts. */
import { readLog } from '../../../protocol/ci/logs.ts';
import { SKEW_MS } from '../core/faults.ts';
import type { Hold } from '../world/facts.ts';
import { isLeased, markOf, nameOf } from '../world/history.ts';
import type { Invariant } from './invariant.ts';

export const fence: Invariant = ({ world, history, cell, tokens }, fail) => {
  const { timeline } = world;
  const byToken = new Map<string | undefined, Hold>();
  /** By attempt: until when its runner was told that it has the job, and when the cell took it away. */
  const promisedUntil = new Map<string, number>();
  const takenAt = new Map<string, number>();
  const markFor = ({ assignment }: Hold) => markOf(assignment.job, assignment.attempt);
  const checkPromise = (mark: string): void => {
    const early = (promisedUntil.get(mark) ?? 0) - (takenAt.get(mark) ?? Infinity);
    if (early > 2 * SKEW_MS)
      fail(`attempt ${mark} lost its lease ${early} ms before the end that its runner was given`);
  };

  world.listen((fact) => {
    switch (fact.kind) {
      case 'claimed':
      case 'renewed': {
        const mark = markFor(fact.hold);
        if (fact.kind === 'claimed' && promisedUntil.has(mark)) fail(`attempt ${mark} was given out twice`);
        byToken.set(fact.hold.assignment.leaseToken, fact.hold);
        promisedUntil.set(mark, fact.sentAt + fact.leaseMs);
        return checkPromise(mark);
      }
      case 'reported': {
        const mark = markFor(fact.hold);
        const { conclusion } = history.job(fact.hold.assignment.job).status;
        if (takenAt.has(mark) || conclusion !== fact.outcome.conclusion) {
          fail(`attempt ${mark} was told that its ${fact.outcome.conclusion} counts, and it does not`);
        }
        return;
      }
      case 'job': {
        const { job, before, by } = fact;
        const current = isLeased(before) ? markOf(job.id, before?.attempts ?? 0) : undefined;
        const writer = byToken.get(by.token);
        if (writer && markFor(writer) !== current) {
          fail(`the stale attempt ${markFor(writer)} wrote to job ${nameOf(job)}`);
        } else if (!writer && current && !isLeased(job.status)) {
          takenAt.set(current, timeline.now);
          checkPromise(current);
        }
      }
    }
  });

  return {
    async atRest() {
      for (const { id, run, status } of history.jobs.values()) {
        if (status.attempts < 2) continue;
        const { reply } = await cell.gateway.call(tokens.member(run.event.tenant), readLog, { job: id });
        // The only error is the cell's own last line, for a runner that was lost.
        const sent = reply.entries.at(-1)?.kind === 'error' ? reply.entries.slice(0, -1) : reply.entries;
        const foreign = sent.find(({ text }) => text !== markOf(id, status.attempts));
        if (foreign) fail(`the log of attempt ${markOf(id, status.attempts)} has a line of ${foreign.text}`);
      }
    },
  };
};
