/** What each kind of check run says. Pure. */
import type { Check, CheckAnnotation } from '../../../forge/forge.ts';
import type { BrokenFile } from '../../../protocol/ci/checks.ts';
import type { Annotation, Report } from '../../../protocol/ci/runner.ts';
import type { JobView } from '../../../protocol/ci/runs.ts';
import { type Conclusion, splitRunId } from '../../../protocol/core/names.ts';
import type { Leg, Run } from '../runs/run.ts';
import { checkName, shortName } from './naming.ts';
import { clipBytes, code, oneLine } from './text.ts';

/** A check goes only to a later stage, whatever its job does: a requeued one stays in progress. */
const STAGES = { waiting: 1, queued: 2, running: 3, ended: 4 } as const;

export type Wording = Omit<Check, 'externalId' | 'url'> & { stage: number };

const TEXT_BYTES = 65_535;
const TITLE_BYTES = 255;

const TITLES: Record<Conclusion, string> = {
  success: 'Passed',
  failure: 'Failed',
  cancelled: 'Cancelled',
  skipped: 'Skipped',
};

const ACTIONS = {
  approve: { identifier: 'approve', label: 'Approve', description: 'Run the workflow for this commit' },
  reject: { identifier: 'reject', label: 'Reject', description: 'Do not run it for this commit' },
  rerun: { identifier: 'rerun', label: 'Re-run all jobs', description: 'Once the run has ended' },
  rerunFailed: {
    identifier: 'rerun-failed',
    label: 'Re-run failed jobs',
    description: 'Once the run has ended',
  },
};

function aboutRun({ id, number, workflow, title, ref }: Run): string {
  const { attempt } = splitRunId(id);
  const which = `Run ${number}${attempt > 1 ? `, attempt ${attempt},` : ''}`;
  const quoted = (text: string) => code(clipBytes(text, 1000));
  return `${which} of ${quoted(workflow)} for ${quoted(ref)}${title ? `: ${quoted(title)}` : ''}.`;
}

function ending(run: Run, conclusion: Conclusion, reason: string | undefined) {
  return {
    stage: STAGES.ended,
    status: 'completed',
    conclusion,
    title: clipBytes(oneLine(`${TITLES[conclusion]}${reason ? `: ${reason}` : ''}`), TITLE_BYTES),
    summary: `${aboutRun(run)}${reason ? `\n\n${TITLES[conclusion]}: ${code(reason)}` : ''}`,
  } as const;
}

/** Nothing for a job that is still waiting for others. */
export function jobCheck(run: Run, job: JobView, report: Report): Wording | undefined {
  const { startedAt, endedAt, conclusion } = job;
  const plain = { name: checkName(run, job.name), summary: aboutRun(run), annotations: [], actions: [] };
  switch (job.state) {
    case 'waiting': {
      if (job.awaitsApproval === undefined) return undefined;
      const summary = `${plain.summary}\n\nA reviewer has to let it into ${code(job.awaitsApproval)}.`;
      return { ...plain, stage: STAGES.waiting, status: 'queued', title: 'Waiting for approval', summary };
    }
    case 'queued':
      return { ...plain, stage: STAGES.queued, status: 'queued', title: 'Waiting for a runner' };
    case 'running':
    case 'cancelling':
      return { ...plain, stage: STAGES.running, status: 'in_progress', title: 'Running', startedAt };
    case 'completed': {
      const failed = conclusion === 'failure' || conclusion === 'cancelled';
      return {
        ...plain,
        ...ending(run, conclusion ?? 'cancelled', job.reason),
        startedAt,
        endedAt,
        // It is Markdown by its author's intent, and has a field to itself.
        text: clipBytes(report.summary, TEXT_BYTES) || undefined,
        annotations: report.annotations.map(annotationOf),
        actions: failed ? [ACTIONS.rerunFailed, ACTIONS.rerun] : [ACTIONS.rerun],
      };
    }
  }
}

/** For what no job can say. `routine` is worth posting only in the place of a check that said something else. */
export function runCheck(run: Run, root: Leg): (Wording & { routine?: true }) | undefined {
  // GitHub shows buttons only on a completed check, and lets none become unfinished again.
  const plain = {
    name: checkName(run),
    status: 'completed',
    annotations: [],
    actions: [],
  } satisfies Partial<Check>;
  if (root.state === 'approval') {
    const why =
      "It comes from a fork, or from a job's token. A maintainer has to approve it, and the approval holds for this commit alone.";
    return {
      ...plain,
      stage: STAGES.waiting,
      conclusion: 'action_required',
      title: "Waiting for a maintainer's approval",
      summary: `${aboutRun(run)}\n\n${why}`,
      actions: [ACTIONS.approve, ACTIONS.reject],
    };
  }
  if (root.state === 'done' && run.nodes.length === 1)
    return {
      ...plain,
      ...ending(run, root.conclusion ?? 'cancelled', root.reason),
      actions: [ACTIONS.rerun],
    };
  if (root.state !== 'active' && root.state !== 'done') return undefined;
  const summary = `${aboutRun(run)}\n\nEach of its jobs has a check of its own.`;
  return { ...plain, stage: STAGES.running, conclusion: 'success', title: 'Started', summary, routine: true };
}

export function brokenCheck({ file, problems }: BrokenFile): Wording {
  const lines = problems.map(({ file, line, column, message }) => `${file}:${line}:${column}: ${message}`);
  return {
    stage: STAGES.ended,
    name: shortName(file),
    status: 'completed',
    conclusion: 'failure',
    title: 'The workflow file is invalid',
    summary: clipBytes(
      [`${code(file)} cannot be run.\n`, ...lines.map((line) => `- ${code(line)}`)].join('\n'),
      TEXT_BYTES,
    ),
    annotations: problems.map((problem, index) =>
      // Another repository's file has no lines in this one.
      problem.file.startsWith('.github/')
        ? annotationOf({ level: 'error', ...problem })
        : annotationOf({ level: 'error', file, message: lines[index] ?? '' }),
    ),
    actions: [],
  };
}

/** GitHub refuses the whole call for one annotation that lacks a place, or whose range runs backwards. */
function annotationOf(annotation: Annotation): CheckAnnotation {
  const { level, message, title, file } = annotation;
  const within = (least: number, given = least) => Math.min(Math.max(least, given), 2 ** 31 - 1);
  const line = within(1, annotation.line);
  const endLine = within(line, annotation.endLine);
  const column =
    annotation.column !== undefined && line === endLine ? within(1, annotation.column) : undefined;
  return {
    path: file || '.github',
    level: level === 'error' ? 'failure' : level,
    message: message.trim() || title?.trim() || level,
    title: title && clipBytes(title, TITLE_BYTES),
    line,
    endLine,
    columns: column === undefined ? undefined : [column, within(column, annotation.endColumn)],
  };
}
