/** A router and its cells, connected to the stand-in for GitHub. */
import { randomUUID } from 'node:crypto';
import { expect } from 'vitest';
import { alone } from '../../cells/platform/runtime/turns.ts';
import { handleTrigger } from '../../cells/sources/worker.ts';
import { connectCell } from '../../functions/adapters/connect.ts';
import { createLogger, type LogRecord } from '../../local/host/logger.ts';
import {
  createGitHubApp,
  linkInstallation,
  listGitHubEvents,
  WEBHOOK_PATH,
} from '../../protocol/ci/github.ts';
import { listRuns } from '../../protocol/ci/runs.ts';
import { workflow } from '../cells/fixtures.ts';
import { startTestDeployment } from '../router/fixtures.ts';
import { until } from '../support/until.ts';
import { startGitHub } from './stand-in/github.ts';

export const FOLDER = '.github/workflows';

/** Its one job is skipped, so its run ends with no runner. */
export const idle = (on: unknown, rest = {}) => workflow({ a: { if: false } }, { on, ...rest });

export const filesOf = (workflows: Record<string, string>) =>
  Object.fromEntries(Object.entries(workflows).map(([name, text]) => [`${FOLDER}/${name}.yml`, text]));

export type Connected = Awaited<ReturnType<typeof startConnected>>;

export async function startConnected({ router = {}, cells = { a: {} } } = {}) {
  const logs: LogRecord[] = [];
  const onLog = (record: LogRecord) => void logs.push(record);
  const [github, deployment] = await Promise.all([
    startGitHub(),
    startTestDeployment({
      cells: Object.fromEntries(Object.entries(cells).map(([name, own]) => [name, { onLog, ...own }])),
      router: { onLog, ...router },
    }),
  ]);
  const code = randomUUID();
  github.manifestCodes.add(code);
  await deployment.admin.call(createGitHubApp, { url: github.url, code });
  github.app.webhookUrl = deployment.url + WEBHOOK_PATH;
  let made = 0;

  /** A tenant, an organization of its name that is linked to it, and a repository with these files on main. */
  async function team(files = undefined, { cell = 'a', ...repository } = {}) {
    const name = `org${++made}`;
    const [repo, installation] = [`${name}/app`, github.install(name)];
    const [tenant] = await Promise.all([
      deployment.addTenant(name, { cell }),
      github.createRepository(repo, repository),
    ]);
    // GitHub tells a suspended installation nothing, so this push starts no run.
    github.installations.get(installation).suspended = true;
    const sha = files && (await github.push(repo, { files }));
    github.installations.get(installation).suspended = false;
    await deployment.admin.call(linkInstallation, { installation, tenant: name });

    const records = async () => (await tenant.client.call(listGitHubEvents, { limit: 100 })).deliveries;
    /** Waits for what came of a delivery: by default, of the team's latest with that event. */
    async function outcome(event: string, guid = latest(event.replace('_target', '')).guid) {
      const find = (all) =>
        all.find(({ id }) => id === guid)?.events.find((each) => each.event === event)?.outcome;
      return find(await until(records, (all) => find(all)?.state === 'processed'));
    }
    /** Waits until the team's latest delivery with that event is put off, and returns the event's id and why. */
    async function waiting(event: string) {
      const { guid } = latest(event.replace('_target', ''));
      const find = (all) => all.find(({ id }) => id === guid)?.events.find((each) => each.event === event);
      const { id, outcome } = find(
        await until(
          records,
          (all) =>
            (find(all)?.outcome.reason ?? 'it is queued') !== 'it is queued' || find(all)?.outcome.runs,
        ),
      );
      expect(outcome).toMatchObject({ state: 'waiting' });
      return { id, reason: outcome.reason };
    }
    const latest = (event: string) =>
      github.deliveries.findLast(
        (each) => each.event === event && each.payload.installation?.id === installation,
      );
    const runsOf = async (event: string) => Promise.all((await outcome(event)).runs.map(tenant.view));
    const runs = async () => (await tenant.client.call(listRuns, { limit: 100 })).runs;
    return { ...tenant, repo, installation, sha, records, outcome, waiting, latest, runsOf, runs };
  }

  /** Cell `a` as its functions see it, by this clock. */
  function connect(now = Date.now) {
    const { config, clients } = deployment.cell('a');
    const clock = { now, sleep: async () => {} };
    return connectCell(config, { clients, logger: createLogger('test', () => {}), clock });
  }

  /** Handles a task of the trigger until it is put off no more. Returns the queue's delays, which are not waited for. */
  async function hurry(message, { skipsTime = false } = {}) {
    const [seconds, sent] = [[], []];
    const skippedMs = () => seconds.reduce((sum, each) => sum + each * 1000, 0);
    const queues = {
      send: async (_queue, envelopes) =>
        void sent.push(...envelopes.filter((each) => each.message.kind === message.kind)),
    };
    const cell = { ...connect(() => github.now()), queues };
    if (skipsTime) github.now = () => Date.now() + skippedMs();
    for (let next = { message }; next; next = sent.pop()) {
      if (next.delaySeconds) seconds.push(next.delaySeconds);
      await handleTrigger(cell, next.message, alone);
    }
    if (skipsTime) github.now = () => Date.now();
    return { seconds };
  }

  return {
    ...deployment,
    github,
    logs,
    team,
    connect,
    hurry,
    async stop() {
      await deployment.stop();
      await github.close();
    },
  };
}

/** A stranger's pull request, whose run waits for an approval, and the check that has the buttons for it. */
export async function forkRun(world, github) {
  const team = await world.team(filesOf({ pr: idle('pull_request') }), { private: false });
  const fork = `stranger/${team.name}`;
  await github.createRepository(fork, { parent: team.repo, private: false });
  await github.push(fork, { branch: 'topic' });
  await github.openPullRequest(team.repo, { from: fork, branch: 'topic' });
  const [run] = (await team.outcome('pull_request')).runs;
  const check = await until(() =>
    github.checks.find((each) => each.external_id === run && each.actions.length),
  );
  return { team, run, check };
}
