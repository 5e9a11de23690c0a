/**
 * `waggle up` with its defaults, for 20 minutes or SOAK_MINUTES. Every few seconds a run of three jobs starts, with a
 * webhook that hears of it and two viewers of each log, one of whom leaves early. After each run, every process of
 * the cell is weighed. "Early" is the median of the second quarter, since the first fills caches and the compiler, and
 * "late" that of the last. It reads /proc, so it needs Linux.
 */
import { spawn } from 'node:child_process';
import { randomBytes, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempDisposable } from 'node:fs/promises';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { closeServer, listenOnLoopback } from '../../local/core/loopback.ts';
import { getEvent, submitEvent } from '../../protocol/ci/events.ts';
import { addHook } from '../../protocol/ci/hooks.ts';
import { getRun } from '../../protocol/ci/runs.ts';
import { Client } from '../../protocol/client/client.ts';
import { followLog } from '../../protocol/client/follow-log.ts';
import { handles, listeners, processesAt, residentMb } from './core/process-tree.ts';
import { type Figures, percentile, type Scenario, total } from './core/scenario.ts';

const WAGGLE = join(import.meta.dirname, '../../bin/waggle.js');
const RUN_EVERY_MS = 6000;
const POLL_MS = 300;
const LINES = 2000;

const WORKFLOW = `
on: push
jobs:
  build:
    strategy: { matrix: { part: [1, 2] } }
    runs-on: ubuntu-latest
    steps:
      - run: sleep 1000 &
      - run: for n in 1 2 3 4; do seq -f "line %g of $GITHUB_SHA" ${LINES / 4}; sleep 0.3; done
  report:
    needs: build
    runs-on: ubuntu-latest
    steps:
      - run: seq -f "line %g of $GITHUB_SHA" ${LINES} | tee $GITHUB_STEP_SUMMARY
`;

type Sample = Record<'memoryMb' | 'hostMemoryMb' | 'handles' | 'processes', number>;

export const scenario: Scenario = {
  targets: {
    memoryMbLateOverEarly: { atMost: 1.1 },
    // The idle runners would hide much of its growth in the total.
    hostMemoryMbLateOverEarly: { atMost: 1.1 },
    handlesLateOverEarly: { atMost: 1.1 },
    processesLateOverEarly: { atMost: 1.1 },
    listenersOffLoopback: { atMost: 0 },
    processesLeft: { atMost: 0 },
  },
  async run() {
    const minutes = z.coerce.number().positive().default(20).parse(process.env.SOAK_MINUTES);
    await using cleanup = new AsyncDisposableStack();
    const { path: home } = cleanup.use(await mkdtempDisposable(join(tmpdir(), 'waggle-bench-')));
    const cell = cleanup.adopt(await up(home), ({ stop }) => stop());

    let deliveries = 0;
    const receiver = createServer((request, response) =>
      request.resume().on('end', () => response.end(String(++deliveries))),
    );
    cleanup.defer(() => closeServer(receiver));
    await cell.client.call(addHook, { url: await listenOnLoopback(receiver), events: ['workflow_run'] });

    const loopbackByPort = new Map<string, boolean>();
    const noteListeners = async () => {
      for (const { address, port, loopback } of listeners(await processesAt(home)))
        loopbackByPort.set(`${address}:${port}`, loopback);
    };
    const samples: Sample[] = [];
    for (const end = performance.now() + minutes * 60_000; performance.now() < end; ) {
      await Promise.all([watchOneRun(cell.client, noteListeners), sleep(RUN_EVERY_MS)]);
      // The last runner is on its way out.
      await sleep(1000);
      samples.push(weigh(cell.pid, await processesAt(home)));
      if (process.env.WAGGLE_DEBUG) console.error(JSON.stringify(samples.at(-1)));
    }
    await cell.stop();
    return {
      ...lateAgainstEarly(samples),
      listeners: loopbackByPort.size,
      listenersOffLoopback: [...loopbackByPort.values()].filter((loopback) => !loopback).length,
      processesLeft: (await processesAt(home)).length,
      runs: samples.length,
      deliveries,
      minutes,
    };
  },
};

