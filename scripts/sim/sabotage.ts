/** Takes a safeguard out of the cell's source as it loads, to show that the oracle notices. The files stay as they are. */
import { registerHooks } from 'node:module';

interface Cut {
  file: string;
  text: string;
  becomes: string;
}

export const CUTS = new Map<string, Cut>(
  Object.entries({
    'shared-copy': { file: 'cells/ci/archives/blob.ts', text: 'each !== copy', becomes: 'true' },
    'epoch-check': {
      file: 'cells/ci/jobs/credentials.ts',
      text: ' && job.epoch === credential.epoch',
      becomes: '',
    },
    'cap-check': {
      file: 'cells/ci/scheduler/slots.ts',
      text: 'size(holders) < :',
      becomes: 'size(holders) <= :',
    },
    'slot-audit': {
      file: 'cells/ci/dispatch/upkeep.ts',
      text: 'if (!isHeldBy(job, slot))',
      becomes: 'if (false)',
    },
    'max-parallel': { file: 'cells/ci/runs/progress.ts', text: 'room-- <= 0', becomes: 'room-- < 0' },
    needs: {
      file: 'cells/ci/runs/progress.ts',
      text: 'node.needs.every(',
      becomes: 'node.needs.slice(1).every(',
    },
    'group-lock': { file: 'cells/ci/groups/group.ts', text: " || standing === 'evicted'", becomes: '' },
    'push-order': {
      file: 'cells/ci/orchestrator/outbox.ts',
      text: '...name, askedAt,',
      becomes: '...name, askedAt: cell.clock.now(),',
    },
    'fork-groups': { file: 'cells/ci/groups/store.ts', text: "fork ?? ''", becomes: "''" },
    'cancel-in-progress': {
      file: 'cells/ci/groups/group.ts',
      text: "member.standing === 'holding' && cancelInProgress",
      becomes: 'false',
    },
    'create-once': {
      file: 'cells/ci/orchestrator/outbox.ts',
      text: 'job ?? create(order,',
      becomes: 'create(order,',
    },
    'pool-owner': { file: 'cells/ci/scheduler/routing.ts', text: 'pool.tenant === tenant', becomes: 'true' },
    'ticket-removal': {
      file: 'cells/ci/dispatch/claim.ts',
      text: 'spent && deleteTicket',
      becomes: 'false && deleteTicket',
    },
    'usage-once': {
      file: 'cells/ci/orchestrator/orchestrate.ts',
      text: "?.state !== 'active') continue;",
      becomes: "?.state === 'held') continue;",
    },
    'event-ceding': {
      file: 'cells/ci/intake/worker.ts',
      text: "owner?.arrival?.phase === 'tethered'",
      becomes: 'false',
    },
    'group-owner': {
      file: 'cells/ci/groups/ownership.ts',
      text: 'ownership?.here === false',
      becomes: 'false',
    },
    'cap-split': { file: 'cells/lifecycle/moves/arrival.ts', text: 'await reserveSlots(', becomes: 'void (' },
    lending: {
      file: 'cells/ci/scheduler/loans.ts',
      text: 'const spare = cap - own - theirs;',
      becomes: 'return Math.ceil(cap / 2); const spare = 0;',
    },
    'loan-promise': {
      file: 'cells/ci/scheduler/loans.ts',
      text: 'Math.min(standIns, capacity - jobs)',
      becomes: 'standIns',
    },
    'destination-hold': {
      file: 'cells/webhooks/destination.ts',
      text: 'if (holder) return holder.until;',
      becomes: '',
    },
    'start-announcement': {
      file: 'cells/ci/dispatch/claim.ts',
      text: 'job && startedHere &&',
      becomes: 'false &&',
    },
    'single-use': {
      file: 'cells/ci/dispatch/claim.ts',
      text: 'machine && !(await spendOn(',
      becomes: 'false && !(await spendOn(',
    },
    'busy-check': {
      file: 'cells/ci/fleet/machine.ts',
      text: 'isSpare(machine) ? retire(machine, at) : machine',
      becomes: 'retire(machine, at)',
    },
    'ref-check': { file: 'cells/git/log/judge.ts', text: 'current === before', becomes: 'true' },
    'push-ids': { file: 'cells/git/log/judge.ts', text: 'if (earlier)', becomes: 'if (false)' },
    'own-entry': {
      file: 'cells/git/log/ref-log.ts',
      text: '(await this.#catchUp(base)) === entry.id',
      becomes: 'true',
    },
    'catch-up': {
      file: 'cells/git/log/ref-log.ts',
      text: 'await this.#catchUp(this.#state);',
      becomes: '',
    },
    'collection-check': {
      file: 'cells/git/log/judge.ts',
      text: 'proposal.collection !== state.collection.sequence',
      becomes: 'false',
    },
    horizon: {
      file: 'cells/git/log/judge.ts',
      text: 'uploadTime(upload) < horizon.before',
      becomes: 'false',
    },
    'own-result': {
      file: 'cells/pulls/queue/worker/advance.ts',
      text: 'snapshot.resultOf(group)',
      becomes: 'snapshot.resultOf(queue.groups[0])',
    },
    'chain-check': {
      file: 'cells/pulls/queue/decisions/edits.ts',
      text: ' || built.onto !== tip',
      becomes: '',
    },
    'landing-record': {
      file: 'cells/pulls/queue/decisions/landing.ts',
      text: 'if (tip === undefined)',
      becomes: 'if (tip === undefined && refs.get(refOf(queue)) === group.sha)',
    },
    'batch-split': {
      file: 'cells/pulls/queue/decisions/blame.ts',
      text: ' && others.length === 0',
      becomes: '',
    },
    'run-cancelling': {
      file: 'cells/pulls/queue/decisions/edits.ts',
      text: 'group.failure ? [destroyed]',
      becomes: 'true ? [destroyed]',
    },
    'cause-removal': {
      file: 'cells/pulls/queue/decisions/blame.ts',
      text: 'if (!suspect || awaitingBaseTest(queue))',
      becomes: 'if (true)',
    },
    'wake-up': { file: 'cells/ci/dispatch/follow-up.ts', text: 'if (!wasFull) return;', becomes: 'return;' },
  }),
);

export function applyCut({ file, text, becomes }: Cut, source: string): string {
  const parts = source.split(text);
  if (parts.length !== 2)
    throw new Error(`the sabotage no longer applies: ${file} must have "${text}" exactly once`);
  return parts.join(becomes);
}

/** Call it before the cell is imported, and what it returns afterwards. */
export function sabotage(cut: Cut): () => void {
  const target = new URL(`../../${cut.file}`, import.meta.url).href;
  let made = false;
  registerHooks({
    load(url, context, next) {
      const loaded = next(url, context);
      if (url !== target) return loaded;
      const { source = '' } = loaded;
      made = true;
      return {
        ...loaded,
        source: applyCut(cut, typeof source === 'string' ? source : new TextDecoder().decode(source)),
      };
    },
  });
  return () => {
    if (!made) throw new Error(`the sabotage no longer applies: the cell does not load ${cut.file}`);
  };
}
