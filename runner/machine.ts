/**
 * What a launched machine runs: one job, and then it exits. Its provider sets its environment.
 *
 * SIGTERM is a two-minute notice, which is how Fargate gives one. SIGINT cancels the job, and a second kills it.
 */
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { machineOf } from '../protocol/ci/machines.ts';
import { ApiError, messageOf } from '../protocol/core/errors.ts';
import { type AgentEvent, runAgent } from './agent.ts';
import { refusesToken } from './lease/offers.ts';
import { SpotNotice } from './lease/spot-notice.ts';

const Settings = z.object({
  WAGGLE_URL: z.url(),
  WAGGLE_MACHINE_TOKEN: z.string().refine(machineOf, 'it is not a single-use token'),
  WAGGLE_MACHINE_DIR: z.string().min(1),
  /** Set on a machine that is the job's alone, and not on one that is only a process. */
  WAGGLE_PROVIDER: z.string().optional(),
  /** For actions and tools, where something outlasts the machine. */
  WAGGLE_STATE_DIR: z.string().min(1).optional(),
  /** The longest that it waits for a job. Its cell may be gone, and then nothing else would end it. */
  WAGGLE_IDLE_SECONDS: z.coerce.number().positive().max(86_400).default(3600),
});

function tell(event: AgentEvent): void {
  console.log(JSON.stringify(event));
}

async function main(): Promise<void> {
  const given = Settings.safeParse(process.env);
  if (!given.success) throw new Error(z.prettifyError(given.error));
  const { WAGGLE_URL: url, WAGGLE_MACHINE_TOKEN: token, WAGGLE_MACHINE_DIR: folder } = given.data;
  const [notice, cancel, kill] = [new SpotNotice(), new AbortController(), new AbortController()];
  process.on('SIGTERM', () => notice.give());
  process.on('SIGINT', () => (cancel.signal.aborted ? kill : cancel).abort());
  // A machine that is only a process goes with the host that started it.
  process.once('disconnect', () => process.kill(process.pid, 'SIGKILL'));
  process.channel?.unref();

  const drain = new AbortController();
  // Spread out, so that a pool's minimum does not leave all at once.
  setTimeout(() => drain.abort(), given.data.WAGGLE_IDLE_SECONDS * 1000 * (1 - Math.random() / 4)).unref();

  const workDir = join(folder, 'work');
  await mkdir(workDir, { recursive: true, mode: 0o700 });
  const { pool, id } = machineOf(token) ?? {};
  await runAgent({
    ...{ url, token, name: `${pool}-${id}`, workDir, env: process.env, notice },
    stateDir: given.data.WAGGLE_STATE_DIR ?? join(folder, 'state'),
    dedicated: given.data.WAGGLE_PROVIDER !== undefined,
    signal: cancel.signal,
    drain: drain.signal,
    kill: kill.signal,
    onEvent: tell,
  });
}

await main().catch((error: unknown) => {
  // Being retired while it asks for work is no fault of the machine's.
  if (error instanceof ApiError && refusesToken(error)) tell({ type: 'refused', reason: error.message });
  else console.error(`waggle: ${messageOf(error)}`);
  process.exitCode = 1;
});