async function up(home: string): Promise<{ client: Client; pid: number; stop(): Promise<void> }> {
  const child = spawn(process.execPath, [WAGGLE, 'up', '--port=0', '--allow-hooks-to=127.0.0.1/32'], {
    cwd: home,
    env: { PATH: process.env.PATH, HOME: home },
  });
  const exited = once(child, 'exit');
  // What the functions complain of is JSON. The rest tells of each job.
  createInterface(child.stderr).on('line', (line) => /^(\{|waggle:)/.test(line) && console.error(line));
  const stop = async () => {
    child.kill('SIGTERM');
    await exited;
  };
  const exported = new Map<string, string>();
  for await (const line of createInterface(child.stdout)) {
    const [, name = '', value = ''] = /^export (\w+)=(.*)/.exec(line) ?? [];
    const [url, token] = [exported.set(name, value).get('WAGGLE_URL'), exported.get('WAGGLE_TOKEN')];
    if (url && token && child.pid) return { client: new Client({ url, token }), pid: child.pid, stop };
  }
  throw new Error('waggle up ended before it was ready');
}

/** Throws unless the run succeeds and its viewers get every line. */
async function watchOneRun(client: Client, whileJobRuns: () => Promise<void>): Promise<void> {
  const file = '.github/workflows/ci.yml';
  const { id: event } = await client.call(submitEvent, {
    ...{ id: randomUUID(), repository: 'bench/app', event: 'push', actor: 'bench' },
    ...{ ref: 'refs/heads/main', sha: randomBytes(20).toString('hex') },
    ...{ files: { [file]: WORKFLOW }, workflows: [file] },
  });
  const viewed = new Map<string, Promise<unknown>>();
  for (; ; await sleep(POLL_MS)) {
    const view = await client.call(getEvent, { event });
    if (view.state !== 'processed') continue;
    const run = await client.call(getRun, { run: view.runs[0] ?? '' });
    for (const { id, state } of run.jobs) {
      if (viewed.has(id) || (state !== 'running' && state !== 'completed')) continue;
      viewed.set(id, Promise.all([readAll(client, id), glance(client, id), whileJobRuns()]));
    }
    if (run.state !== 'completed') continue;
    if (run.conclusion !== 'success') throw new Error(`a run ended as ${run.conclusion}`);
    await Promise.all(viewed.values());
    return;
  }
}

async function readAll(client: Client, job: string): Promise<void> {
  let seen = 0;
  for await (const { lines } of followLog(client, job))
    seen += lines.filter(({ text }) => text.startsWith('line ')).length;
  if (seen !== LINES) throw new Error(`a viewer got ${seen} lines of ${LINES}`);
}

async function glance(client: Client, job: string): Promise<void> {
  for await (const _ of followLog(client, job)) return;
}

function weigh(host: number, pids: number[]): Sample {
  return {
    memoryMb: total(pids.map(residentMb)),
    hostMemoryMb: residentMb(host),
    handles: pids.flatMap(handles).length,
    processes: pids.length,
  };
}

function lateAgainstEarly(samples: Sample[]): Figures {
  const quarter = Math.floor(samples.length / 4);
  const windows = [samples.slice(quarter, 2 * quarter), samples.slice(3 * quarter)];
  const figures: Figures = {};
  for (const name of ['memoryMb', 'hostMemoryMb', 'handles', 'processes'] as const) {
    const [early = NaN, late = NaN] = windows.map((window) =>
      percentile(
        window.map((sample) => sample[name]),
        50,
      ),
    );
    figures[`${name}LateOverEarly`] = late / early;
    figures[`${name}Early`] = early;
    figures[`${name}Late`] = late;
  }
  return figures;
}
