/** The events of hosted pull requests, from real pushes and requests to real runners and hooks. */
import { afterAll, beforeAll, expect, test } from 'vitest';
import { listGitHubEvents, reviewRun } from '../../protocol/ci/github.ts';
import { createMachineToken } from '../../protocol/ci/pools.ts';
import { rerun } from '../../protocol/ci/runs.ts';
import { secretRoutes } from '../../protocol/ci/secrets.ts';
import { protect } from '../../protocol/git/protection-routes.ts';
import { runAgent } from '../../runner/agent.ts';
import { workflow } from '../cells/fixtures.ts';
import { filesOf, idle } from '../github/fixtures.ts';
import { hostIn } from '../runner/harness.ts';
import { until } from '../support/until.ts';
import { destination, subscribe } from '../webhooks/fixtures.ts';
import { departuresFromSchema } from '../webhooks/schemas.ts';
import { startWorld, type World } from './fixtures.ts';
import { pullProject } from './pull-fixtures.ts';

let world: World;
beforeAll(async () => {
  world = await startWorld({ runners: 2 });
});
afterAll(() => world.stop());

const checkout = (inputs = {}) => ({ uses: 'actions/checkout@v6', with: inputs });
const said = ({ log }) => log.match(/(?<=^said ).*/gm);
const fileOf = (name) => `.github/workflows/${name}.yml`;
const EVENTS = [
  'pull_request',
  'pull_request_review',
  'pull_request_review_comment',
  'issue_comment',
  'merge_group',
];

/** Waits until the trigger has dealt with that event of the repository, and returns what became of it. */
async function outcomeOf({ full_name }, event, action) {
  const read = async () =>
    (await world.tenant.client.call(listGitHubEvents, {})).deliveries.find(
      (each) => each.repository === full_name && each.event === event && each.action === action,
    )?.events[0].outcome;
  return until(read, (outcome) => outcome?.state === 'processed');
}

