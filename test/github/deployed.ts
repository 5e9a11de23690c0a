/** Takes GitHub's events through the calls that a plain push does not make, for the check of the functions' grants. */
import { SendMessageCommand } from '@aws-sdk/client-sqs';
import { expect } from 'vitest';
import * as routes from '../../protocol/ci/github.ts';
import { RELAY_QUEUE } from '../../router/topology.ts';
import { until } from '../support/until.ts';
import { filesOf, idle } from './fixtures.ts';
import type { GitHub } from './stand-in/github.ts';

/** The router has the App already. */
export async function exerciseTriggers(github: GitHub, platform, tenant, { clients, queueUrl }) {
  const [repository, installation] = ['triggered/app', github.install('triggered')];
  await github.createRepository(repository);
  await github.push(repository, { files: filesOf({ ci: idle(['push', 'workflow_dispatch']) }) });
  const { guid } = github.deliveries.findLast(({ event }) => event === 'push');
  await until(async () =>
    (await platform.call(routes.listIgnoredDeliveries, {})).deliveries.some(({ id }) => id === guid),
  );
  await platform.call(routes.linkInstallation, { installation, tenant: tenant.name });

  github.fault({ kind: 'down', route: /contents/, installation, times: 2 });
  github.dropDeliveries = true;
  const sha = await github.push(repository, { branch: 'missed' });
  github.dropDeliveries = false;
  const minute = { QueueUrl: queueUrl(RELAY_QUEUE.name), MessageBody: '{"kind":"minute"}' };
  await clients.sqs.send(new SendMessageCommand(minute));
  const outcome = async () =>
    (await tenant.client.call(routes.listGitHubEvents, {})).deliveries.find(
      ({ ref }) => ref === 'refs/heads/missed',
    )?.events[0].outcome;
  const [run] = (await until(outcome, (view) => view?.state === 'processed')).runs;
  await tenant.waitForRun(run);

  const check = await until(() => github.checks.find((each) => each.head_sha === sha && each.conclusion));
  await github.press(check, 'triggered');
  await until(() => tenant.waitForRun(`${run}.2`).catch(() => undefined));

  const { id } = await tenant.client.call(routes.dispatchWorkflow, {
    id: 'deployed',
    repository,
    workflow: 'ci.yml',
  });
  expect(await tenant.waitForRun((await tenant.waitForEvent(id)).runs[0])).toMatchObject({
    event: 'workflow_dispatch',
  });
}
