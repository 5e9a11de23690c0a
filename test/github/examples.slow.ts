import examples from '@octokit/webhooks-examples' with { type: 'json' };
import pMap from 'p-map';
import { expect, onTestFinished, test } from 'vitest';
import { purposeOf } from '../../forge/github/events.ts';
import { listDeadLetters } from '../../protocol/admin/admin.ts';
import { listGitHubEvents, listIgnoredDeliveries, WORKFLOW_EVENTS } from '../../protocol/ci/github.ts';
import { until } from '../support/until.ts';
import { filesOf, idle, startConnected } from './fixtures.ts';

test("every payload of GitHub's examples is acknowledged, and ends as a record with an outcome", async () => {
  const world = await startConnected();
  onTestFinished(() => world.stop());
  const team = await world.team(filesOf({ all: idle([...WORKFLOW_EVENTS, 'pull_request_target']) }));
  const { id } = world.github.repository(team.repo);

  // Those about a repository are made the linked one's, or all would stop at the router.
  const ours = (payload) =>
    payload.repository
      ? {
          ...payload,
          installation: { id: team.installation },
          repository: { ...payload.repository, id, full_name: team.repo },
        }
      : payload;
  const all = examples.flatMap(({ name, examples }) =>
    examples.map((payload) => ({ name, payload: ours(payload) })),
  );
  expect(all.length).toBeGreaterThan(300);
  const sent = await pMap(all, ({ name, payload }) => world.github.deliver(name, payload), {
    concurrency: 4,
  });
  expect(new Set(sent.map(({ status }) => status))).toEqual(new Set([202]));

  async function everything(client, route) {
    const found = [];
    for (let after: string | undefined, more = true; more; more = after !== undefined) {
      const page = await client.call(route, { limit: 100, after });
      found.push(...page.deliveries);
      after = page.next;
    }
    return found;
  }
  const kept = sent.filter(({ event, payload }) => purposeOf({ event, action: payload.action }) !== 'echo');
  // Their commits and pull requests are not in the repository, and are waited for.
  const settled = ({ events = [] }) =>
    events.every(({ outcome }) => outcome.state === 'processed' || /does not show/.test(outcome.reason));
  const records = await until(
    async () => {
      // Listing them is dear, so not too often.
      await new Promise((resolve) => setTimeout(resolve, 1500));
      return [
        ...(await everything(team.client, listGitHubEvents)),
        ...(await everything(world.admin, listIgnoredDeliveries)),
      ];
    },
    (records) => records.length >= kept.length && records.every(settled),
  );
  expect(records.map(({ id }) => id).sort()).toEqual(kept.map(({ guid }) => guid).sort());

  const outcomes = records.flatMap(({ events = [] }) => events);
  const started = new Set(
    outcomes.filter(({ outcome }) => outcome.runs?.length > 0).map(({ event }) => event),
  );
  expect([...started]).toEqual(expect.arrayContaining(['issues', 'pull_request_target', 'status', 'watch']));
  expect(outcomes.filter(({ outcome }) => outcome.reason?.includes('the payload is not'))).toEqual([]);
  expect(world.logs.filter(({ level }) => level === 'ERROR')).toEqual([]);
  const { queues } = await world.adminOf('a').call(listDeadLetters, {});
  expect(queues.filter(({ count }) => count > 0)).toEqual([]);
}, 400_000);
