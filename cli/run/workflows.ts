/** One pass from the working tree to the ends of its runs. */
import { addAbortListener } from 'node:events';
import { type Submission, submitEvent } from '../../protocol/ci/events.ts';
import type { Client } from '../../protocol/client/client.ts';
import { BadInput } from '../core/bad-input.ts';
import type { Interrupts } from '../core/interrupts.ts';
import { patiently } from '../core/patiently.ts';
import { Progress } from '../display/progress.ts';
import { moment } from '../display/text.ts';
import { connect } from '../session/server.ts';
import { readOwnActions } from '../snapshot/own-actions.ts';
import { packSnapshot } from '../snapshot/pack.ts';
import { type SnapshotScope, snapshotScope } from '../snapshot/scope.ts';
import { uploadSnapshot } from '../snapshot/upload.ts';
import { detach } from './detach.ts';
import { awaitEvent, type Following, SERVER_POLL_MS } from './follow.ts';
import { LocalRun } from './local-run.ts';
import { isRemote, type RunRequest } from './options.ts';
import { followToReports } from './report.ts';
import type { Results } from './results.ts';
import { type Selection, select } from './selection.ts';
import { toSubmission } from './submission.ts';
import { judgeUnmatched, outcomeOf } from './unmatched.ts';

const LOCAL_POLL_MS = 40;

export async function runWorkflows(request: RunRequest): Promise<Results> {
  const { options, interrupts, repeats, reuse } = request;
  const server = isRemote(options) ? connect(options, 'tenant') : undefined;
  const selecting = select({ ...options, workflow: reuse?.workflows ?? options.workflow }, interrupts.first);
  await using place = server ? onServer(server) : new LocalRun(request, selecting);
  await using selection = await selecting;
  const { notRun, repository } = selection;
  const chosen = reuse?.choose(selection) ?? selection.chosen;
  const submissions = chosen.map((each) => toSubmission(selection, each, request));

  using progress = new Progress(options.json ? process.stderr : process.stdout, {
    nameWorkflows: submissions.length > 1,
    showIds: server !== undefined,
  });
  progress.announce(
    server
      ? `Running on ${new URL(server.url).origin}, which gets a copy of the working tree`
      : 'Running on this machine',
  );
  if (repeats)
    progress.note(`Repeating the run that ended at ${moment(repeats)}, on the working tree as it is now.`);
  for (const line of [...selection.notes, ...((await reuse?.plan(selection, submissions)) ?? [])])
    progress.note(line);
  if (chosen.length === 0) return { runs: [], notRun, lackedRunner: false };
  using _acknowledging = acknowledge(interrupts, progress);

  const scope = await scopeOf(selection, submissions, server !== undefined);
  const [{ client, fetch, broken }, pack] = await Promise.all([
    place.ready(progress, submissions),
    packSnapshot(selection.commit, selection.event, scope),
  ]);
  const snapshot = await uploadSnapshot(client, pack, interrupts.first, fetch);

  interrupts.first.throwIfAborted();
  const stops = { first: interrupts.first, second: AbortSignal.any([interrupts.second, broken]) };
  const following = { client, progress, interrupts: stops, pollMs: server ? SERVER_POLL_MS : LOCAL_POLL_MS };
  const started = await Promise.all(submissions.map((each) => start(following, { ...each, snapshot })));
  const ids = started.flatMap(({ runs }) => runs);
  if (options.detach && !interrupts.first.aborted) {
    const runs = await detach(client, ids, progress);
    refuseIfPassedOver(started);
    return { runs, notRun, lackedRunner: false, detached: true };
  }

  const reports = await followToReports(following, ids, (...part) => place.log(...part)).finally(() =>
    broken.throwIfAborted(),
  );
  progress.showNotes(reports, repository.top);
  progress.summarize(reports);
  const verdict = judgeUnmatched(
    chosen.map((each) => outcomeOf(each, reports)),
    options,
  );
  for (const line of verdict.notes) progress.note(line);
  const runs = await place.finish(client, reports, progress);
  refuseIfPassedOver(started);
  return { runs, notRun, lackedRunner: !verdict.passed };
}

/** A server is ready, and remembers its runs itself. */
function onServer(client: Client): Pick<LocalRun, 'ready' | 'log' | 'finish'> & AsyncDisposable {
  return {
    ready: async () => ({ client, broken: new AbortController().signal }),
    log() {},
    async finish(_, reports, progress) {
      for (const { id } of reports.filter(({ conclusion }) => conclusion === 'failure'))
        progress.note(`"waggle logs --failed ${id}" shows what failed.`);
      return reports;
    },
    async [Symbol.asyncDispose]() {},
  };
}

async function scopeOf(
  { commit, event, mentions, inputs, vars }: Selection,
  submissions: Submission[],
  uploaded: boolean,
): Promise<SnapshotScope> {
  const sources = submissions.flatMap(({ files }) => Object.values(files));
  const actions = await readOwnActions(commit.git, event.sha, sources);
  return snapshotScope([...sources, actions], [mentions, inputs, vars], { uploaded });
}

function acknowledge({ first, second }: Interrupts, progress: Progress): Disposable {
  const listeners = new DisposableStack();
  listeners.use(addAbortListener(first, () => progress.note('Cancelling. Press Ctrl-C again to force it.')));
  listeners.use(addAbortListener(second, () => progress.note('Forcing it.')));
  return listeners;
}

type Started = Awaited<ReturnType<typeof awaitEvent>>;

async function start(following: Following, submission: Submission): Promise<Started> {
  const { id } = await patiently(() => following.client.call(submitEvent, submission), 'briefly');
  return awaitEvent(following, id);
}

function refuseIfPassedOver(started: Started[]): void {
  const refusals = started.flatMap(({ passedOver }) =>
    passedOver.map(({ file, reason }) => (reason.startsWith(file) ? reason : `${file}: ${reason}`)),
  );
  if (refusals.length > 0) throw new BadInput(refusals.join('\n'));
}
