/**
 * What a hundred open pull requests cost a push to their base, and how soon their test merges are current again. It
 * uses stock git and the service's bundle, as `../git.ts` does. Every pull request changes a file that the base
 * changes too, so each merge has to merge lines.
 */
import { mkdtempDisposable } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { RefLog } from '../../../cells/git/log/ref-log.ts';
import { testMergeRef } from '../../../cells/pulls/core/refs.ts';
import { API_PATH } from '../../../protocol/git/addresses.ts';
import { bundleServices } from '../../bundle.ts';
import { cpuMs } from '../core/process-tree.ts';
import { exec } from '../core/processes.ts';
import { type Figures, percentile, range, total } from '../core/scenario.ts';
import { BRANCH, Client, commitCommand, fileCommand, GIT_ENV } from '../git/client.ts';
import { generate } from '../git/history.ts';
import { type Host, startHost, TENANT } from '../git/host.ts';
import { millisecondsOf } from '../git/timing.ts';

const NUMBERS = range(100).map((n) => n + 1);
const SHAPE = { commits: 500, refs: 10, lines: 120 };
const TURNS = 9;
const POLL_MS = 10;
const PATIENCE_MS = 120_000;
/** For the work that follows a push, which must not fall into the next sample. */
const QUIET_MS = 400;

type Hosted = Awaited<ReturnType<Host['add']>>;

const branchOf = (number: number): string => `change-${number}`;

/** Line 0 is the base's, and each pull request has a line of its own. */
function sharedFile(line: number, text: string): string {
  const lines = range(NUMBERS.length + 1).map((n) => `${n === line ? text : `line ${n}`}\n\n\n`);
  return fileCommand('shared.txt', lines.join(''));
}

export async function measureOpenPulls(): Promise<Figures> {
  await using home = await mkdtempDisposable(join(tmpdir(), 'waggle-bench-'));
  await bundleServices(home.path);
  const source = await generate(home.path, SHAPE);
  await branchOff(source);
  const setting = { scratch: home.path, program: join(home.path, 'git/index.mjs') };
  await using host = await startHost(setting);
  const [busy, quiet] = [await host.add(source), await host.add(source)];
  const log = new RefLog(host.cell, { tenant: TENANT, id: busy.id });
  for (const number of NUMBERS) await open(busy, number);

  const reader = await Client.empty(home.path);
  let changes = 0;
  const change = () => source.commit(sharedFile(0, `change ${++changes}`));
  const merges = async () => {
    const { refs } = await log.read();
    return NUMBERS.map((number) => refs.get(testMergeRef(number)));
  };
  async function untilAllDifferFrom(old: (string | undefined)[]): Promise<void> {
    const signal = AbortSignal.timeout(PATIENCE_MS);
    while ((await merges()).some((commit, n) => commit === old[n]))
      await sleep(POLL_MS, undefined, { signal });
  }
  async function settle(): Promise<void> {
    await untilMergedWith(source, reader, busy);
    for (const hosted of [busy, quiet]) await host.compacted(hosted);
    await sleep(QUIET_MS);
  }

  /** The second push begins the moment that the first has ended. */
  async function pushTwice(
    { remote }: Hosted,
    [first = '', second = '']: string[],
  ): Promise<[number, number]> {
    const firstMs = await millisecondsOf(() => source.push(remote, first));
    const startedAt = performance.now();
    await source.push(remote, second);
    return [firstMs, performance.now() - startedAt];
  }

  const samples: Sample[] = [];
  for (const _turn of range(TURNS)) {
    await settle();
    const pair = [await change(), await change()];
    const [firstWithNone, secondWithNone] = await pushTwice(quiet, pair);
    await sleep(QUIET_MS);
    const [first, second] = await pushTwice(busy, pair);
    await settle();

    const [old, commit] = [await merges(), await change()];
    const [bareMerges, bareMergesCpu] = await costOf(
      () => mergeEach(source, commit),
      () => cpuMs(process.pid).children,
    );
    await source.push(busy.remote, commit);
    const [resync, resyncCpu] = await costOf(
      () => untilAllDifferFrom(old),
      () => total(Object.values(cpuMs(host.service.pid))),
    );
    samples.push({
      firstWithNone,
      secondWithNone,
      first,
      second,
      bareMerges,
      bareMergesCpu,
      resync,
      resyncCpu,
    });
    await source.push(quiet.remote, commit);
  }
  await settle();
  return figuresOf(samples);
}

