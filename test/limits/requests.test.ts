/** The API's limits that the tests of its features do not pass already. */
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { putTenant } from '../../protocol/admin/admin.ts';
import { checkArtifact } from '../../protocol/ci/artifacts.ts';
import { lookUpCache, setCachePolicy } from '../../protocol/ci/cache.ts';
import { createSnapshot } from '../../protocol/ci/events.ts';
import { addHook } from '../../protocol/ci/hooks.ts';
import { changePool } from '../../protocol/ci/pools.ts';
import { completeJob, heartbeat } from '../../protocol/ci/runner.ts';
import { putEnvironment, secretRoutes } from '../../protocol/ci/secrets.ts';
import { LIMITS } from '../../protocol/core/limits.ts';
import { type Claimed, team, workflow } from '../cells/fixtures.ts';
import { startTestStack, type TestStack, WORKFLOW_FILE } from '../support/stack.ts';
import { named, range, text } from './fixtures.ts';

const ONE_JOB = workflow({ a: {} });

let stack: TestStack;
let acme: Awaited<ReturnType<typeof team>>;
let job: Claimed;
beforeAll(async () => {
  stack = await startTestStack({ settings: { leaseMs: 3600_000 } });
  acme = await team(stack);
  await acme.start(ONE_JOB);
  job = await acme.pool.claim();
});
afterAll(() => stack.stop());

describe('a request', () => {
  const submit = (overrides) => acme.submit(ONE_JOB, overrides);
  const member = (route, input) => acme.client.call(route, input);
  const asJob = (route, input) => job.lease.withToken(job.jobToken).call(route, input);
  const report = (report) => job.lease.call(completeJob, { outcome: { conclusion: 'success' }, report });
  const tenant = (settings) => stack.admin.call(putTenant, { name: 'other', ...settings });
  const pool = (settings) => stack.admin.call(changePool, { name: acme.pool.name, ...settings });
  const note = (message) => ({ level: 'error', message });
  const packed = { lines: 1, bytes: 1, gzip: '' };
  const hook = { url: 'https://hooks.invalid/', events: ['push'] };

  test.for([
    ['depth', LIMITS.jsonDepth, (n) => submit({ payload: range(n - 2).reduce((a) => ({ a }), {}) })],
    ['values', LIMITS.jsonValues, (n) => submit({ payload: { a: Array(n).fill(0) } })],
    ['workflows', LIMITS.workflowFiles, (n) => submit({ workflows: Array(n).fill(WORKFLOW_FILE) })],
    ['changed files', LIMITS.changedFiles, (n) => submit({ changedFiles: Array(n).fill('a') })],
    ['chosen jobs', LIMITS.chosenJobs, (n) => submit({ jobs: Array(n).fill('a') })],
    ['chosen matrix keys', LIMITS.chosenMatrixKeys, (n) => submit({ matrix: named(n, ['a']) })],
    ['chosen matrix values', LIMITS.chosenMatrixValues, (n) => submit({ matrix: { a: Array(n).fill('a') } })],
    ["an event's secrets", LIMITS.valuesPerScope, (n) => submit({ secrets: named(n, 'a') })],
    ["an event's variables", LIMITS.valuesPerScope, (n) => submit({ vars: named(n, 'a') })],
    [
      "an event's secrets in all",
      LIMITS.valueBytesPerScope,
      (n) => submit({ secrets: named(16, text(Math.ceil(n / 16))) }),
    ],
    [
      "an event's variables in all",
      LIMITS.valueBytesPerScope,
      (n) => submit({ vars: named(16, text(Math.ceil(n / 16))) }),
    ],
    ['a ref', 512, (n) => submit({ ref: 'refs/'.padEnd(n, 'x') })],
    ['priority', 9, (priority) => submit({ priority })],
    ['low priority', 9, (n) => submit({ priority: -n })],
    [
      "a snapshot's parts",
      LIMITS.snapshotParts,
      (n) => member(createSnapshot, { partBytes: Array(n).fill(1) }),
    ],
    ["a snapshot's part", LIMITS.snapshotPartBytes, (n) => member(createSnapshot, { partBytes: [n] })],
    ['a secret', LIMITS.secretBytes, (n) => member(secretRoutes.put, { name: 'A', value: text(n) })],
    ["a secret's name", 200, (n) => member(secretRoutes.put, { name: text(n), value: 'a' })],
    [
      "an environment's tags",
      100,
      (n) => member(putEnvironment, { repository: 'a/b', name: 'a', tags: Array(n).fill('a') }),
    ],
    [
      "an environment's branches",
      100,
      (n) => member(putEnvironment, { repository: 'a/b', name: 'a', branches: Array(n).fill('a') }),
    ],
    ["a hook's URL", 2048, (n) => member(addHook, { ...hook, url: hook.url.padEnd(n, 'x') })],
    ['outputs', LIMITS.outputBytes, (n) => report({ outputs: { a: text(n - 1) } })],
    ['a summary', LIMITS.summaryBytes, (n) => report({ summary: text(n) })],
    ['annotations', LIMITS.annotations, (n) => report({ annotations: Array(n).fill(note('a')) })],
    ['an annotation', LIMITS.annotationCharacters, (n) => report({ annotations: [note(text(n))] })],
    ["an environment's URL", 2048, (n) => report({ environmentUrl: text(n) })],
    [
      'a log chunk',
      LIMITS.logChunkBytes,
      (n) =>
        job.lease.call(heartbeat, { chunk: { sequence: 0, entries: [{ step: 0, at: 0, text: text(n) }] } }),
    ],
    [
      'chunks at once',
      LIMITS.packedChunks,
      (n) => job.lease.call(heartbeat, { chunk: { sequence: 0, packed: Array(n).fill(packed) } }),
    ],
    ['idle days', 365, (idleDays) => member(setCachePolicy, { repository: 'a/b', idleDays })],
    ['a cache key', 512, (n) => asJob(lookUpCache, { keys: [text(n)], version: 'a' })],
    ['cache keys', 10, (n) => asJob(lookUpCache, { keys: Array(n).fill('a'), version: 'a' })],
    ["an artifact's name", 255, (n) => asJob(checkArtifact, { name: text(n) })],
    ["a tenant's name", 39, (n) => tenant({ name: text(n) })],
    ['weight', 1000, (weight) => tenant({ weight })],
    ['cap', 30_000, (cap) => tenant({ cap })],
    ['event limit', 100_000, (eventLimit) => tenant({ eventLimit })],
    ["a pool's labels", 100, (n) => pool({ labels: range(n).map(String) })],
    ["a pool's machines", 100_000, (max) => pool({ max })],
    ["a pool's providers", 5, (n) => pool({ providers: Array(n).fill({ provider: 'local' }) })],
  ])('past the limit on %s is refused with the number', async ([, limit, send]) => {
    await expect(send(limit + 1)).rejects.toMatchObject({
      code: expect.stringMatching(/^(invalid|too-large)$/),
      message: expect.stringMatching(new RegExp(`\\b${limit}\\b`)),
    });
  });
});
