import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import { SECOND_MS } from '../../../protocol/core/time.ts';
import { getChecks, getWorkflowStates } from '../../../protocol/git/browse.ts';
import { isOwnCheckName } from '../../../protocol/git/checks.ts';
import { getRequirements } from '../../../protocol/pulls/requirements.ts';
import { getPull } from '../../../protocol/pulls/routes.ts';
import { BadInput, EXIT, type ExitCode } from '../../core/bad-input.ts';
import { patiently } from '../../core/patiently.ts';
import { columns, duration, oneLine } from '../../display/text.ts';
import { answer } from '../../session/request.ts';
import { type Exit, wholeNumber } from '../options.ts';
import { type CheckRow, hasFailed, isPending, rowsOf } from './check-rows.ts';
import { onPull, withPull } from './options.ts';
import type { ProjectOptions } from './project.ts';
import type { Selected } from './select.ts';

interface Options extends ProjectOptions {
  watch?: boolean;
  failFast?: boolean;
  required?: boolean;
  interval: number;
}

/** How long after a push its runs may take to appear. */
const START_MS = 30 * SECOND_MS;

export function registerChecks(pr: Command, exit: Exit): void {
  onPull(pr, 'checks')
    .summary("show the checks of a pull request's head")
    .description(
      "Shows the checks of a pull request's head. Exits with 0 if all have passed, 1 if one has failed or there are none, and 8 while some are pending.",
    )
    .option('--watch', 'wait until they have ended')
    .option('--fail-fast', 'with --watch, stop at the first failure')
    .option('-i, --interval <SECONDS>', 'with --watch, how often to look', wholeNumber(1, 3600), 3)
    .option('--required', 'only those that the base requires')
    .action(withPull(async (selected, options: Options) => exit(await checks(selected, options))));
}

async function checks(selected: Selected, options: Options): Promise<ExitCode> {
  if (options.failFast && !options.watch) throw new BadInput('--fail-fast needs --watch');
  const rows = options.watch ? await watch(selected, options) : await read(selected, options);
  const table = rows.map(({ name, bucket, required, startedAt, endedAt, description = '', link = '' }) => [
    name + (required ? ' *' : ''),
    bucket,
    startedAt && endedAt ? duration(endedAt - startedAt) : '',
    description,
    link,
  ]);
  const { number, mergeable } = selected.pull;
  answer(options, rows, [
    ...(rows.length > 0
      ? columns(['CHECK', 'STATE', 'TOOK', 'DETAILS', 'LINK'], table)
      : [`#${number} has no ${options.required ? 'required ' : ''}checks`]),
    ...(rows.some(({ required }) => required) ? ['* is required'] : []),
    ...(mergeable === false ? ['Its pull_request workflows do not start while it has conflicts'] : []),
  ]);
  if (rows.length === 0 || rows.some(hasFailed)) return EXIT.failure;
  return rows.some(isPending) ? EXIT.pending : EXIT.success;
}

/** Just after a push, the requirements are still those of the head before. */
async function read({ project, pull }: Selected, options: Options): Promise<CheckRow[]> {
  const [{ number }, { sha }] = [pull, pull.head];
  const [judged, reports, workflows] = await Promise.all([
    project.call(getRequirements, { pull_number: number }),
    project.call(getChecks, { sha }),
    project.call(getWorkflowStates, { sha, pull: number }),
  ]);
  const required =
    judged.head === sha
      ? judged.checks
      : judged.checks.map(({ name }) => ({ name, state: 'missing' as const }));
  return rowsOf({ ...reports, workflows, required }).filter((row) => row.required || !options.required);
}

/** It follows later pushes. What changes meanwhile is told on standard error. */
async function watch({ project, pull: { number } }: Selected, options: Options): Promise<CheckRow[]> {
  let told: string[] = [];
  let changedAt = Date.now();
  for (let looks = 0; ; looks++) {
    const pull = await patiently(() => project.call(getPull, { number }), 'through a restart');
    const rows = await patiently(() => read({ project, pull }, options), 'through a restart');
    const lines = rows.map(({ name, bucket }) => oneLine(`${bucket}: ${name}`));
    const news = lines.filter((line) => !told.includes(line));
    for (const line of news) console.error(line);
    if (news.length > 0) [told, changedAt] = [lines, Date.now()];
    if (options.failFast && rows.some(hasFailed)) return rows;

    // Another service may take any time to report. A workflow that has not started by now will not.
    const unstarted = rows.filter(({ name, missing }) => missing && isOwnCheckName(name));
    const awaitsTestMerge = pull.state === 'open' && pull.mergeable === null;
    const mayStart =
      (awaitsTestMerge || rows.length === 0 || unstarted.length > 0) && Date.now() - changedAt < START_MS;
    const isBusy = mayStart || rows.some((row) => isPending(row) && !unstarted.includes(row));
    // One more look, since the runs of one push do not all appear at once.
    if (!isBusy && looks > 0 && news.length === 0) return rows;
    await sleep(isBusy ? options.interval * SECOND_MS : SECOND_MS);
  }
}