test("from opening to the queue, workflows and hooks get GitHub's events", async () => {
  const steps = [checkout(), { run: 'echo "said $(git rev-parse HEAD) $(ls | xargs)"' }];
  const app = await pullProject(world, {
    ...filesOf({
      ci: workflow({ test: { steps } }, { on: ['pull_request', 'merge_group'] }),
      others: idle([
        'pull_request_target',
        'pull_request_review',
        'pull_request_review_comment',
        'issue_comment',
      ]),
      paths: idle({ pull_request: { paths: ['feature'] } }),
      unrelated: idle({ pull_request: { paths: ['docs/**'] } }),
      release: idle({ pull_request: { branches: ['release'] } }),
      closed: idle({ pull_request: { types: ['closed'] } }),
      pushes: idle(['push', 'create', 'delete']),
    }),
  });
  using server = await destination();
  await subscribe(world.tenant, server.url, EVENTS, { repository: app.full_name });
  const head = await app.branch('feature');
  await app.tree.git('switch', 'main');
  const base = await app.push({ later: 'on main' });
  const { number } = await app.api('POST', '/pulls', { title: 'A feature', head: 'feature', base: 'main' });

  const run = await app.passed({ file: fileOf('ci') });
  expect(run).toMatchObject({ ref: 'refs/pull/1/merge', pull: number, subject: 'A feature' });
  expect(run.github).toMatchObject({ head_ref: 'feature', base_ref: 'main', ref_name: '1/merge' });
  expect(run.github.event.pull_request).toMatchObject({ head: { sha: head }, merge_commit_sha: run.sha });
  expect(said(run)).toEqual([`${run.sha} feature later`]);
  const checks = async (sha) =>
    (await app.api('GET', `/commits/${sha}/check-runs`)).check_runs.map(({ name }) => name);
  await until(
    () => checks(head),
    (names) => names.includes('ci.yml / test'),
  );
  expect(await app.ended({ event: 'pull_request_target' })).toMatchObject({
    ref: 'refs/heads/main',
    sha: base,
    pull: number,
  });
  const { passedOver } = await outcomeOf(app, 'pull_request', 'opened');
  expect(passedOver.map(({ file }) => file)).toEqual(
    ['closed', 'others', 'pushes', 'release', 'unrelated'].map(fileOf),
  );

  // The test merge moves on, and a re-run still checks out its own.
  const tip = await app.push({ latest: 'on main' });
  await until(
    () => app.tree.git('ls-remote', 'origin', 'refs/pull/1/merge'),
    (line) => !line.startsWith(run.sha),
  );
  await world.tenant.client.call(rerun, { run: run.id });
  expect(said(await app.passed({ file: fileOf('ci'), attempt: 2 }))).toEqual(said(run));

  const reviewer = await app.someone('write');
  const comments = [{ path: 'feature', line: 1, body: 'Why?' }];
  await app.api('POST', '/pulls/1/reviews', { event: 'APPROVE', comments }, reviewer.token);
  await app.api('POST', '/issues/1/comments', { body: '/deploy' }, reviewer.token);
  await app.api('POST', '/issues/1/labels', { labels: ['ready'] });
  for (const event of ['pull_request_review', 'pull_request_review_comment'])
    expect(await app.ended({ event })).toMatchObject({ ref: 'refs/pull/1/merge', actor: reviewer.login });
  expect(await app.ended({ event: 'issue_comment' })).toMatchObject({
    ref: 'refs/heads/main',
    sha: tip,
    pull: number,
  });

  const rule = {
    owner: 'acme',
    repo: app.name,
    pattern: 'refs/heads/main',
    checks: ['ci.yml / test'],
    queue: true,
  };
  await world.tenant.client.call(protect, rule);
  await app.api('PUT', '/pulls/1/waggle/merge', { sha: head });
  const group = await app.passed({ event: 'merge_group' });
  expect(group).toMatchObject({
    ref: expect.stringMatching(/^refs\/heads\/gh-readonly-queue\/main\//),
    pull: number,
  });
  expect(said(group)).toEqual([`${group.sha} feature later latest`]);
  await until(
    () => checks(group.sha),
    (names) => names.includes('ci.yml / test'),
  );
  const landed = await app.ended({ event: 'push', ref: 'refs/heads/main', sha: group.sha });
  expect(landed.github.ref_protected).toBe(true);
  expect(await app.ended({ file: fileOf('closed') })).toMatchObject({
    ref: 'refs/heads/main',
    sha: group.sha,
  });

  const expected = [
    ...['opened', 'labeled', 'enqueued', 'closed'].map((action) => `pull_request.${action}`),
    ...['pull_request_review.submitted', 'pull_request_review_comment.created', 'issue_comment.created'],
    ...['merge_group.checks_requested', 'merge_group.destroyed'],
  ];
  await until(
    () => server.received.map(({ what }) => what),
    (all) => expected.every((what) => all.includes(what)),
  );
  const departures = server.received.flatMap(({ what, body }) =>
    departuresFromSchema(what, JSON.parse(body)),
  );
  // A bot's address has brackets in it, as on GitHub.
  expect(departures.filter((text) => !text.endsWith('committer/email must match format "email"'))).toEqual(
    [],
  );
  const ofQueue = (await app.runs()).filter(
    ({ ref, event }) => ref.includes('gh-readonly-queue') || event === 'delete',
  );
  expect(ofQueue.map(({ event }) => event)).toEqual(['merge_group']);
});

test('a conflict starts no run until it ends, and a closed pull request is still cleaned up after', async () => {
  const app = await pullProject(world, {
    text: 'first',
    ...filesOf({
      ci: idle('pull_request'),
      target: idle('pull_request_target'),
      closed: idle({ pull_request: { types: ['closed'] } }),
    }),
  });
  const [head] = [await app.branch('one', { text: 'one' }), await app.branch('two', { text: 'two' })];
  await app.tree.git('switch', 'main');
  await app.push({ text: 'main' });
  for (const head of ['one', 'two']) await app.api('POST', '/pulls', { title: head, head, base: 'main' });
  await app.ended({ event: 'pull_request_target', pull: 1 });
  await app.ended({ event: 'pull_request_target', pull: 2 });
  expect((await outcomeOf(app, 'pull_request', 'opened')).reason).toMatch(/has a merge conflict/);
  await app.api('PATCH', '/pulls/2', { state: 'closed' });
  await app.ended({ file: fileOf('closed'), pull: 2 });

  await app.push({ text: 'one' });
  const run = await app.ended({ file: fileOf('ci') });
  expect(run.github.event).toMatchObject({ number: 1, action: 'synchronize', after: head });
  expect((await app.runs()).filter(({ file }) => file === fileOf('ci'))).toHaveLength(1);
});

test("a proposal's runs are a fork's", async () => {
  await world.stack.addPool({ name: 'single-use', tenant: 'acme', reuse: false });
  async function runOneJob() {
    const { token } = await world.stack.admin.call(createMachineToken, { pool: 'single-use' });
    await runAgent({
      ...hostIn(world.home),
      url: world.stack.url,
      token,
      signal: AbortSignal.timeout(90_000),
    });
  }
  const shared = await world.project({
    'action.yml': JSON.stringify({ runs: { using: 'composite', steps: [{ run: 'true', shell: 'sh' }] } }),
    ...filesOf({ inner: idle('workflow_call') }),
  });
  await shared.change({ shared: true });
  const comment = (text) =>
    `curl -so /dev/null -w 'said %{http_code}\\n' -H "Authorization: Bearer \${{ github.token }}" -d '{"body":"${text}"}' $GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues/\${{ github.event.number }}/comments`;
  const probe = (...more) => [
    {
      run: 'echo "said secret ${#KEY}, oidc ${ACTIONS_ID_TOKEN_REQUEST_URL:+yes}"',
      env: { KEY: '${{ secrets.KEY }}' },
    },
    { run: comment('from a job') },
    ...more,
  ];
  const ofHead = {
    repository: '${{ github.event.pull_request.head.repo.full_name }}',
    ref: '${{ github.head_ref }}',
  };
  const permissions = { contents: 'write', 'pull-requests': 'write', 'id-token': 'write' };
  const uses = { uses: `${shared.full_name}@main` };
  const target = workflow(
    { a: { steps: probe(uses, checkout(ofHead)) } },
    { on: 'pull_request_target', permissions },
  );
  const app = await pullProject(world, filesOf({ target, comments: idle('issue_comment') }));
  await world.tenant.client.call(secretRoutes.put, {
    repository: app.full_name,
    name: 'KEY',
    value: 'sesame',
  });
  const reader = await app.someone('read');
  const push = {
    run: 'git push origin HEAD:refs/for/main || git push origin HEAD:refs/heads/x || echo "said refused $(git rev-parse HEAD)"',
  };
  const pull = await app.propose(
    reader,
    filesOf({
      ci: workflow(
        { a: { steps: probe(checkout(ofHead), push) }, b: { steps: [uses] } },
        { on: 'pull_request', permissions },
      ),
      calls: workflow({ a: { uses: `${shared.full_name}/${fileOf('inner')}@main` } }, { on: 'pull_request' }),
      target: idle('pull_request_target'),
    }),
  );

  await runOneJob();
  const trusted = await app.ended({ file: fileOf('target') });
  expect(said(trusted)).toEqual(['secret 6, oidc yes', '201']);
  expect(trusted.log).toContain("that is a fork's code");

  const { passedOver } = await outcomeOf(app, 'pull_request', 'opened');
  expect(passedOver.find(({ broken }) => broken).reason).toContain('can use only public repositories');
  const waiting = await app.started({ file: fileOf('ci') });
  expect(waiting.needsApproval).toBe(true);
  await expect(reader.client.call(reviewRun, { run: waiting.id, approve: true })).rejects.toMatchObject({
    code: 'forbidden',
  });
  await world.tenant.client.call(reviewRun, { run: waiting.id, approve: true });
  await Promise.all([runOneJob(), runOneJob()]);
  const run = await app.ended({ id: waiting.id });
  expect(said(run)).toEqual(['secret 0, oidc ', '403', `refused ${pull.head.sha}`]);
  expect(run.jobs.map(({ conclusion }) => conclusion)).toEqual(['success', 'failure']);
  expect(run.log).toContain('can use only public repositories');
  expect((await app.runs()).map(({ event }) => event)).not.toContain('issue_comment');

  await app.api('PUT', '/pulls/1/merge', { sha: pull.head.sha });
  await app.propose(reader, filesOf({ ci: idle('pull_request') }));
  expect((await app.ended({ file: fileOf('ci'), pull: 2 })).conclusion).not.toBe('failure');
});
