/** What jobs say besides their logs: annotations, in the form that editors link, and step summaries. */
import { isAbsolute, join, relative } from 'node:path';
import type { Annotation } from '../../protocol/ci/runner.ts';
import { oneLine, painter, type Style, safeLines } from './text.ts';

export interface Noted {
  name: string;
  reason?: string;
  annotations: Annotation[];
  summary: string;
}

const LEVELS: Record<Annotation['level'], Style> = { notice: 'blue', warning: 'yellow', error: 'red' };
const NAMED_JOBS = 3;

/** Markdown as it was written, behind a bar so that it cannot pass for a line of ours. */
export function summaryLines(jobs: Noted[], stream: NodeJS.WritableStream): string[] {
  const paint = painter(stream);
  return jobs
    .filter(({ summary }) => summary.trim() !== '')
    .flatMap(({ name, summary }) => [
      '',
      paint('bold', `Summary of ${oneLine(name)}`),
      ...safeLines(summary.trim()).map((line) => `  ${paint('dim', '│')} ${line}`.trimEnd()),
    ]);
}

/** One that several jobs make, as those of a matrix do, stands once. `top` is that of the working tree. */
export function annotationLines(jobs: Noted[], top: string, stream: NodeJS.WritableStream): string[] {
  const paint = painter(stream);
  const made = jobs.flatMap((job) =>
    job.annotations.filter((each) => !isStepFailure(each, job)).map((annotation) => ({ job, annotation })),
  );
  const alike = Map.groupBy(made, ({ annotation }) => JSON.stringify(annotation));
  const lines = [...alike.values()].flatMap((group) => {
    if (!group[0]) return [];
    const { annotation } = group[0];
    const { level, title, message } = annotation;
    const [first, ...rest] = safeLines(title ? `${oneLine(title)}: ${message}` : message);
    const source = paint('dim', `[${listed(group.map(({ job }) => oneLine(job.name)))}]`);
    return [
      `${placeOf(annotation, top)}${paint(LEVELS[level], `${level}:`)} ${first} ${source}`,
      ...rest.map((line) => `    ${line}`.trimEnd()),
    ];
  });
  return lines.length > 0 ? ['', ...lines] : [];
}

/** An annotation's file is relative to the repository's top, and an editor goes by the current folder. */
function placeOf({ file, line, column }: Annotation, top: string): string {
  if (!file) return '';
  const path = isAbsolute(file) ? file : relative(process.cwd(), join(top, file)) || '.';
  return `${[oneLine(path), line, line && column].filter(Boolean).join(':')}: `;
}

/** The runner annotates each step's failure. Away from the log, that does not say which step, and the job's reason does. */
function isStepFailure({ level, file, message }: Annotation, { reason = '' }: Noted): boolean {
  if (level !== 'error' || file) return false;
  return /^The step (exited|was killed|timed out) /.test(message) || reason.endsWith(`failed: ${message}`);
}

function listed(names: string[]): string {
  const distinct = [...new Set(names)];
  const more = distinct.length - NAMED_JOBS;
  return distinct.slice(0, NAMED_JOBS).join(', ') + (more > 0 ? ` and ${more} more` : '');
}