type Sample = Record<
  'first' | 'second' | 'firstWithNone' | 'secondWithNone' | `${'resync' | 'bareMerges'}${'' | 'Cpu'}`,
  number
>;

/** In milliseconds: by the clock, and of the CPU time that `readCpu` counts. */
async function costOf(work: () => Promise<void>, readCpu: () => number): Promise<[number, number]> {
  const [startedAt, cpuBefore] = [performance.now(), readCpu()];
  await work();
  return [performance.now() - startedAt, readCpu() - cpuBefore];
}

/** Of the two pushes, the one that was slowed more counts. */
function figuresOf(samples: Sample[]): Figures {
  const median = (name: keyof Sample) =>
    percentile(
      samples.map((sample) => sample[name]),
      50,
    );
  return {
    pushWithOpenPullsOverNone: Math.max(
      median('first') / median('firstWithNone'),
      median('second') / median('secondWithNone'),
    ),
    firstPushMs: median('first'),
    firstPushWithNoneMs: median('firstWithNone'),
    secondPushMs: median('second'),
    secondPushWithNoneMs: median('secondWithNone'),
    resyncOverBareMerges: median('resync') / median('bareMerges'),
    resyncMs: median('resync'),
    bareMergesMs: median('bareMerges'),
    resyncCpuMs: median('resyncCpu'),
    bareMergesCpuMs: median('bareMergesCpu'),
  };
}

async function branchOff(source: Client): Promise<void> {
  const base = await source.commit(sharedFile(0, 'line 0'));
  await source.fastImport(
    NUMBERS.map((number) => {
      const files = sharedFile(number, `by ${number}`) + fileCommand(`changes/${number}.txt`, `${number}\n`);
      return `${commitCommand(branchOf(number), `Change ${number}`)}from ${base}\n${files}`;
    }),
  );
}

async function open({ remote, fullName }: Hosted, number: number): Promise<void> {
  const { origin, password: token } = new URL(remote);
  const response = await fetch(`${origin}${API_PATH}/repos/${fullName}/pulls`, {
    method: 'POST',
    headers: { authorization: `token ${token}` },
    body: JSON.stringify({ title: `Change ${number}`, head: branchOf(number), base: BRANCH }),
  });
  const reply = await response.text();
  if (!response.ok) throw new Error(`a pull request was not opened: ${reply}`);
}

/** A shell starts the processes, since Node takes longer to start one than git does to merge. */
async function mergeEach({ dir }: Client, base: string): Promise<void> {
  const script = 'for head; do git merge-tree --write-tree "$0" "$head"; done';
  await exec('sh', ['-ec', script, base, ...NUMBERS.map(branchOf)], { cwd: dir, env: GIT_ENV });
}

/** Fetches the test merges until each has the source's tip as its first parent. */
async function untilMergedWith(source: Client, reader: Client, { remote }: Hosted): Promise<void> {
  const [tip, signal] = [await source.git('rev-parse', BRANCH), AbortSignal.timeout(PATIENCE_MS)];
  for (; ; await sleep(QUIET_MS / 4, undefined, { signal })) {
    await reader.git('fetch', '--quiet', remote, '+refs/pull/*/merge:refs/merges/*');
    const parents = (await reader.git('for-each-ref', '--format=%(parent)', 'refs/merges')).split('\n');
    if (parents.filter((line) => line.startsWith(tip)).length === NUMBERS.length) return;
  }
}
