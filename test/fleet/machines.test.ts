import { once } from 'node:events';
import { createServer } from 'node:http';
import pMap from 'p-map';
import { describe, expect, test } from 'vitest';
import { sweepMachine } from '../../cells/ci/dispatch/machine-upkeep.ts';
import { autoscale } from '../../cells/ci/fleet/autoscaler.ts';
import { spendOn } from '../../cells/ci/fleet/identity.ts';
import { retireIfSpare } from '../../cells/ci/fleet/machine.ts';
import { changeMachine, readMachine } from '../../cells/ci/fleet/machines.ts';
import { audit } from '../../cells/ci/fleet/reaper.ts';
import { markSpent, readSpent } from '../../cells/ci/fleet/roster.ts';
import { readJob } from '../../cells/ci/jobs/store.ts';
import { FAN_OUT } from '../../cells/platform/runtime/batches.ts';
import { Throttled } from '../../cells/platform/runtime/provider.ts';
import { leavePool } from '../../protocol/ci/machines.ts';
import { claimOffer, signOfferPoll } from '../../protocol/ci/runner.ts';
import { runAgent } from '../../runner/agent.ts';
import { SpotNotice } from '../../runner/lease/spot-notice.ts';
import { finish } from '../cells/fixtures.ts';
import { cellAt, ec2, fleet, MINUTE, SPENT, SPOT, stack, useCell } from './fixtures.ts';
import { PaperProvider } from './paper.ts';

useCell();

