import { type Command, Option } from 'commander';
import { numbered } from '../../protocol/ci/log-lines.ts';
import { listLogSteps } from '../../protocol/ci/logs.ts';
import { getJob, getRun } from '../../protocol/ci/runs.ts';
import { followLog } from '../../protocol/client/follow-log.ts';
import { JobId, RunId } from '../../protocol/core/names.ts';
import { BadInput } from '../core/bad-input.ts';
import { notAnId } from '../core/ids.ts';
import { patiently } from '../core/patiently.ts';
import { asJson, writeLog } from '../display/log-lines.ts';
import { Progress } from '../display/progress.ts';
import { oneLine, painter } from '../display/text.ts';
import { type Following, followRun, ONLY_WATCHING, SERVER_POLL_MS } from '../run/follow.ts';
import { printLastLogs } from '../run/last-logs.ts';
import { targetOf } from '../run/target.ts';
import { ask, type RequestOptions } from '../session/request.ts';
import { connect } from '../session/server.ts';
import { wholeNumber, withLastRun, withRequest } from './options.ts';

interface LogOptions extends RequestOptions {
  attempt?: number;
  follow?: boolean;
  failed?: boolean;
  raw?: boolean;
}

export function register(program: Command): void {
  withRequest(withLastRun(program.command('logs')))
    .argument('[ID]', 'a run\'s or a job\'s id, as "runs" and "why" print them')
    .summary('print the logs of the last local run, or of a run or a job on a server')
    .description(
      "Prints a job's log, or those of a run's jobs. Without ID, those of this repository's last run on this machine. With --json, each line is an object on a line of its own.",
    )
    .option('-f, --follow', 'keep printing until it has ended')
    .option('--attempt <N>', 'an earlier attempt of the job (default: the latest)', wholeNumber(1, 99))
    .addOption(new Option('--failed', 'only the steps that failed').conflicts('follow'))
    .addOption(new Option('--raw', "the job's log as plain text, for a file").conflicts('json'))
    .action(logs);
}

async function logs(id: string | undefined, options: LogOptions, command: Command): Promise<void> {
  const target = await targetOf(id, command);
  return 'last' in target ? printLastLogs(target.last, id, options) : serverLogs(target.onServer, options);
}

async function serverLogs(id: string, options: LogOptions): Promise<void> {
  if (JobId.safeParse(id).success) return jobLog(id, options);
  if (!RunId.safeParse(id).success) throw notAnId(id, 'a run or a job');
  if (options.attempt) throw new BadInput("--attempt takes a job's id. A re-run has an id of its own");
  if (options.raw) throw new BadInput(`--raw takes a job's id. "waggle logs ${id}" shows them`);
  return options.follow ? followJobs(id, options) : jobLogs(id, options);
}

async function jobLog(job: string, options: LogOptions): Promise<void> {
  // Also so that the wrong server is an error, and not an outage to wait for.
  const { attempts } = await ask(options, getJob, { job });
  if (attempts > 0 || options.follow) return printLog(job, options);
  console.error(`${job} has not started, so it has no log. "waggle why ${job}" says why`);
}

async function jobLogs(run: string, options: LogOptions): Promise<void> {
  const { jobs, conclusion } = await ask(options, getRun, { run });
  const chosen = jobs.filter((job) => !options.failed || job.conclusion === 'failure');
  const wanted = chosen.filter(({ attempts }) => attempts > 0);
  const why = `"waggle why ${run}" says why`;
  if (!options.failed) {
    if (wanted.length === 0) console.error(`No job of ${run} has started. ${why}`);
  } else if (wanted.length < chosen.length || (chosen.length === 0 && conclusion === 'failure')) {
    console.error(`${run} has a failure outside any step, which left no log. ${why}`);
  } else if (chosen.length === 0) {
    console.error(`No job of ${run} has failed${conclusion ? '' : ' so far'}`);
  }
  const paint = painter(process.stdout);
  for (const { id, name } of wanted) {
    if (!options.json) console.log(`${paint('cyan', oneLine(name))} ${paint('dim', id)}`);
    await printLog(id, options);
  }
}

/** By the run's own view, which costs one request however many of its jobs are silent. */
async function followJobs(run: string, options: LogOptions): Promise<void> {
  await ask(options, getRun, { run });
  const shown = options.json
    ? undefined
    : new Progress(process.stdout, { nameWorkflows: false, showIds: true });
  const progress: Following['progress'] = shown ?? {
    log: (_, { id }, entries, { attempt, after }) =>
      process.stdout.write(asJson(id, { attempt, lines: numbered({ after, entries }) })),
    note: console.error,
    update() {},
    remark() {},
    ended() {},
  };
  const client = connect(options, 'tenant');
  const ended = await followRun({ client, progress, interrupts: ONLY_WATCHING, pollMs: SERVER_POLL_MS }, run);
  shown?.summarize([ended]);
}

async function printLog(job: string, options: LogOptions): Promise<void> {
  const client = connect(options, 'tenant');
  const follow = options.follow ?? false;
  const onState = (state: string) => {
    if (state === 'reconnecting') console.error('The connection was lost. Trying again');
  };
  let current: number | undefined;
  for (const { attempt, after, until, step } of await partsOf(job, options)) {
    for await (const batch of followLog(client, job, { attempt, after, follow, onState })) {
      if (current && batch.attempt > current)
        console.error(`Its runner was lost, so attempt ${batch.attempt} starts`);
      current = batch.attempt;
      const lines = batch.lines.filter(({ number }) => number <= until);
      const own = lines.filter((line) => step === undefined || line.step === step);
      await writeLog(job, { ...batch, lines: own }, options);
      if (lines.length < batch.lines.length) break;
    }
  }
}

/** The whole log, or by the step index, the steps that failed or never ended. */
async function partsOf(
  job: string,
  options: LogOptions,
): Promise<{ attempt?: number; after: number; until: number; step?: number }[]> {
  if (!options.failed) return [{ attempt: options.attempt, after: 0, until: Infinity }];
  const client = connect(options, 'tenant');
  // A long log is indexed some seconds after its end.
  const { attempt, ended, steps } = await patiently(
    () => client.call(listLogSteps, { job, attempt: options.attempt }),
    'through a restart',
  );
  const failed = steps.filter(({ conclusion }) => conclusion === 'failure' || (ended && !conclusion));
  if (failed.length === 0) console.error(`No step of ${job} failed`);
  return failed.map(({ after, until, step }) => ({ attempt, after, until, step }));
}
