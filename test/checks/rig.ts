/** The connected deployment, for tests that play the runner. Each has an installation and a tenant of its own. */
import { PutItemCommand, ScanCommand } from '@aws-sdk/client-dynamodb';
import { getGitHubToken } from '../../protocol/ci/github-token.ts';
import { workflow } from '../cells/fixtures.ts';
import { startConnected } from '../github/fixtures.ts';
import { until, WORKFLOW_FILE } from '../support/stack.ts';

export type Rig = Awaited<ReturnType<typeof startRig>>;

export async function startRig(own = {}, cells = ['a']) {
  const settings = { cacheMs: 100, followUpMs: 500, leaseMs: 120_000, ...own };
  const connected = await startConnected({
    cells: Object.fromEntries(cells.map((name) => [name, { settings }])),
  });
  const { github } = connected;

  async function items() {
    const { clients, config } = connected.cell('a');
    return (await clients.dynamodb.send(new ScanCommand({ TableName: config.table }))).Items;
  }

  /** Ends a job's lease now, as its runner's silence would in the end. */
  async function lapse(tenant: string, job: string) {
    const { clients, config } = connected.cell('a');
    const item = (await items()).find(({ pk }) => pk.S === `job#${tenant}#${job}`);
    const content = JSON.stringify({ ...JSON.parse(item.content.S), leaseUntil: Date.now(), dueAt: 1 });
    const Item = { ...item, content: { S: content }, dueAt: { N: '1' } };
    await clients.dynamodb.send(new PutItemCommand({ TableName: config.table, Item }));
  }

  async function team() {
    const team = await connected.team();
    const { name, repo, installation } = team;
    const checks = () => github.checks.filter((check) => check.repository === repo);
    const isPending = ({ pk, dueAt }) => pk.S.startsWith(`check#${name}#`) && dueAt;
    return {
      ...team,
      pool: await connected.addPool(name, { cell: 'a', tenant: name }),
      checks,
      push: (jobs, rest = {}) => github.push(repo, { files: { [WORKFLOW_FILE]: workflow(jobs, rest) } }),
      /** Waits for the latest check of that name to have the status, or the conclusion. */
      check: (name: string, state = 'completed') =>
        until(
          () => checks().findLast((check) => check.name === name),
          (check) => check?.status === state || check?.conclusion === state,
        ),
      /** Waits until cell a has put off no check of the team's. */
      settled: () => until(async () => !(await items()).some(isPending)),
      fault: (fault) => github.fault({ ...fault, installation }),
      requests: (route: RegExp) =>
        github.requests.filter(
          (request) => request.installation === installation && route.test(request.route),
        ),
    };
  }

  /** As the stand-in knows it. */
  const tokenOf = async (job) => github.tokens.get((await job.lease.call(getGitHubToken, {})).token);
  return { ...connected, team, items, lapse, tokenOf };
}
