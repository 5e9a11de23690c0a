/**
 * Real steps on the real runner, a cell with AWS's settings, and viewers that call `followLog` through
 * cloudfront.ts. Every viewer checks that it got each line once.
 *
 * - Latency: a step prints the time, 30 times a second at uneven gaps, to a viewer who has waited for the job.
 * - Bulk: `cat` of a 100 MB build log, from the start of the step until the cell has taken the job's result and
 *   with it the last chunk. Against that, the SDK puts the same bytes from memory, four parts of 8 MiB at a time.
 * - Crowd: 50 viewers, then 500, join a job over 2 s and follow it for 15. Reads are all that the functions which
 *   serve viewers ask of the table and the bucket. Each function is one instance here, with one memory.
 */
import { createHash, randomUUID } from 'node:crypto';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Objects } from '../../cells/platform/store/objects.ts';
import { closeServer, listenOnLoopback } from '../../local/core/loopback.ts';
import { lightFetch } from '../../local/host/light-fetch.ts';
import { createToken } from '../../protocol/admin/admin.ts';
import { getEvent, submitEvent } from '../../protocol/ci/events.ts';
import { type LogLine, rawText } from '../../protocol/ci/log-lines.ts';
import { LOG_STREAM } from '../../protocol/ci/logs.ts';
import { getRun } from '../../protocol/ci/runs.ts';
import { Client, type Send } from '../../protocol/client/client.ts';
import { followLog } from '../../protocol/client/follow-log.ts';
import { runAgent } from '../../runner/agent.ts';
import { type Figures, percentile, range, type Scenario, total } from './core/scenario.ts';
import { cellTemplate } from './rig/cell-template.ts';
import { type CloudFront, createCloudFront } from './rig/cloudfront.ts';
import { Rig } from './rig/rig.ts';

const BULK_BYTES = 100e6;
const BULK_ROUNDS = 3;
/** Longer than a viewer takes to tell the cell that it is there. */
const ARRIVAL_MS = 2000;

interface Stage {
  rig: Rig;
  folder: string;
  edge: string;
  counts: CloudFront['counts'];
  member: Client;
  viewer: Client;
  runnerToken: string;
}

export const scenario: Scenario = {
  targets: { lineToViewerP95Ms: { atMost: 500 }, overBareS3: { atMost: 5 }, viewerReadRatio: { atMost: 2 } },
  async run() {
    const template = cellTemplate();
    await using cleanup = new AsyncDisposableStack();
    const rig = cleanup.use(await Rig.start());
    rig.meter.billing = false;
    const { server, counts } = createCloudFront(template, rig.stack.url);
    const edge = await listenOnLoopback(cleanup.adopt(server, closeServer));
    const folder = await mkdtemp(join(tmpdir(), 'waggle-bench-'));
    cleanup.defer(() => rm(folder, { recursive: true, force: true }));
    const admin = new Client({ url: rig.stack.url, token: rig.stack.adminToken });
    const { name: tenant, client: member } = await rig.addTenant();
    const { token } = await admin.call(createToken, { grant: { role: 'read', tenant } });
    const { token: runnerToken } = await admin.call(createToken, {
      grant: { role: 'runner', pool: 'bench' },
    });
    const viewer = new Client({ url: edge, token, fetch: lightFetch });
    const stage = { rig, folder, edge, counts, member, viewer, runnerToken };

    const delays = await watch(stage, 1, { lines: 450, gapMs: 33 });
    const [few, many] = [await crowd(stage, 50), await crowd(stage, 500)];
    return {
      lineToViewerP95Ms: percentile(delays, 95),
      lineToViewerP50Ms: percentile(delays, 50),
      ...(await bulk(stage)),
      viewerReadRatio: many.reads / few.reads,
      readsWith50: few.reads,
      readsWith500: many.reads,
      readRatioWithoutStreams: many.cachedReads / few.cachedReads,
      edgeHitShare: many.hitShare,
      crowdP95Ms: many.p95Ms,
    };
  },
};

/** Returns the job's id once it is queued. */
async function queue({ member }: Stage, run: string): Promise<string> {
  const id = randomUUID();
  const workflow = {
    on: 'push',
    jobs: { a: { 'runs-on': 'ubuntu-latest', steps: [{ name: 'print', run }] } },
  };
  await member.call(submitEvent, {
    ...{
      id,
      actor: 'bench',
      repository: 'acme/app',
      event: 'push',
      ref: 'refs/heads/main',
      sha: 'a'.repeat(40),
    },
    files: { 'ci.yml': JSON.stringify(workflow) },
    workflows: ['ci.yml'],
  });
  for (; ; await sleep(50)) {
    const event = await member.call(getEvent, { event: id });
    const [run] = event.state === 'processed' ? event.runs : [];
    const [job] = run ? (await member.call(getRun, { run })).jobs : [];
    if (job?.state === 'queued') return job.id;
  }
}

function runOne({ rig, folder, runnerToken: token }: Stage): Promise<void> {
  const host = {
    url: rig.stack.url,
    name: 'bench',
    workDir: folder,
    stateDir: folder,
    env: { PATH: process.env.PATH },
  };
  return runAgent({ ...host, token, once: true, signal: new AbortController().signal, fetch: lightFetch });
}

