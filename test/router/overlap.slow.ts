/** What holds while a tenant has runs in two cells, and what a move refuses. */
import { setTimeout as sleep } from 'node:timers/promises';
import { beforeAll, describe, expect, test } from 'vitest';
import { createToken } from '../../protocol/admin/admin.ts';
import { SyncMessage } from '../../protocol/admin/moves.ts';
import { cancelMove, moveTenant } from '../../protocol/admin/router.ts';
import { revokeToken, whoAmI } from '../../protocol/admin/tenancy.ts';
import { getUsage } from '../../protocol/ci/records.ts';
import { getRun, listRuns, rerun } from '../../protocol/ci/runs.ts';
import { variableRoutes } from '../../protocol/ci/secrets.ts';
import { Client } from '../../protocol/client/client.ts';
import { sum } from '../../protocol/core/numbers.ts';
import { finish, matrixOf, toldToCancel, workflow } from '../cells/fixtures.ts';
import { until } from '../support/stack.ts';
import { startTestDeployment, type TestDeployment } from './fixtures.ts';

const THIS_CENTURY = { from: '2000-01-01', to: '2099-12-31' };

type Send = (body?: string) => Promise<Response>;

/** What stands between the router and the cells, for each tenant's move. */
const wires = new Map<string, (send: Send, call: { url: string; body: string }) => Promise<Response>>();

function throughWire(url, init) {
  const send: Send = (body = init.body) => fetch(url, { ...init, body, signal: undefined });
  const wire = wires.get(/\/v1\/moves\/([^/]+)/.exec(url)?.[1]);
  return wire ? wire(send, { url, body: init.body }) : fetch(url, init);
}

/** Loses some sync messages and some answers, and delivers old messages again beside the new. */
function unreliable(sent: Send[]) {
  return async (send: Send, { url }) => {
    if (!url.endsWith('/relay')) return send();
    const n = sent.push(send);
    if (n % 17 === 0) throw new Error('the message was lost');
    const [response] = await Promise.all([send(), sent[n >> 1]?.().then((late) => late.text())]);
    if (n % 13 === 0) throw new Error('the answer was lost');
    return response;
  };
}

