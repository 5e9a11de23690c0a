/**
 * Saves and restores 300 MB in real jobs, and moves the same file to and from the same S3 with the SDK alone.
 *
 * The runner is the real `waggle runner`, so that its peak resident memory is its own. The steps use the upload
 * and download functions of `@actions/cache`, with its Twirp client, and leave out only `tar`, which would
 * add the same time to both sides. The SDK's side sends as many parts of the same size at once as the runner.
 * The sides take turns, and each figure is the median of the rounds. The cell's hashing runs on Lambda and
 * not on the job's machine, so each restore waits until it is done.
 */
import { execFileSync, fork } from 'node:child_process';
import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createReadStream, createWriteStream } from 'node:fs';
import { appendFile, mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import * as s3 from '@aws-sdk/client-s3';
import pMap from 'p-map';
import * as z from 'zod';
import type { Stack } from '../../local/stack.ts';
import { PART_BYTES, partCount, partLength } from '../../protocol/ci/uploads.ts';
import { PARTS_AT_ONCE } from '../../runner/gateway/cell-link.ts';
import { startTestStack } from '../../test/support/stack.ts';
import { percentile, range, type Scenario } from './core/scenario.ts';

const BYTES = 300_000_000;
const ROUNDS = 5;
const WAGGLE = join(import.meta.dirname, '../../bin/waggle.js');
const REPORTS_PEAK = 'process.on("message", () => process.send(process.resourceUsage().maxRSS * 1024 / 1e6))';

type Times = { saveMs: number; restoreMs: number };

export const scenario: Scenario = {
  targets: { overBareS3: { atMost: 1.5 }, runnerPeakMb: { atMost: 256 } },
  async run() {
    await using cleanup = new AsyncDisposableStack();
    const folder = await mkdtemp(join(tmpdir(), 'waggle-bench-'));
    cleanup.defer(() => rm(folder, { recursive: true, force: true }));
    const [source, copy] = [join(folder, 'source'), join(folder, 'copy')];
    for (const _ of range(30)) await appendFile(source, randomBytes(BYTES / 30));
    const digest = await sha256(source);
    await publishAction(folder);

    let onHashed = (_ms: number): void => {};
    const stack = cleanup.use(
      await startTestStack({
        async aroundInvoke(invoke, name) {
          const start = performance.now();
          const result = await invoke();
          if (name === 'keeper') onHashed(performance.now() - start);
          return result;
        },
      }),
    );
    const [tenant, { token }] = [await stack.addTenant(), await stack.addPool()];
    // A first call builds the bundle if it is stale, which must not count as the runner's memory.
    execFileSync(process.execPath, [WAGGLE, '--help']);
    const runner = fork(WAGGLE, ['runner', '--url', stack.url, '--state-dir', join(folder, 'state')], {
      execArgv: ['--import', `data:text/javascript,${REPORTS_PEAK}`],
      env: {
        PATH: process.env.PATH,
        HOME: folder,
        WAGGLE_RUNNER_TOKEN: token,
        WAGGLE_ACTIONS_URL: `file://${folder}`,
      },
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    });
    cleanup.defer(() => void runner.kill('SIGKILL'));

    async function job(verb: string, key: string, file: string): Promise<number> {
      const steps = [{ id: 'move', uses: 'bench/cache@main', with: { verb, key, file } }];
      const move = { 'runs-on': 'ubuntu-latest', outputs: { ms: '${{ steps.move.outputs.ms }}' }, steps };
      const [view] = (await tenant.run(JSON.stringify({ on: 'push', jobs: { move } }))).jobs;
      if (view?.conclusion !== 'success') throw new Error(await tenant.log(view?.id ?? ''));
      return Number(view.outputs.ms);
    }
    async function verify(): Promise<void> {
      if ((await sha256(copy)) !== digest)
        throw new Error('the bytes that came back are not those that were sent');
      await rm(copy);
    }

    const rounds: { bare: Times; gateway: Times; hashMs: number }[] = [];
    for (const round of range(ROUNDS)) {
      const bare = await moveWithSdk(stack, source, copy);
      await verify();
      const hashed = new Promise<number>((resolve) => {
        onHashed = resolve;
      });
      const saveMs = await job('save', `key-${round}`, source);
      const hashMs = await hashed;
      rounds.push({
        bare,
        hashMs,
        gateway: { saveMs, restoreMs: await job('restore', `key-${round}`, copy) },
      });
      await verify();
    }

    runner.send('report');
    const [runnerPeakMb] = z.tuple([z.number()], z.unknown()).parse(await once(runner, 'message'));
    const median = (figure: (round: (typeof rounds)[number]) => number) => percentile(rounds.map(figure), 50);
    const both = ({ saveMs, restoreMs }: Times) => saveMs + restoreMs;
    return {
      megabytes: BYTES / 1e6,
      saveMs: median(({ gateway }) => gateway.saveMs),
      restoreMs: median(({ gateway }) => gateway.restoreMs),
      bareSaveMs: median(({ bare }) => bare.saveMs),
      bareRestoreMs: median(({ bare }) => bare.restoreMs),
      hashMs: median(({ hashMs }) => hashMs),
      overBareS3: median(({ gateway, bare }) => both(gateway) / both(bare)),
      runnerPeakMb,
    };
  },
};

async function moveWithSdk({ clients, config }: Stack, source: string, copy: string): Promise<Times> {
  const object = { Bucket: config.buckets.cache, Key: 'bare' };
  const start = performance.now();
  const { UploadId } = await clients.s3.send(new s3.CreateMultipartUploadCommand(object));
  const sendPart = async (part: number) => {
    const [first, ContentLength] = [part * PART_BYTES, partLength(BYTES, part)];
    const Body = createReadStream(source, {
      start: first,
      end: first + ContentLength - 1,
      highWaterMark: 2 ** 20,
    });
    const input = { ...object, UploadId, PartNumber: part + 1, Body, ContentLength };
    return { PartNumber: part + 1, ETag: (await clients.s3.send(new s3.UploadPartCommand(input))).ETag };
  };
  const Parts = await pMap(range(partCount(BYTES)), sendPart, { concurrency: PARTS_AT_ONCE });
  await clients.s3.send(
    new s3.CompleteMultipartUploadCommand({ ...object, UploadId, MultipartUpload: { Parts } }),
  );
  const saved = performance.now();

  const { Body } = await clients.s3.send(new s3.GetObjectCommand(object));
  if (!(Body instanceof Readable)) throw new Error('the SDK gave no stream');
  await pipeline(Body, createWriteStream(copy));
  const times = { saveMs: saved - start, restoreMs: performance.now() - saved };
  await clients.s3.send(new s3.DeleteObjectCommand(object));
  return times;
}

/** In a folder that stands in for GitHub. */
async function publishAction(host: string): Promise<void> {
  const cwd = join(host, 'bench/cache');
  await mkdir(cwd, { recursive: true });
  const inputs = { verb: {}, key: {}, file: {} };
  await writeFile(
    join(cwd, 'action.yml'),
    JSON.stringify({ inputs, runs: { using: 'node24', main: 'main.mjs' } }),
  );
  await writeFile(join(cwd, 'main.mjs'), `import '${new URL('programs/cache-action.ts', import.meta.url)}';`);
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: '/dev/null' };
  for (const args of [
    'init -q -b main',
    'add .',
    '-c user.name=Bench -c user.email=b@example.invalid commit -qm Add',
  ]) {
    execFileSync('git', args.split(' '), { cwd, env });
  }
}

async function sha256(file: string): Promise<string> {
  const hash = createHash('sha256');
  await pipeline(createReadStream(file), hash);
  return hash.digest('hex');
}
