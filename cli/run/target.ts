/** Whether `logs` and `rerun` mean the last run on this machine, or one on a server. */
import type { Command } from 'commander';
import { BadInput } from '../core/bad-input.ts';
import { topOf } from '../repository/repository.ts';
import { type LastRun, readLastRun } from './last-run.ts';

/** With no id, or with one that the last run printed, they mean that run, although a server is configured. */
export async function targetOf(
  id: string | undefined,
  command: Command,
): Promise<{ last: LastRun } | { onServer: string }> {
  const { directory } = command.opts<{ directory: string }>();
  const named = ['url', 'token'].find((option) => command.getOptionValueSource(option) === 'cli');
  if (id !== undefined) {
    const last = named ? undefined : await topOf(directory).then(readLastRun, () => undefined);
    const known = last?.runs.some((run) => run.id === id || run.jobs.some((job) => job.id === id));
    return last && known ? { last } : { onServer: id };
  }
  const hint = 'For a run on a server, give its id, which "waggle runs" lists';
  if (named) throw new BadInput(`--${named} is for a server. ${hint}`);
  const top = await topOf(directory);
  const last = await readLastRun(top);
  if (last) return { last };
  throw new BadInput(
    `no run of ${top} on this machine is remembered. "waggle run --local" starts one. ${hint}`,
  );
}
