import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { putPool } from '../../protocol/admin/admin.ts';
import { listTenants, removeTenant } from '../../protocol/admin/tenancy.ts';
import { appPermissions, unlinkInstallation } from '../../protocol/ci/github.ts';
import { getGitHubToken } from '../../protocol/ci/github-token.ts';
import { createMachineToken } from '../../protocol/ci/pools.ts';
import { heartbeat } from '../../protocol/ci/runner.ts';
import { cancelRun } from '../../protocol/ci/runs.ts';
import { runAgent } from '../../runner/agent.ts';
import { finish, toldToCancel, workflow } from '../cells/fixtures.ts';
import { hostIn } from '../runner/harness.ts';
import { scratch } from '../support/scratch.ts';
import { poolOf, until } from '../support/stack.ts';
import { type Rig, startRig } from './rig.ts';

let rig: Rig;
beforeAll(async () => {
  rig = await startRig({ removalQuietMs: 500 });
});
afterAll(() => rig.stop());

const BUILD = 'ci.yml / build (push)';
const MINT = /access_tokens/;

async function claimed(job = {}) {
  const team = await rig.team();
  await team.push({ build: job });
  return { team, job: await team.pool.claim() };
}

describe.concurrent('GITHUB_TOKEN', () => {
  test("is one, for the job's repository and permissions, is stored sealed, and ends with the job", async () => {
    const permissions = { 'pull-requests': 'write', contents: 'read', 'id-token': 'write', pages: 'write' };
    const { team, job } = await claimed({ permissions });
    const [token, rival] = await Promise.all([rig.tokenOf(job), rig.tokenOf(job)]);
    expect(rival).toBe(token);
    expect(await rig.tokenOf(job)).toBe(token);
    expect(token.permissions).toEqual({ pull_requests: 'write', contents: 'read', metadata: 'read' });
    expect(token).toMatchObject({
      repositoryIds: [rig.github.repository(team.repo).id],
      revoked: false,
    });
    expect(JSON.stringify(await rig.items())).not.toContain('ghs_');

    await finish(job);
    await until(() => token.revoked);
    await expect(rig.tokenOf(job)).rejects.toMatchObject({ code: 'revoked' });
  });

  test('has what the manifest has gained once the installation has accepted that, and is issued before too', async () => {
    const gained = { artifact_metadata: 'write', code_quality: 'write', vulnerability_alerts: 'read' };
    const [old, updated] = await Promise.all([1, 2].map(() => claimed({ permissions: 'write-all' })));
    rig.github.installations.get(updated.team.installation).permissions =
      appPermissions('https://github.com');
    expect((await rig.tokenOf(updated.job)).permissions).toMatchObject(gained);
    const { permissions } = await rig.tokenOf(old.job);
    expect(permissions).toMatchObject({ contents: 'write' });
    expect(Object.keys(gained).filter((name) => name in permissions)).toEqual([]);
  });

  test("of a fork's pull request only reads, whatever it asks, and pull_request_target's may write", async () => {
    const [team, { github }, admin] = [await rig.team(), rig, rig.adminOf('a')];
    const [pool, from] = [`${team.name}-once`, `visitor/${team.name}`];
    await admin.call(putPool, { name: pool, labels: ['ubuntu-*'], tenant: team.name, reuse: false });
    await team.push({ build: { permissions: 'write-all' } }, { on: ['pull_request', 'pull_request_target'] });
    await github.createRepository(from, { parent: team.repo });
    await github.push(from, { branch: 'fix', message: 'A fix' });
    await github.openPullRequest(team.repo, { from, branch: 'fix' });

    const nextToken = async () => {
      const { token } = await admin.call(createMachineToken, { pool });
      return rig.tokenOf(await poolOf(rig.cell('a').url, pool, token).claim());
    };
    expect((await nextToken()).permissions).toMatchObject({ contents: 'write', pull_requests: 'write' });
    await github.press(await team.check('ci.yml', 'action_required'), team.name, 'approve');
    const { permissions } = await nextToken();
    expect(permissions).toMatchObject({ contents: 'read', checks: 'read', pull_requests: 'read' });
    expect(new Set(Object.values(permissions))).toEqual(new Set(['read']));
  });

  test('of a cancelled job is revoked once GitHub is back', async () => {
    const { team, job } = await claimed();
    const token = await rig.tokenOf(job);
    team.fault({ kind: 'down', route: /DELETE/, times: 1 });
    team.fault({ kind: 'primary-limit', route: /DELETE/, times: 1, seconds: 1 });
    await team.client.call(cancelRun, { run: job.run });
    await toldToCancel(job);
    expect(token.revoked).toBe(false);
    await finish(job, 'cancelled');
    await until(() => token.revoked);
    expect(team.requests(/DELETE/).map(({ status }) => status)).toEqual([502, 403, 204]);
  });

  test("of a running job is revoked when its tenant is removed, and GitHub's being down keeps no job alive", async () => {
    const { team, job } = await claimed();
    const token = await rig.tokenOf(job);
    const lift = team.fault({ kind: 'down', route: /DELETE/ });
    await rig.admin.call(removeTenant, { name: team.name });
    await until(rig.items, (items) => items.every(({ pk }) => !pk.S.startsWith(`job#${team.name}#`)));
    lift();
    await until(
      () => rig.adminOf('a').call(listTenants, {}),
      ({ tenants }) => tenants.every(({ name }) => name !== team.name),
    );
    expect(token.revoked).toBe(true);
  });

  test('is waited for without the claim or a heartbeat waiting too', async () => {
    const team = await rig.team();
    await team.push({ build: {} });
    await team.check(BUILD, 'queued');
    const lift = team.fault({ kind: 'down', route: MINT });
    const job = await team.pool.claim();
    await expect(rig.tokenOf(job)).rejects.toMatchObject({ code: 'unavailable' });
    await job.lease.call(heartbeat, {});
    lift();
    expect(await rig.tokenOf(job)).toBeDefined();
  });

  test('is refused to an unlinked installation, and to a run that was uploaded', async () => {
    const { team, job } = await claimed();
    await team.start(workflow({ a: {} }), { repository: team.repo });
    const uploaded = await team.pool.claim();
    expect([job.fromGitHub, uploaded.fromGitHub]).toEqual([true, false]);
    await expect(rig.tokenOf(uploaded)).rejects.toMatchObject({ code: 'not-found' });

    team.fault({ kind: 'down', route: MINT });
    await rig.admin.call(unlinkInstallation, { installation: team.installation });
    const refusal = () => job.lease.call(getGitHubToken, {}).catch((error) => error);
    expect((await until(refusal, ({ code }) => code === 'forbidden')).message).toContain('no longer linked');
  });

  test("is renewed, and a lost runner's are all revoked while its successor's stands", async () => {
    const { team, job } = await claimed();
    const installation = rig.github.installations.get(team.installation);
    await team.check(BUILD, 'in_progress');
    installation.tokenLifeMs = 18_000;
    const first = await rig.tokenOf(job);
    installation.tokenLifeMs = undefined;
    const second = await until(
      () => rig.tokenOf(job),
      (token) => token !== first,
    );
    expect(first.revoked).toBe(false);

    const lift = team.fault({ kind: 'down', route: /DELETE/ });
    await rig.lapse(team.name, job.job);
    const successor = await team.pool.claim();
    const third = await rig.tokenOf(successor);
    lift();
    await until(() => second.revoked && (first.revoked || first.expiresAt < Date.now()));
    expect(third.revoked).toBe(false);
    await finish(successor);
    const { history } = await team.check(BUILD);
    expect(history.slice(history.indexOf('in_progress'))).toEqual(['in_progress', 'completed']);
  });
});

test('a real runner checks out a private repository with it, after waiting for GitHub', async () => {
  const team = await rig.team();
  const steps = [
    { uses: 'actions/checkout@v5' },
    { run: 'ls .github/workflows; echo $GITHUB_API_URL $GITHUB_GRAPHQL_URL ${{ github.token }}' },
  ];
  await team.push({ build: { steps } });
  await team.check(BUILD, 'queued');
  team.fault({ kind: 'down', route: MINT, times: 2 });
  const { url } = rig;
  await runAgent({
    ...hostIn(scratch()),
    url,
    token: team.pool.token,
    once: true,
    signal: new AbortController().signal,
  });

  const check = await team.check(BUILD);
  expect(check.output.title).toBe('Passed');
  expect(await team.log(check.external_id)).toContain(
    `ci.yml\n${rig.github.url}/api/v3 ${rig.github.url}/api/graphql ***`,
  );
});