/** Returns how long each line took to each viewer. */
async function watch(
  stage: Stage,
  viewers: number,
  { lines, gapMs }: { lines: number; gapMs: number },
): Promise<number[]> {
  const script = `let n = 0; (function say() { console.log("tick", n, Date.now()); if (++n < ${lines}) setTimeout(say, (n * 37) % ${2 * gapMs}) })()`;
  const job = await queue(stage, `"${process.execPath}" -e '${script}'`);
  const fetcher: Send = (url, init) => (url.includes(LOG_STREAM.path) ? fetch : lightFetch)(url, init);
  const view = async (n: number): Promise<number[]> => {
    await sleep((n / viewers) * ARRIVAL_MS);
    const delays: number[] = [];
    for await (const batch of followLog(stage.viewer, job, { edge: stage.edge, fetch: fetcher })) {
      for (const [word, tick, at] of batch.lines.map(({ text }) => text.split(' '))) {
        if (word !== 'tick') continue;
        if (Number(tick) !== delays.length) throw new Error(`tick ${tick} came in place of ${delays.length}`);
        delays.push(Date.now() - Number(at));
      }
    }
    if (delays.length !== lines) throw new Error(`a viewer got ${delays.length} lines of ${lines}`);
    return delays;
  };
  const [delays] = await Promise.all([
    Promise.all(range(viewers).map(view)),
    sleep(ARRIVAL_MS).then(() => runOne(stage)),
  ]);
  return delays.flat();
}

async function crowd(stage: Stage, viewers: number) {
  const { rig, counts } = stage;
  rig.meter.reset();
  counts.clear();
  const delays = await watch(stage, viewers, { lines: 150, gapMs: 100 });
  const readsBy = (who: string) =>
    rig.meter.count(new RegExp(`^(${who}) (dynamodb|s3) (Get|BatchGet|Query|Head|List)`));
  const sum = (what: 'requests' | 'misses') => total(counts.values().map((count) => count[what]));
  return {
    reads: readsBy('api|log-stream'),
    cachedReads: readsBy('api'),
    hitShare: 1 - sum('misses') / sum('requests'),
    p95Ms: percentile(delays, 95),
  };
}

async function bulk(stage: Stage): Promise<Figures> {
  const { rig, folder, member } = stage;
  const [bytes, file] = [buildLog(), join(folder, 'build.log')];
  await writeFile(file, bytes);
  const objects = new Objects(rig.stack.clients.s3, rig.stack.config.buckets.cache);
  const rounds: { bareMs: number; storedMs: number; compactedMs: number; storedBytes: number }[] = [];
  for (const round of range(BULK_ROUNDS)) {
    const start = performance.now();
    await objects.create(`bare/${round}`, bytes);
    const bareMs = performance.now() - start;
    await objects.remove(`bare/${round}`);

    const job = await queue(stage, `cat "${file}"`);
    rig.meter.reset();
    await runOne(stage);
    const [storedAt, { storedBytes }] = [Date.now(), rig.meter.totals];
    while (rig.meter.count(/^keeper s3 DeleteObjects/) === 0) await sleep(20);
    const compactedMs = Date.now() - storedAt;
    const startedAt = await checkStep(member, job, bytes);
    rounds.push({ bareMs, storedMs: storedAt - startedAt, compactedMs, storedBytes });
  }
  const median = (name: keyof (typeof rounds)[number]) =>
    percentile(
      rounds.map((round) => round[name]),
      50,
    );
  return {
    overBareS3: median('storedMs') / median('bareMs'),
    bulkStoredMs: median('storedMs'),
    bareS3Ms: median('bareMs'),
    bulkCompactedAfterMs: median('compactedMs'),
    bulkStoredMb: median('storedBytes') / 1e6,
  };
}

/** Reads the log back, and returns when its step began. */
async function checkStep(member: Client, job: string, printed: Buffer): Promise<number> {
  const hash = createHash('sha256');
  let begin: LogLine | undefined;
  for await (const { lines } of followLog(member, job, { follow: false })) {
    begin ??= lines.find(({ kind, text }) => kind === 'begin' && text === 'print');
    hash.update(rawText(lines.filter(({ step, text }) => step === begin?.step && text.startsWith('['))));
  }
  if (!begin || hash.digest('hex') !== createHash('sha256').update(printed).digest('hex')) {
    throw new Error(`the log of ${job} is not what its step printed`);
  }
  return begin.at;
}

/** Lines of about 100 bytes, with colours, paths, numbers and a hash each, so that it compresses as a real one does. */
function buildLog(): Buffer {
  const verbs = [
    'Compiling',
    'Linking',
    '\u001b[32mPASS\u001b[0m',
    'Downloaded',
    'test core::store::tests',
    'warning: unused "import" in',
  ];
  const folders = [
    'src/server/handlers',
    'packages/ui/components',
    'lib/storage',
    'vendor/net/http2',
    'tools',
  ];
  const lines: string[] = [];
  let seed = 1;
  const draw = (below: number) => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed % below;
  };
  for (let n = 0, size = 0; size < BULK_BYTES; n++) {
    const path = `${folders[draw(folders.length)]}/module_${draw(5000)}.rs`;
    const line = `[${String(n).padStart(7)}] ${verbs[draw(verbs.length)]} ${path} (${draw(9000)} ms) digest=${draw(2 ** 31).toString(16)} cache hit\n`;
    lines.push(line);
    size += line.length;
  }
  return Buffer.from(lines.join(''));
}