describe.concurrent('a single-use token', () => {
  test('is spent by its claim, which alone can be repeated', async () => {
    const { pool, look, queue, play } = await fleet({ containers: { cpus: 2 } });
    await queue(2);
    await look();
    const [machine, sibling] = ec2.ever(pool).map(play);
    const [claim, another] = [await machine.takeOffer(), await sibling.takeOffer()];
    const { assignment } = await machine.client.call(claimOffer, claim);
    expect(assignment.containerLimits).toEqual({ cpus: 2 });
    expect((await machine.client.call(claimOffer, claim)).assignment.leaseToken).toBe(assignment.leaseToken);

    // All that its job could try, with the token and even with the claim's id.
    await expect(machine.client.call(signOfferPoll, {})).rejects.toMatchObject(SPENT);
    for (const again of [
      another,
      { ...another, claimId: claim.claimId },
      { ...claim, receipt: another.receipt },
    ])
      await expect(machine.client.call(claimOffer, again)).rejects.toMatchObject(SPENT);
    await machine.client.call(leavePool, {});
    await look();
    expect(ec2.up(pool)).toHaveLength(2);
    const guessed = play({ token: sibling.token.slice(0, -40) + machine.token.slice(-40) });
    await expect(guessed.client.call(signOfferPoll, {})).rejects.toMatchObject(SPENT);
    expect(await sibling.client.call(claimOffer, another)).toMatchObject({ claimed: true });
  });

  test('makes one of two claims at once', async () => {
    const { pool, look, queue, play } = await fleet({ max: 1 });
    await queue(2);
    await look();
    const machine = play(ec2.ever(pool)[0]);
    const claims = [await machine.takeOffer(), await machine.takeOffer()];
    const replies = await Promise.allSettled(claims.map((claim) => machine.client.call(claimOffer, claim)));
    expect(replies.map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected']);
  });

  test.for(['claim', 'retirement'])(
    'that is claimed and retired from one reading goes to the %s',
    async (first) => {
      const { pool, look, queue, play, name: tenant, jobNamed } = await fleet();
      const run = await queue(1);
      await look();
      const [paper] = ec2.ever(pool);
      const claim = await play(paper).takeOffer();
      const seen = await readMachine(cellAt(), paper);
      const retire = () => changeMachine(cellAt(), paper, retireIfSpare, seen);

      if (first === 'claim') {
        await play(paper).client.call(claimOffer, claim);
        expect(await retire()).toMatchObject({ state: 'busy' });
      } else {
        await retire();
        const work = { tenant, job: (await jobNamed(run, 'a')).id, epoch: 1, request: 'late' };
        expect(await spendOn(cellAt(), seen, work)).toBe(false);
        await expect(play(paper).client.call(claimOffer, claim)).rejects.toMatchObject(SPENT);
      }
      await look();
      expect(paper.up).toBe(first === 'claim');
    },
  );

  test('is retired after a claim that died, once that claim can no longer start the job', async () => {
    const { pool, look, queue, play, name: tenant, jobNamed } = await fleet();
    const run = await queue(2);
    await look();
    const [dead, working] = ec2.ever(pool);
    const { job: taken } = await play(working).claim();
    const { id } = [await jobNamed(run, 'a (0)'), await jobNamed(run, 'a (1)')].find(
      (job) => job.id !== taken,
    );
    await spendOn(cellAt(), await readMachine(cellAt(), dead), {
      tenant,
      job: id,
      epoch: 1,
      request: 'died',
    });

    for (const machine of [dead, working]) await sweepMachine(cellAt(3 * MINUTE), machine, 0);
    await look();
    expect([dead.up, working.up]).toEqual([false, true]);
    expect((await readJob(cellAt(), { tenant, id })).value).toMatchObject({ state: 'queued', epoch: 2 });
  });
});

describe.concurrent('a machine', () => {
  test('is replaced if it never registers, goes silent or leaves', async () => {
    const { pool, look, play } = await fleet({ min: 3 });
    await look();
    const [unheard, silent, leaving] = ec2.ever(pool);
    for (const machine of [silent, leaving]) await play(machine).client.call(signOfferPoll, {});
    await play(leaving).client.call(leavePool, {});
    const sweep = (laterMs, graceUntil) =>
      Promise.all([unheard, silent].map((machine) => sweepMachine(cellAt(laterMs), machine, graceUntil)));

    await sweep(5 * MINUTE, 0);
    await sweep(20 * MINUTE, Date.now() + 25 * MINUTE);
    await look(1000);
    expect([unheard.up, silent.up, leaving.up]).toEqual([true, true, false]);
    await sweep(30 * MINUTE, 0);
    await look(2000);
    expect([unheard.up, silent.up, ec2.up(pool).length]).toEqual([false, false, 3]);
  });

  test('that nothing knows of is terminated, and one that its provider has lost is given up', async () => {
    const { pool, look, shown } = await fleet({ min: 2 });
    await look();
    const [kept, lost] = ec2.ever(pool);
    lost.up = false;
    await ec2.launch({ pool, clientToken: 'x', provision: SPOT, machines: [{ id: 'leaked', token: '' }] });
    await audit(cellAt(), pool);
    expect(ec2.up(pool)).toEqual([kept]);
    expect((await shown()).machines.booting).toBe(2);
    await audit(cellAt(3 * MINUTE), pool);
    expect((await shown()).machines.booting).toBe(1);
  });

  test('is terminated in the end, though the provider takes only so many at a time', async () => {
    const pool = 'backlog';
    const machines = Array.from({ length: 250 }, (_, n) => ({ id: `cohort${1000 + n}`, token: '' }));
    const provider = new PaperProvider();
    const launched = await provider.launch({ pool, clientToken: 'x', provision: SPOT, machines });
    await pMap(launched, (each) => markSpent(cellAt(), pool, { ...each, provider: 'ec2' }), FAN_OUT);
    // As on EC2: each machine that a call names takes a token, and a call that lacks some is refused.
    let tokens = 0;
    const terminate = provider.terminate.bind(provider);
    provider.terminate = async (refs) => {
      if (refs.length > tokens) throw new Throttled('RequestLimitExceeded');
      tokens -= refs.length;
      await terminate(refs);
    };
    for (const left of [150, 0]) {
      tokens = 150;
      await autoscale(cellAt(0, { ec2: provider }), pool);
      expect([provider.up(pool).length, (await readSpent(cellAt(), pool)).length]).toEqual([left, left]);
    }
  });

  test('that hears a spot notice lets its job run, hands it back, and the retry is on-demand', async ({
    onTestFinished,
  }) => {
    const { pool, look, queue, play, why, log, waitForRun } = await fleet({ min: 2 });
    await look();
    const [doomed, spare] = ec2.ever(pool);
    let action: object | undefined;
    const metadata = createServer(({ method, headers }, reply) => {
      if (method === 'PUT') return reply.end('session');
      reply.statusCode = headers['x-aws-ec2-metadata-token'] === 'session' ? (action ? 200 : 404) : 401;
      reply.end(JSON.stringify(action));
    });
    await once(metadata.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void metadata.close());
    const at = `http://127.0.0.1:${metadata.address().port}`;
    const notice = new SpotNotice();
    const watching = notice.watch(
      { WAGGLE_SPOT_NOTICE_URL: `${at}/action`, WAGGLE_SPOT_TOKEN_URL: `${at}/token` },
      new AbortController().signal,
      10,
    );

    const run = await queue(1);
    const events = [];
    await runAgent({
      ...{ url: stack.url, token: doomed.token, name: 'spot', workDir: '.', stateDir: '.', env: {}, notice },
      signal: new AbortController().signal,
      onEvent: (event) => events.push(event),
      async execute({ log, kill, cancel }) {
        action = { action: 'terminate', time: new Date(Date.now() + 2 * MINUTE).toISOString() };
        await watching;
        log.write({
          at: Date.now(),
          step: 0,
          text: `stopped by the notice: ${kill.aborted || cancel.aborted}`,
        });
        notice.give(Date.now());
        await once(kill, 'abort');
        return { outcome: { conclusion: 'failure' } };
      },
    });
    const { job, type } = events.at(-1);
    expect([type, await log(job, 1)]).toEqual([
      'abandoned',
      expect.stringMatching(/^stopped by the notice: false\nThe runner was lost/),
    ]);
    expect(await why(run, 'a', 'offered')).toContain('it waits for an on-demand one');

    await play(spare).client.call(signOfferPoll, {});
    await look(1000);
    const onDemand = ec2.up(pool).filter(({ provision }) => provision.market === 'on-demand');
    expect([doomed.up, onDemand.length]).toEqual([false, 1]);
    await finish(await play(onDemand[0]).claim());
    expect(await waitForRun(run)).toMatchObject({ conclusion: 'success', jobs: [{ attempts: 2 }] });
    await look(2000);
    expect([onDemand[0].up, spare.up]).toEqual([false, true]);
  });

  test('that is idle when its notice comes claims nothing, and is replaced', async () => {
    const { pool, look } = await fleet({ min: 1 });
    await look();
    const [machine] = ec2.ever(pool);
    const notice = new SpotNotice();
    await runAgent({
      ...{ url: stack.url, token: machine.token, name: 'spot', workDir: '.', stateDir: '.', env: {}, notice },
      signal: new AbortController().signal,
      onEvent: () => notice.give(),
    });
    await look(1000);
    expect([machine.up, ec2.up(pool).length]).toEqual([false, 1]);
  });
});