describe.concurrent('a tenant in two cells', () => {
  let waggle: TestDeployment;
  beforeAll(async () => {
    waggle = await startTestDeployment({ router: { fetch: throughWire } });
    return waggle.stop;
  });
  const cellAt = (url) => (new URL(url).origin === new URL(waggle.cell('a').url).origin ? 'a' : 'b');

  test('with a cap of 1 starts a new run while an old one waits, and the old one after it', async () => {
    const solo = await waggle.team('solo', { cap: 1 });
    const { flow } = solo;
    const old = await solo.start(flow({ first: {}, second: { needs: 'first' } }));
    const first = await solo.a.claim();
    await waggle.switchTo('solo', 'b');
    const fresh = await solo.start(flow({ one: {}, two: { needs: 'one' } }));
    expect(await solo.why(fresh, 'one', 'cap')).toContain("the other cell's");

    // No runner of the old cell asks for its next job, which must not keep the slot.
    await finish(first);
    const one = await solo.b.claim();
    expect(await solo.why(old, 'second', 'cap')).toContain("the other cell's");
    await finish(one);
    await finish(await solo.a.claim());
    await finish(await solo.b.claim());
    await waggle.moveEnded('solo');
    for (const run of [old, fresh]) expect((await solo.waitForRun(run)).conclusion).toBe('success');
  });

  test('with a cap of 1 starts a new run although no runner ever takes the old one', async () => {
    const stuck = await waggle.team('stuck', { cap: 1 });
    const old = await stuck.start(stuck.flow({ unserved: {} }));
    await stuck.why(old, 'unserved', 'offered');
    await waggle.switchTo('stuck', 'b');
    const fresh = await stuck.start(stuck.flow({ one: {} }));
    expect((await stuck.b.claim()).run).toBe(fresh);
  });

  // Its 66 claims would be too slow beside the others in one thread.
  test('has its whole cap in whichever cell needs it', { concurrent: false }, async () => {
    const wide = await waggle.team('wide', { cap: 22 });
    const claimAll = (pool) => Array.fromAsync({ length: 22 }, () => pool.claim());
    await wide.start(wide.flow({ gate: {}, rest: { needs: 'gate', ...matrixOf(22) } }));
    const gate = await wide.a.claim();
    await waggle.switchTo('wide', 'b');
    await wide.start(wide.flow({ all: matrixOf(21) }));
    const held = await Array.fromAsync({ length: 21 }, () => wide.b.claim());
    await Promise.all([gate, ...held].map((job) => finish(job)));

    await Promise.all((await claimAll(wide.a)).map((job) => finish(job)));
    await waggle.moveEnded('wide');
    await wide.start(wide.flow({ all: matrixOf(22) }));
    expect(await claimAll(wide.b)).toHaveLength(22);
  });

  test.for([1, 3])(
    'keeps a cap of %i under lost, repeated and late messages, and starves neither cell',
    async (cap) => {
      const name = `post${cap}`;
      const post = await waggle.addTenant(name, { cell: 'a', cap });
      const seen = { cells: [], now: 0, most: 0 };
      const overlapping = Promise.withResolvers<void>();
      const messages: Send[] = [];
      const deliver = unreliable(messages);
      const givenTo = { a: 0, b: 0 };
      wires.set(name, (send, call) => {
        const { slots } = call.url.endsWith('/relay') ? SyncMessage.parse(JSON.parse(call.body).letter) : {};
        if (slots) givenTo[cellAt(call.url)] = sum(slots.given, (count) => count);
        return deliver(send, call);
      });
      const newCellIsAboutToStart = () => givenTo.b > givenTo.a && !seen.cells.includes('b');
      waggle.addRunners(await waggle.addPool(`${name}-own`, { tenant: name }), 5, async ({ host }) => {
        seen.cells.push(cellAt(host.url));
        seen.most = Math.max(seen.most, ++seen.now);
        await overlapping.promise;
        // Each job lasts until the cells have heard of it. Runners go to the old cell while that has a slot free, so
        // its jobs also last until the new cell has used its first slot, however slow the machine is.
        const { length } = messages;
        await until(
          () => waggle.placement(name),
          ({ move }) => !move || (messages.length > length + 3 && !newCellIsAboutToStart()),
        );
        seen.now--;
        return { outcome: { conclusion: 'success' } };
      });

      const flow = workflow({ test: matrixOf(3 * cap) });
      const old = await post.start(flow);
      await waggle.switchTo(name, 'b');
      const fresh = await post.start(flow);
      await post.waitForRun(fresh, ({ jobs }) => jobs.some(({ state }) => state === 'queued'));
      overlapping.resolve();
      for (const run of [old, fresh]) expect((await post.waitForRun(run)).conclusion).toBe('success');
      expect(seen.most).toBe(cap);
      expect(seen.cells).toHaveLength(6 * cap);
      expect(seen.cells.join('')).toMatch(/a.*b.*a/);
    },
  );

  test('cancels what is in progress in the other cell, whichever has the newer run', async () => {
    const push = await waggle.team('push');
    const latest = (group) => ({ concurrency: { group, 'cancel-in-progress': true } });
    const older = await push.start(push.flow({ deploy: {} }, latest('main')));
    const holder = await push.a.claim();
    const slow = await push.start(push.flow({ build: {}, publish: { needs: 'build', ...latest('site') } }));
    const build = await push.a.claim();
    await waggle.switchTo('push', 'b');

    const newer = await push.start(push.flow({ deploy: {} }, latest('main')));
    expect(await toldToCancel(holder)).toContain('something newer came into concurrency group "main"');
    expect((await push.view(newer)).state).toBe('waiting');
    await finish(holder, 'cancelled');
    await finish(await push.b.claim());

    // The old run comes to its group last, and must not publish over the newer one.
    const quick = await push.start(push.flow({ publish: latest('site') }));
    const publisher = await push.b.claim();
    await finish(build);
    await push.waitForRun(slow);
    await finish(publisher);
    const runs = await Promise.all([older, newer, slow, quick].map((run) => push.waitForRun(run)));
    expect(runs.map(({ conclusion }) => conclusion)).toEqual([
      'cancelled',
      'success',
      'cancelled',
      'success',
    ]);
  });

  test("lists both cells' runs, each once, and a listing outlasts the move", async () => {
    const list = await waggle.team('list');
    const { client } = list;
    const startTwo = () => Array.fromAsync({ length: 2 }, () => list.start(list.flow({ a: {} })));
    const pages = async (after?: string) => {
      const { runs, next } = await client.call(listRuns, { limit: 1, after });
      return [...runs.map(({ id }) => id), ...(next ? await pages(next) : [])];
    };
    const concluding = { reached: Promise.withResolvers<void>(), letGo: Promise.withResolvers<void>() };
    wires.set('list', async (send, { body }) => {
      if (!body.includes('"conclude"')) return send();
      concluding.reached.resolve();
      await concluding.letGo.promise;
      return send();
    });
    const old = (await startTwo()).reverse();
    await waggle.switchTo('list', 'b');
    const all = [...(await startTwo()).reverse(), ...old];
    expect(await pages()).toEqual(all);

    const { next } = await client.call(listRuns, {});
    for (const _ of old) await finish(await list.a.claim());
    await concluding.reached.promise;
    expect(await pages()).toEqual(all);
    concluding.letGo.resolve();
    await waggle.moveEnded('list');
    expect(await pages(next)).toEqual(old);
    expect(await pages()).toEqual(all);
  });

  test('lets no late sync message undo a revocation, and no old job start a re-run that would be left behind', async () => {
    const late = await waggle.team('late');
    const ended = await late.start(late.flow({ a: {} }));
    await finish(await late.a.claim());
    await late.waitForRun(ended);
    await late.start(late.flow({ a: { permissions: { actions: 'write' } } }));
    const job = await late.a.claim();
    const withToken = Promise.withResolvers<Send>();
    let cut = false;
    wires.set('late', (send, { url, body }) => {
      if (cut) throw new Error('cut off');
      const { tokens = [] } = url.endsWith('/relay') ? SyncMessage.parse(JSON.parse(body).letter) : {};
      // Those from before the move stay out of the messages, which could not hold them all.
      if (tokens.length === 1) withToken.resolve(send);
      return send();
    });
    await waggle.switchTo('late', 'b');
    await expect(late.a.client.withToken(job.jobToken).call(rerun, { run: ended })).rejects.toThrow(
      'is moving',
    );

    const { id, token } = await late.client.call(createToken, { grant: { role: 'read', tenant: 'late' } });
    const sendAgain = await withToken.promise;
    await late.client.call(revokeToken, { id });
    const read = () =>
      new Client({ url: waggle.cell('a').url, token }).call(getRun, { run: ended }).catch(String);
    await until(read, (answer) => /revoked/.test(answer));
    cut = true;
    expect((await sendAgain()).status).toBe(200);
    // Longer than the cell remembers a token.
    await sleep(300);
    expect(await read()).toMatch(/revoked/);
    cut = false;
  });

  test('carries settings that grow manyfold when they are quoted', async () => {
    const { client } = await waggle.addTenant('quote', { cell: 'a' });
    const value = '"'.repeat(48_000);
    for (const repository of ['q/a', 'q/b'])
      for (let n = 0; n < 10; n++)
        await client.call(variableRoutes.put, { repository, name: `V${n}`, value });
    let largest = 0;
    wires.set('quote', (send, { body }) => {
      largest = Math.max(largest, JSON.stringify(body).length);
      return send();
    });
    await waggle.switchTo('quote', 'b');
    expect((await client.call(variableRoutes.list, { repository: 'q/b' })).values).toHaveLength(10);
    expect(largest).toBeLessThan(3 * 1024 ** 2);
  });

  test('is not moved to a cell that has no pool for its jobs', async () => {
    const lone = await waggle.addTenant('lone', { cell: 'a' });
    const pool = await waggle.addPool('lone-gpu', { cell: 'a', labels: ['gpu'] });
    const run = await lone.start(workflow({ a: { 'runs-on': 'gpu' } }));
    await finish(await pool.claim());
    await lone.waitForRun(run);
    await until(async () => (await lone.client.call(getUsage, THIS_CENTURY)).usage.length, Boolean);
    await waggle.admin.call(moveTenant, { tenant: 'lone', to: 'b' });
    expect((await waggle.moveEnded('lone')).rolledBack).toContain(
      'the new cell has no shared pool with any of its labels (gpu)',
    );
    await waggle.addPool('other-gpu', { cell: 'b', labels: ['gpu', 'large'] });
    await waggle.switchTo('lone', 'b');
  });

  test('is found from the address of a cell that it is yet to reach', async () => {
    const { token, tokenId } = await waggle.addTenant('back', { cell: 'a' });
    const reached = Promise.withResolvers<void>();
    wires.set('back', (send, { url }) => {
      if (!url.endsWith('/unpack')) return send();
      reached.resolve();
      throw new Error('cut off');
    });
    const ask = () => new Client({ url: waggle.cell('b').url, token }).call(whoAmI, {});
    await waggle.admin.call(moveTenant, { tenant: 'back', to: 'b' });
    await reached.promise;
    expect(await ask()).toMatchObject({ id: tokenId });
    await waggle.admin.call(cancelMove, { tenant: 'back' });
    await waggle.moveEnded('back');
  });
});
