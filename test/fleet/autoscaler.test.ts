/** How many machines are launched, how fast, and by which provider. */
import { randomUUID } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { sweepMachine } from '../../cells/ci/dispatch/machine-upkeep.ts';
import { autoscale } from '../../cells/ci/fleet/autoscaler.ts';
import { readFleet, wakeAutoscaler } from '../../cells/ci/fleet/fleet.ts';
import { bookInTable } from '../../cells/ci/fleet/launch-rate.ts';
import { readMachine } from '../../cells/ci/fleet/machines.ts';
import { orderPool } from '../../cells/ci/fleet/pool-admin.ts';
import { Pace } from '../../cells/ci/fleet/providers/pace.ts';
import { closeCohorts, enrol } from '../../cells/ci/fleet/roster.ts';
import { readLedger, replaceLedger } from '../../cells/ci/scheduler/ledger.ts';
import { NoCapacity, ProviderFault, Throttled } from '../../cells/platform/runtime/provider.ts';
import { changePool, PoolOrder } from '../../protocol/ci/pools.ts';
import { Provision } from '../../protocol/ci/provisions.ts';
import { signOfferPoll } from '../../protocol/ci/runner.ts';
import { finish, workflow } from '../cells/fixtures.ts';
import { until } from '../support/stack.ts';
import { startStandIn } from './aws/stand-in.ts';
import { cellAt, ec2, FARGATE, fargate, fleet, MINUTE, SPOT, stack, useCell } from './fixtures.ts';
import { PaperProvider } from './paper.ts';
import { orderOf } from './provider-contract.ts';

useCell();

/** A cell whose local provider can launch `burst` machines in all, from a bucket that no other test draws on. */
function rationed(burst: number, beforeTaking = async () => {}) {
  const local = new PaperProvider();
  local.limits = { perOrder: 1, burst, perSecond: 0.0001 };
  const cell = cellAt(0, { local, fargate });
  const [change, sk] = [cell.table.change.bind(cell.table), randomUUID()];
  cell.table.change = async (kind, key, ...rest) => {
    if (key.pk !== 'launch-rate#local') return change(kind, key, ...rest);
    await beforeTaking();
    return change(kind, { ...key, sk }, ...rest);
  };
  async function wanting(min: number, ...next) {
    const { pool } = await fleet();
    const providers = [{ provider: 'local' }, ...next];
    await orderPool(cell, PoolOrder.parse({ name: pool, labels: [pool], providers, min }));
    return pool;
  }
  return { cell, local, wanting };
}

describe('calls to AWS', () => {
  test.for([SPOT, { ...FARGATE, market: 'spot' }])(
    'are not throttled when several instances of the autoscaler burst, and $provider falls back',
    async (provision) => {
      const aws = await startStandIn();
      const config = aws.addCell('one');
      const instances = await Promise.all(
        [1, 2, 3].map(() => aws.connect(config, { book: bookInTable(cellAt()) })),
      );
      aws.region.soldOut.add('spot');
      for (let machine = 0; machine < 30; machine++)
        await instances[machine % 3][provision.provider].launch(orderOf(Provision.parse(provision)));
      expect(aws.region.throttled).toBe(0);
    },
  );

  test('that come at once each get a turn of their own, and none more than 15 s away', async () => {
    const waits: number[] = [];
    const clock = { now: () => 1_800_000_000_000, sleep: async (ms: number) => void waits.push(ms) };
    const turns = await Promise.allSettled(
      Array.from({ length: 7 }, () =>
        new Pace({ clock, book: bookInTable(cellAt()) }, 'slow', 2, 0.2).turn(),
      ),
    );
    expect(waits.sort((a, b) => a - b)).toEqual([5000, 10_000, 15_000]);
    expect(turns.flatMap(({ reason }) => reason?.name ?? [])).toEqual(['Throttled', 'Throttled']);
  });
});

