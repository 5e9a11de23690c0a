/** The limits on a runner's own machine, and on the command line's, that other tests do not pass already. */
import { truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { uploadSnapshot } from '../../cli/snapshot/upload.ts';
import { Client } from '../../protocol/client/client.ts';
import { LIMITS } from '../../protocol/core/limits.ts';
import { Gateway } from '../../runner/gateway/gateway.ts';
import { Matchers, parseMatcherFile } from '../../runner/output/matchers.ts';
import { assignmentOf, hostIn, run, writeFiles } from '../runner/harness.ts';
import { scratch } from '../support/scratch.ts';
import { text } from './fixtures.ts';

test('a command file of over 64 MiB fails its step', async () => {
  const job = await run([{ run: 'dd if=/dev/null of="$GITHUB_ENV" bs=1 seek=67108865 2>/dev/null' }]);
  expect(job.reason).toContain('GITHUB_ENV: its 67108865 bytes are more than the 67108864 allowed');
});

test('a value that is too long to be masked is not printed, and fails its step', async () => {
  const job = await run([{ run: 'printf "::add-mask::%03000000d\\n" 7; echo after' }]);
  expect(job.reason).toContain('longer than the limit of 1 MiB');
  expect(job.printed).toEqual(['after']);
});

test("a job's report keeps its first annotations, cut to their length", async () => {
  const step = { run: 'for i in $(seq 10); do printf "::%s::%05000d\\n" notice 1 warning 2 error 3; done' };
  const { annotations } = await run([step, step]);
  expect(annotations).toHaveLength(LIMITS.annotations);
  expect(annotations[0].message).toHaveLength(LIMITS.annotationCharacters);
});

test("an environment's URL of over 2,048 characters is left out, with a warning", async () => {
  const environment = { name: 'live', url: 'https://a.example/'.padEnd(2049, 'x') };
  const job = await run([{ run: 'true' }], { job: { environment } });
  expect(job).toMatchObject({ conclusion: 'success', environmentUrl: undefined });
  expect(job.annotations[0].message).toContain('at most 2048 characters');
});

test('a problem matcher passes over a line of more than 4,096 characters', () => {
  const matchers = new Matchers();
  const problemMatcher = [{ owner: 'any', pattern: [{ regexp: '^(x+)$', message: 1 }] }];
  matchers.add(parseMatcherFile(JSON.stringify({ problemMatcher })));
  expect([...matchers.scan([text(4096), text(4097)], () => {}).keys()]).toEqual([0]);
});

test("an action's request of over 8 MiB of JSON is refused", async () => {
  const folder = scratch();
  const gateway = new Gateway({
    assignment: assignmentOf(''),
    host: hostIn(folder),
    scratch: folder,
    warn() {},
  });
  onTestFinished(() => gateway.close());
  const { ACTIONS_RESULTS_URL: url } = await gateway.variables();
  const response = await fetch(`${url}twirp/github.actions.results.api.v1.CacheService/CreateCacheEntry`, {
    method: 'POST',
    headers: { authorization: `Bearer ${gateway.token}` },
    body: text(8 * 1024 ** 2 + 1),
  });
  expect(await response.text()).toContain('the body is over 8388608 bytes');
});

test('a working tree that packs to over 2 GiB is refused before any of it is sent', async () => {
  const folder = scratch();
  writeFiles(folder, { pack: '' });
  const file = join(folder, 'pack');
  truncateSync(file, LIMITS.snapshotParts * LIMITS.snapshotPartBytes + 1);
  const client = new Client({ url: 'http://127.0.0.1', fetch: () => expect.unreachable() });
  await expect(uploadSnapshot(client, { file, shallow: [], refs: {} }, AbortSignal.abort())).rejects.toThrow(
    'the limit is 2048 MiB',
  );
});
