import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { listRuns } from '../../protocol/ci/runs.ts';
import { ApiError } from '../../protocol/core/errors.ts';
import { signalProcess } from '../../runner/processes/table.ts';
import { processesAt } from '../../scripts/bench/core/process-tree.ts';
import { tenantOf, until } from '../support/stack.ts';
import { isAlive, sandbox, workflow } from './sandbox.ts';

const KILLS = 10;
const UNDER_WAY = 3;

/** Its first job leaves a process in its group and one outside, which would both outlast the test. */
const WORKFLOW = workflow(`
  first:
    runs-on: self-hosted
    outputs: { word: '\${{ steps.say.outputs.word }}' }
    steps:
      - run: sleep 3000 & setsid sleep 3000 &
      - { id: say, run: 'seq 200; sleep 0.3; echo word=kept >> "$GITHUB_OUTPUT"' }
  second:
    needs: first
    runs-on: self-hosted
    steps:
      - run: test '\${{ needs.first.outputs.word }}' = kept`);

test.runIf(process.platform === 'linux')(
  'killed ten times under load, `waggle up` finishes every run that it had accepted, once, and leaves no process',
  { timeout: 900_000 },
  async ({ onTestFinished }) => {
    const box = sandbox();
    onTestFinished(async () => {
      for (const pid of await processesAt(box.home)) signalProcess(pid, 'SIGKILL');
    });
    async function up() {
      const cell = box.start(['up', '--data=data', '--port=0', '--runners=3', '--lease=4']);
      const [, url, token] = await cell.printed(/WAGGLE_URL=(\S+)\nexport WAGGLE_TOKEN=(\S+)\n/);
      return { ...cell, tenant: tenantOf(url, 'local', token) };
    }
    async function finish(tenant, event) {
      const { runs } = await tenant.waitForEvent(event);
      expect(runs).toHaveLength(1);
      const run = await tenant.waitForRun(runs[0]);
      const failed = run.jobs.find(({ conclusion }) => conclusion === 'failure');
      expect(run.conclusion, failed && `${failed.reason}\n${await tenant.log(failed.id)}`).toBe('success');
      return run;
    }

    const finished = [];
    let cell = await up();
    for (let round = 0; round < KILLS; round++) {
      const { tenant, child, output } = cell;
      const [sent, accepted] = [[], new Set()];
      // Staggered, so that the kill finds runs at every stage.
      const senders = Array.from({ length: UNDER_WAY }, async (_, seat) => {
        await sleep(seat * 400);
        try {
          for (;;) {
            const id = randomUUID();
            sent.push(id);
            accepted.add(await tenant.submit(WORKFLOW, { id }));
            await finish(tenant, id);
          }
        } catch (error) {
          if (!(child.killed && error instanceof ApiError && error.code === 'unavailable')) throw error;
        }
      });
      const idle = output.stderr.length;
      await until(() => output.stderr.includes('first', idle));
      await sleep(round * 170);
      const processes = await processesAt(box.home);
      child.kill('SIGKILL');
      await Promise.all([cell.ended, ...senders]);
      await until(
        async () => [...processes.filter(isAlive), ...(await processesAt(box.home))],
        (left) => left.length === 0,
      );

      cell = await up();
      // A sender that got no answer sends the same event again. Whatever was accepted is not sent again.
      for (const id of sent) if (!accepted.has(id)) await cell.tenant.submit(WORKFLOW, { id });
      finished.push(...(await Promise.all(sent.map((id) => finish(cell.tenant, id)))));
    }

    const { runs } = await cell.tenant.client.call(listRuns, { limit: 100 });
    expect(runs.map(({ id }) => id).sort()).toEqual(finished.map(({ id }) => id).sort());
    expect(finished.some(({ jobs }) => jobs.some(({ attempts }) => attempts > 1))).toBe(true);
    cell.child.kill('SIGTERM');
    expect((await cell.ended).code).toBe(0);
    expect(await processesAt(box.home)).toEqual([]);
  },
);
