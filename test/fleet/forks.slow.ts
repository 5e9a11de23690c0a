/** A cell whose only pool reuses its runners and launches machines too, as that of `waggle up` does. */
import { expect, test } from 'vitest';
import { reviewRun } from '../../protocol/ci/github.ts';
import { claimOffer } from '../../protocol/ci/runner.ts';
import { rerun } from '../../protocol/ci/runs.ts';
import { finish, workflow } from '../cells/fixtures.ts';
import { ec2, fleet, stack, useCell } from './fixtures.ts';

useCell();

test("a fork's run waits for an approval, which outlasts a re-run, and then gets a single-use machine", async () => {
  const { pool, start, look, why, play, client, waitForRun } = await fleet({ reuse: true });
  const run = await start(workflow({ a: { 'runs-on': pool } }, { on: 'pull_request' }), {
    event: 'pull_request',
    payload: { action: 'opened', pull_request: { head: { repo: { full_name: 'stranger/app' } } } },
  });
  await waitForRun(run, ({ needsApproval }) => needsApproval);
  await client.call(reviewRun, { run, approve: true });
  await why(run, 'a', 'offered');
  await look();

  const reusable = play({ token: await stack.token({ role: 'runner', pool }) });
  expect(await reusable.client.call(claimOffer, await reusable.takeOffer())).toEqual({
    claimed: false,
    reason: "a fork's job is for a single-use runner",
  });
  await finish(await play(ec2.ever(pool)[0]).claim());

  await waitForRun(run, ({ state }) => state === 'completed');
  await client.call(rerun, { run });
  expect(await why(`${run}.2`, 'a', 'offered')).toContain('single-use');
});
