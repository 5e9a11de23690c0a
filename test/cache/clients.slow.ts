/** GitHub's own packages, unmodified, as actions in real jobs on a real cell. */
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { listArtifacts } from '../../protocol/ci/artifacts.ts';
import { listCache, setCachePolicy } from '../../protocol/ci/cache.ts';
import { runAgent } from '../../runner/agent.ts';
import { workflow } from '../cells/fixtures.ts';
import { hostIn, run } from '../runner/harness.ts';
import { scratch } from '../support/scratch.ts';
import { startTestStack, type TestStack } from '../support/stack.ts';
import { REPOSITORY } from './fixtures.ts';
import { script, toolkitAction } from './toolkit-action.ts';

let stack: TestStack;
const calls: string[] = [];
beforeAll(async () => {
  stack = await startTestStack({
    async aroundInvoke(invoke, _, event) {
      calls.push(event.rawPath);
      return invoke();
    },
  });
});
afterAll(() => stack.stop());

async function withRunner({ folder = scratch(), env = {} } = {}) {
  const tenant = await stack.addTenant();
  const { token } = await stack.addPool({ tenant: tenant.name });
  toolkitAction(join(folder, 'remote'));
  const stop = new AbortController();
  const done = runAgent({ ...hostIn(folder, { env }), url: stack.url, token, signal: stop.signal });
  onTestFinished(() => {
    stop.abort();
    return done;
  });
  /** Returns the logs, by job. */
  async function succeed(jobs, { on = 'push', ...overrides } = {}) {
    const view = await tenant.run(workflow(jobs, { on }), { payload: REPOSITORY, ...overrides });
    const logs = Object.fromEntries(
      await Promise.all(view.jobs.map(async ({ key, id }) => [key, await tenant.log(id)])),
    );
    expect(view.conclusion, Object.values(logs).join('\n')).toBe('success');
    return { ...logs, run: view.id };
  }
  return { ...tenant, succeed };
}

const sums = (log) => log.match(/^sum \w+$/gm);

test('the cache round-trips byte for byte over v2 and v1, and artifacts do in blocks', async () => {
  const tenant = await withRunner();
  const logs = await tenant.succeed({
    save: {
      steps: [
        { run: 'test -z "$ACTIONS_RUNTIME_TOKEN"' },
        script(`
          assert.equal(await cache.restoreCache(['deps'], 'deps-1', ['deps-']), undefined);
          fill('deps/ünï/large', 20); fill('small/file', 0.01); fill('dist/large', 20); fill('raw/a b.txt', 0);
          assert.ok(await cache.saveCache(['deps'], 'deps-1') > 0);
          assert.equal(await cache.saveCache(['small'], 'a/../é') > 0, true);
          assert.equal(await cache.saveCache(['small'], 'a/../é'), -1);

          await artifact.uploadArtifact('dist', ['small/file'], '.');
          await assert.rejects(artifact.uploadArtifact('dist', ['small/file'], '.'), /already has an artifact/);
          await artifact.deleteArtifact('dist');
          await artifact.uploadArtifact('dist', ['dist/large'], 'dist', { compressionLevel: 0, retentionDays: 2 });
          await artifact.uploadArtifact('', ['raw/a b.txt'], 'raw', { skipArchive: true });

          delete process.env.ACTIONS_CACHE_SERVICE_V2;
          // Ranges that fit no part boundary, four at a time.
          assert.ok(await cache.saveCache(['dist'], 'dist-1', { uploadChunkSize: 3_000_001 }) > 0);
          for (const file of ['deps/ünï/large', 'small/file', 'dist/large', 'dist/large', 'raw/a b.txt']) sum(file);`),
      ],
    },
    restore: {
      needs: 'save',
      steps: [
        script(`
          assert.equal(await cache.restoreCache(['dist'], 'dist-2', ['dist-']), 'dist-1');
          assert.equal(await cache.restoreCache(['small'], 'a/../é'), 'a/../é');
          const { artifacts } = await artifact.listArtifacts();
          assert.deepEqual(artifacts.map(({ name }) => name), ['dist', 'a b.txt']);
          assert.deepEqual((await artifact.getArtifact('dist')).artifact, artifacts[0]);
          for (const { id, digest } of artifacts) {
            assert.ok(!(await artifact.downloadArtifact(id, { path: 'got', expectedHash: digest })).digestMismatch);
          }
          delete process.env.ACTIONS_CACHE_SERVICE_V2;
          assert.equal(await cache.restoreCache(['deps'], 'none'), undefined);
          assert.equal(await cache.restoreCache(['deps'], 'deps-2', ['none', 'deps-']), 'deps-1');
          for (const file of ['deps/ünï/large', 'small/file', 'dist/large', 'got/large', 'got/a b.txt']) sum(file);`),
      ],
    },
  });
  expect(sums(logs.save)).toHaveLength(5);
  expect(sums(logs.restore)).toEqual(sums(logs.save));
  const [dist] = (await tenant.client.call(listArtifacts, { run: logs.run })).artifacts;
  expect(Math.round((dist.expiresAt - dist.createdAt) / 86_400_000)).toBe(2);
});

test('a refused save says why over both protocols, and fails no job', async () => {
  const tenant = await withRunner();
  await tenant.client.call(setCachePolicy, { repository: 'acme/app', maxBytes: 1000 });
  const steps = [
    script(`
      fill('deps/file', 0.01);
      assert.equal(await cache.saveCache(['deps'], 'key'), -1);
      delete process.env.ACTIONS_CACHE_SERVICE_V2;
      assert.equal(await cache.saveCache(['deps'], 'key'), -1);`),
  ];
  calls.length = 0;
  const large = await tenant.succeed({ a: { steps } });
  expect(large.a).toMatch(/over its limit of 1000 bytes.*may have 1000 bytes/s);
  const comment = { on: 'issue_comment', event: 'issue_comment', payload: { action: 'created' } };
  const readOnly = await tenant.succeed({ a: { steps } }, comment);
  expect(readOnly.a.match(/cache write denied: this "issue_comment" run may only read/g)).toHaveLength(2);
  expect(calls).not.toContain('/v1/job/cache/uploads');
  expect((await tenant.client.call(listCache, { repository: 'acme/app' })).total).toBe(0);
});

test('a job whose actions use neither asks the cell nothing about them', async () => {
  const tenant = await withRunner();
  calls.length = 0;
  await tenant.succeed({ a: { steps: [script('assert.ok(process.env.ACTIONS_RESULTS_URL)')] } });
  expect(calls).toContain('/v1/lease/complete');
  expect(calls.filter((path) => path?.startsWith('/v1/job/'))).toEqual([]);
});

test('a cell that cannot be reached makes a miss, and the job succeeds', async () => {
  const folder = scratch();
  toolkitAction(join(folder, 'remote'));
  const steps = [
    script(`console.log('restored', await cache.restoreCache(['deps'], 'key'));
    fill('deps/file', 0.01);
    assert.equal(await cache.saveCache(['deps'], 'key'), -1);`),
  ];
  const job = await run(steps, { folder });
  expect(job).toMatchObject({
    conclusion: 'success',
    printed: expect.arrayContaining(['restored undefined']),
  });
  expect(job.annotations[0].message).toContain('counts as a miss');
});
