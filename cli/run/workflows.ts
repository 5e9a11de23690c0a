/** One pass from the working tree to the ends of its runs. */
import pMap from 'p-map';
import type { Client } from '../../protocol/client.ts';
import { type Submission, submitEvent } from '../../protocol/events.ts';
import { getJob, type JobView, type RunView } from '../../protocol/runs.ts';
import { keepArtifacts } from '../artifact-files.ts';
import { BadInput } from '../bad-input.ts';
import { Progress } from '../display/progress.ts';
import { awaitEvent, type Following, followRun } from '../follow.ts';
import type { Interrupts } from '../interrupts.ts';
import { namedValues } from '../named-values.ts';
import { patiently } from '../patiently.ts';
import { select } from '../selection.ts';
import { connect } from '../server.ts';
import { packSnapshot } from '../snapshot/pack.ts';
import { snapshotScope } from '../snapshot/scope.ts';
import { uploadSnapshot } from '../snapshot/upload.ts';
import { Throwaway } from '../throwaway.ts';
import { isRemote, type RunOptions } from './options.ts';
import type { Results } from './results.ts';
import { toSubmission } from './submission.ts';
import { judgeUnmatched, outcomeOf } from './unmatched.ts';

export async function runWorkflows(options: RunOptions, interrupts: Interrupts): Promise<Results> {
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
  progress.announce(
    server
      ? `Running on ${new URL(server.url).origin}, which gets a copy of the working tree`
      : 'Running on this machine',
  );
  for (const line of selection.notes) progress.note(line);
  const { chosen, notRun } = selection;
  if (chosen.length === 0) return { runs: [], notRun, lackedRunner: false };
  interrupts.first.addEventListener('abort', () =>
    progress.note('Cancelling. Press Ctrl-C again to force it.'),
  );
  interrupts.second.addEventListener('abort', () => progress.note('Forcing it.'));

  const sources = submissions.flatMap(({ files }) => Object.values(files));
  const { commit, event, inputs, vars } = selection;
  const scope = snapshotScope(sources, [event.payload, inputs, vars], { uploaded: server !== undefined });
  const packing = packSnapshot(commit, event, scope);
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
  const verdict = judgeUnmatched(
    chosen.map((each) => outcomeOf(each, runs)),
    options,
  );
  for (const line of verdict.notes) progress.note(line);
  for (const { id, workflow } of server || interrupts.second.aborted ? [] : runs) {
    const folder = await keepArtifacts(client, id);
    if (folder) progress.note(`The artifacts of ${workflow} are in ${folder}`);
  }
  const refusals = started.flatMap(({ passedOver }) =>
    passedOver.map(({ file, reason }) => (reason.startsWith(file) ? reason : `${file}: ${reason}`)),
  );
  if (refusals.length > 0) throw new BadInput(refusals.join('\n'));
  const whole =
    options.json && !interrupts.second.aborted ? await pMap(runs, (run) => withOutputs(client, run)) : runs;
  return { runs: whole, notRun, lackedRunner: !verdict.passed };
}

/** The outputs of a run may be too large for one reply. */
async function withOutputs(client: Client, run: RunView): Promise<RunView> {
  const whole = (job: JobView) =>
    job.outputsOmitted ? patiently(() => client.call(getJob, { job: job.id }), 'through a restart') : job;
  return { ...run, jobs: await pMap(run.jobs, whole, { concurrency: 8 }) };
}

function remote(client: Client): Pick<Throwaway, 'ready'> & AsyncDisposable {
  return {
    ready: async () => ({ client, broken: new AbortController().signal }),
    async [Symbol.asyncDispose]() {},
  };
}

async function start(following: Following, submission: Submission): ReturnType<typeof awaitEvent> {
  const { id } = await patiently(() => following.client.call(submitEvent, submission), 'briefly');
  return awaitEvent(following, id);
}
