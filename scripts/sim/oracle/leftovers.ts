/** Once all has ended, no slot is held, no group has a member, no ticket waits and nothing is due. */

import { queueName } from '../../../cells/platform/config/topology.ts';
import { keyOf } from '../../../cells/platform/store/item.ts';
import type { Invariant } from './invariant.ts';

export const leftovers: Invariant = ({ world, cells, history }) => {
  /**
   * Tickets that a fault made land after their job had left the queue. The scheduler never hears of these, and
   * they cost one refused offer when their tenant next uses the pool.
   */
  const strays = new Set<string>();
  world.listen((fact) => {
    if (fact.kind !== 'write' || !fact.pk.startsWith('tickets#') || !fact.item) return;
    const { job, epoch }: { job: string; epoch: number } = JSON.parse(fact.item.content?.S ?? '');
    const { status } = history.job(job);
    if (world.faults.counts.size > 0 && (status.state !== 'queued' || status.epoch !== epoch))
      strays.add(fact.sk);
  });

  return {
    pending: () =>
      cells.flatMap((cell) => [
        ...cell.dynamodb.items().flatMap((item) => {
          const { pk, sk } = keyOf(item);
          if (pk.startsWith('slots#'))
            return item.holders?.SS?.map((holder) => `${pk} holds ${holder}`) ?? [];
          if (pk.startsWith('tickets#')) return strays.has(sk) ? [] : `${pk} holds ${sk}`;
          // A pool's ledger and its fleet are always due again. A group is due for as long as it has a member.
          return item.dueAt && !/^(ledger|fleet)#/.test(pk) ? `${pk} is still due` : [];
        }),
        ...(['intake', 'runs'] as const).flatMap((queue) =>
          cell.sqs
            .queue(queueName(cell.name, queue))
            .bodies.map((body) => `the ${queue} queue holds ${body}`),
        ),
      ]),
  };
};
