import { randomUUID } from 'node:crypto';
import pMap from 'p-map';
import type { Client } from '../../protocol/client.ts';
import { Submission, submitEvent } from '../../protocol/events.ts';
import { LIMITS } from '../../protocol/limits.ts';
import { getJob, type JobView, type RunView } from '../../protocol/runs.ts';
import { keepArtifacts } from '../artifact-files.ts';
import { BadInput, EXIT, type ExitCode, validated } from '../bad-input.ts';
import { Progress } from '../display/progress.ts';
import { printJson } from '../display/text.ts';
import { awaitEvent, type Following, followRun } from '../follow.ts';
import { catchInterrupts, type Interrupts } from '../interrupts.ts';
import { namedValues } from '../named-values.ts';
import { patiently } from '../patiently.ts';
import { type Chosen, type Selection, type SelectionOptions, select } from '../selection.ts';
import { configuredUrl, connect, type ServerOptions } from '../server.ts';
import { snapshotScope } from '../snapshot-scope.ts';
import { Throwaway } from '../throwaway.ts';
import { uploadSnapshot } from '../upload.ts';

interface RunOptions extends SelectionOptions, ServerOptions {
  secret?: string[];
  secretFile?: string[];
  priority: number;
  local?: boolean;
  runners?: number;
  skipUnmatched?: boolean;
  json?: boolean;
}

/** How long `always()` steps get after a SIGTERM. */
const GRACE_MS = 30_000;

export async function run(options: RunOptions): Promise<ExitCode> {
  using interrupts = catchInterrupts(GRACE_MS);
  try {
    const runs = await runWorkflows(options, interrupts);
    if (options.json) printJson({ runs: runs.map(toResult) });
    const passed = runs.every(({ conclusion }) => conclusion === 'success' || conclusion === 'skipped');
    return passed ? EXIT.success : EXIT.failure;
  } catch (error) {
    // Ctrl-C also reaches git, whose failure is then nobody's fault.
    if (!interrupts.first.aborted) throw error;
    console.error('waggle: interrupted');
    if (options.json) printJson({ runs: [] });
    return EXIT.failure;
  }
}

function isRemote(options: RunOptions): boolean {
  // Whoever passes a token means a server, and must not find the steps running here instead.
  return !options.local && Boolean(configuredUrl(options) ?? options.token);
}

function remote(client: Client): Pick<Throwaway, 'ready'> & AsyncDisposable {
  return {
    ready: async () => ({ client, broken: new AbortController().signal }),
    async [Symbol.asyncDispose]() {},
  };
}

async function runWorkflows(options: RunOptions, interrupts: Interrupts): Promise<RunView[]> {
  const server = isRemote(options) ? connect(options, 'tenant') : undefined;
  if (server && options.runners !== undefined)
    throw new BadInput('--runners is for a throwaway cell, and a server is configured. Add --local');
  const secrets = await namedValues('--secret', options.secretFile ?? [], options.secret ?? []);
  const selecting = select(options, interrupts.first);
  await using cell = server ? remote(server) : new Throwaway(options, selecting);
  await using selection = await selecting;
  const submissions = selection.chosen.map((chosen) => toSubmission(selection, chosen, secrets, options));

  const progress = new Progress(options.json ? process.stderr : process.stdout, {
    nameWorkflows: submissions.length > 1,
    showIds: server !== undefined,
  });
  using cleanup = new DisposableStack();
  cleanup.defer(() => progress.close());
  for (const line of selection.passedOver) progress.note(`Not run: ${line}`);
  interrupts.first.addEventListener('abort', () =>
    progress.note('Cancelling. Press Ctrl-C again to force it.'),
  );
  interrupts.second.addEventListener('abort', () => progress.note('Forcing it.'));

  const sources = submissions.flatMap(({ files }) => Object.values(files));
  const { commit, event, inputs, vars } = selection;
  const packing = commit.pack(snapshotScope(sources, [event.payload, inputs, vars]));
  const [{ client, fetch, broken }, pack] = await Promise.all([
    cell.ready((text) => progress.note(text)),
    packing,
  ]);
  const snapshot = await uploadSnapshot(client, pack, interrupts.first, fetch);

  interrupts.first.throwIfAborted();
  const stops = { first: interrupts.first, second: AbortSignal.any([interrupts.second, broken]) };
  const following = { client, progress, interrupts: stops, pollMs: server ? 500 : 40 };
  const started = await Promise.all(
    submissions.map((submission) => start(following, { ...submission, snapshot })),
  );
  const followed = started.flatMap(({ runs }) => runs).map((id) => followRun(following, id));
  const runs = await Promise.all(followed).finally(() => broken.throwIfAborted());
  progress.summarize(runs);
  for (const { id, workflow } of server || interrupts.second.aborted ? [] : runs) {
    const folder = await keepArtifacts(client, id);
    if (folder) progress.note(`The artifacts of ${workflow} are in ${folder}`);
  }
  const refusals = started.flatMap(({ passedOver }) =>
    passedOver.map(({ file, reason }) => (reason.startsWith(file) ? reason : `${file}: ${reason}`)),
  );
  if (refusals.length > 0) throw new BadInput(refusals.join('\n'));
  return options.json && !interrupts.second.aborted ? pMap(runs, (run) => withOutputs(client, run)) : runs;
}

/** The outputs of a run may be too large for one reply. */
async function withOutputs(client: Client, run: RunView): Promise<RunView> {
  const whole = (job: JobView) =>
    job.outputsOmitted ? patiently(() => client.call(getJob, { job: job.id }), 'through a restart') : job;
  return { ...run, jobs: await pMap(run.jobs, whole, { concurrency: 8 }) };
}

/** One for each workflow, since `--job` may name jobs of several. */
function toSubmission(
  selection: Selection,
  chosen: Chosen,
  secrets: Record<string, string>,
  options: RunOptions,
): Submission {
  const { event, ignoreFilters, matrix, inputs, vars } = selection;
  const { workflow, source, called, jobs } = chosen;
  if (called.missing.length > 0) throw new BadInput(called.missing.join('\n'));
  const submission = validated(Submission, {
    id: randomUUID(),
    ...event,
    files: { ...called.sources, [workflow.file]: source },
    workflows: [workflow.file],
    ignoreFilters,
    jobs,
    matrix,
    inputs,
    secrets,
    vars,
    priority: options.priority,
    unmatched: isRemote(options) && !options.skipUnmatched ? 'wait' : 'skip',
  });
  if (Buffer.byteLength(JSON.stringify(submission)) > LIMITS.requestBytes) {
    throw new BadInput(
      `${workflow.file}, the payload and the secrets are together over the limit of ${LIMITS.requestBytes / 1024} KiB`,
    );
  }
  return submission;
}

async function start(following: Following, submission: Submission): ReturnType<typeof awaitEvent> {
  const { id } = await patiently(() => following.client.call(submitEvent, submission), 'briefly');
  return awaitEvent(following, id);
}

/** What scripts rely on. A run that a second Ctrl-C left behind counts as cancelled. */
function toResult({ workflow, conclusion, jobs }: RunView): object {
  return {
    workflow,
    conclusion: conclusion ?? 'cancelled',
    jobs: jobs.map(({ key, name, matrix, conclusion, outputs }) => ({
      key,
      name,
      matrix,
      conclusion: conclusion ?? 'cancelled',
      outputs,
    })),
  };
}