describe.concurrent('the autoscaler', () => {
  test('launches for the jobs that could start, and none for those that a cap or a group holds', async () => {
    const { pool, look, queue, start, why, shown } = await fleet({}, { cap: 3 });
    const grouped = workflow({ a: { 'runs-on': pool, concurrency: 'one' } });
    await why(await start(grouped), 'a', 'offered');
    await why(await start(grouped), 'a', 'group');
    await look();
    expect(ec2.ever(pool)).toHaveLength(1);

    await queue(6);
    await look();
    await look();
    expect(ec2.ever(pool)).toHaveLength(3);
    expect(await shown()).toMatchObject({ queued: 3, machines: { booting: 3, idle: 0, busy: 0 } });
  });

  test('keeps to the maximum when several look at once, and replaces a machine whose job is over', async () => {
    const { pool, look, queue, play, why } = await fleet({ max: 5 });
    const run = await queue(8);
    await Promise.all([look(), look(), look(), look()]);
    expect(ec2.ever(pool)).toHaveLength(5);
    expect(await why(run, 'a (7)', 'queue')).toContain(
      '5 machines are booting. The pool is at its maximum of 5',
    );

    const [first] = ec2.ever(pool);
    const job = await play(first).claim();
    await look(1000);
    expect([first.up, ec2.ever(pool).length]).toEqual([true, 5]);
    await finish(job);
    await look(2000);
    expect([first.up, ec2.ever(pool).length, ec2.up(pool).length]).toEqual([false, 6, 5]);
    expect(await readMachine(cellAt(), first)).toBeUndefined();
    expect((await readFleet(cellAt(), pool)).value.machines).toBe(5);
  });

  test("stays inside a provider's rate, over all pools, and sends the rest to the next", async () => {
    const { cell, local, wanting } = rationed(3);
    const [a, b] = [await wanting(2, FARGATE), await wanting(2, FARGATE)];
    for (const pool of [a, b]) await autoscale(cell, pool);
    expect([local.machines.length, fargate.ever(a).length, fargate.ever(b).length]).toEqual([3, 0, 1]);
  });

  test('leaves a part of that rate to the pools with few jobs', async () => {
    const { cell, local, wanting } = rationed(10);
    const [flood, few] = [await wanting(50), await wanting(2)];
    for (const pool of [flood, few]) await autoscale(cell, pool);
    expect([local.ever(flood).length, local.ever(few).length]).toEqual([8, 2]);
  });

  test('loses none of that rate to an evaluation that another overtakes', async () => {
    let rival: Promise<void> | undefined;
    const { cell, local, wanting } = rationed(4, () => (rival ??= wakeAutoscaler(cellAt(), pool)));
    const pool = await wanting(4);
    await autoscale(cell, pool);
    expect(local.ever(pool)).toHaveLength(4);
  });

  test("takes none of a pool's past jobs for new ones when it is given a provider", async () => {
    const { pool, look } = await fleet({ providers: [], warmMinutes: 15 });
    await until(async () => {
      const stored = await readLedger(cellAt(), pool);
      return replaceLedger(cellAt(), pool, { ...stored.value, started: 50_000 }, stored);
    });
    await stack.admin.call(changePool, { name: pool, providers: [SPOT] });
    await look();
    await look(MINUTE);
    expect(ec2.ever(pool)).toHaveLength(0);
  });

  test('reads none of 30,000 busy machines in an ordinary look', async () => {
    const { pool, look } = await fleet({ max: 100_000 });
    const cohorts = Array.from({ length: 300 }, (_, n) => ({
      id: String(n).padStart(10, '0'),
      size: 100,
      at: 0,
      source: '',
      retry: false,
    }));
    await Promise.all(cohorts.map((cohort) => enrol(cellAt(), pool, cohort)));
    await closeCohorts(cellAt(), pool, cohorts);
    await look();
    const { machines, countedAt } = (await readFleet(cellAt(), pool)).value;
    expect(machines).toBe(30_000);

    const cell = cellAt();
    cell.clock.now = () => countedAt + 5000;
    const read: number[] = [];
    const query = cell.table.raw.query.bind(cell.table.raw);
    cell.table.raw.query = async (input) => {
      const items = await query(input);
      read.push(items.length);
      return items;
    };
    await autoscale(cell, pool);
    expect(read).toEqual([0, 0]);
  });
});

describe.concurrent('a provider', () => {
  test('that fails is passed over at once, trips its breaker, shows in why, and is tried again', async () => {
    const { pool, look, queue, why, shown } = await fleet({ providers: [SPOT, FARGATE] });
    ec2.refusals.set(pool, new NoCapacity('none in account 123'));
    for (const jobs of [1, 2, 3]) {
      expect((await shown()).breakers).toEqual([]);
      await why(await queue(1), 'a', jobs < 3 ? 'offered' : 'queue');
      await look();
      expect(fargate.ever(pool)).toHaveLength(jobs);
    }
    expect((await shown()).breakers).toMatchObject([
      { provider: 'ec2', cause: 'has no capacity: none in account 123' },
    ]);

    ec2.refusals.delete(pool);
    const message = await why(await queue(1), 'a', 'provider');
    expect(message).toContain('Provider ec2 (spot) has no capacity. The pool has fallen back to fargate.');
    expect(message).not.toContain('123');
    await look();
    expect([ec2.ever(pool).length, fargate.ever(pool).length]).toEqual([0, 4]);

    await why(await queue(1), 'a', 'provider');
    await stack.admin.call(changePool, { name: pool, min: 5 });
    await look(2 * MINUTE);
    expect([ec2.ever(pool).length, (await shown()).breakers]).toEqual([1, []]);
  });

  test('trips at once on a fault, and never for throttling', async () => {
    const { pool, look, queue, why, shown } = await fleet();
    const run = await queue(1);
    ec2.refusals.set(pool, new Throttled('slow down'));
    for (let looks = 0; looks < 4; looks++) await look();
    expect(await shown()).toMatchObject({ breakers: [], machines: { booting: 0, busy: 0 } });
    ec2.refusals.set(pool, new ProviderFault('no such image'));
    await look();
    expect(await why(run, 'a', 'provider')).toContain(
      'refuses to launch. The pool has no other, and tries again',
    );
  });

  test('whose machines never start trips, and gets one machine to prove itself', async () => {
    const { pool, look, play, shown } = await fleet({ providers: [SPOT, FARGATE], min: 2 });
    await look();
    for (const machine of ec2.ever(pool)) await sweepMachine(cellAt(11 * MINUTE), machine, 0);
    await look(1000);
    expect([ec2.up(pool).length, fargate.up(pool).length]).toEqual([0, 2]);

    await stack.admin.call(changePool, { name: pool, min: 6 });
    await look(3 * MINUTE);
    expect([ec2.up(pool).length, fargate.up(pool).length]).toEqual([1, 5]);
    expect((await shown()).breakers).toMatchObject([{ cause: expect.stringContaining('never start') }]);
    await play(ec2.up(pool)[0]).client.call(signOfferPoll, {});
    await look(4 * MINUTE);
    expect((await shown()).breakers).toEqual([]);
  });
});
