import type { PreviewJob } from '../../workflow/preview.ts';
import { count, oneLine, printJson, safeLines } from '../display/text.ts';
import { preview, type SelectionOptions, select } from '../selection.ts';

interface PlanOptions extends SelectionOptions {
  json?: boolean;
}

export async function plan(options: PlanOptions): Promise<void> {
  await using selection = await select(options);
  const runs = selection.chosen.map((chosen) => {
    const { name, file } = chosen.workflow;
    return { workflow: name ?? file, file, jobs: preview(selection, chosen) };
  });
  const notes = [
    ...selection.passedOver.map((line) => `Not run: ${line}`),
    ...selection.chosen.flatMap(({ called }) => called.missing),
  ];
  for (const line of notes.flatMap((note) => safeLines(note))) console.error(line);
  if (options.json) return printJson({ runs });

  for (const { workflow, file, jobs } of runs) {
    const width = jobs.reduce((widest, { name }) => Math.max(widest, Math.min(name.length, 60)), 0);
    console.log(oneLine(`${workflow} (${file}): ${count(jobs.length, 'job')}`));
    for (const job of jobs) console.log(oneLine(`  ${job.name.padEnd(width)}  ${describe(job)}`));
  }
}

function describe(job: PreviewJob): string {
  const after = job.needs.length > 0 ? `, after ${job.needs.join(', ')}` : '';
  return job.state === 'planned' ? `on ${job.labels.join(' + ')}${after}` : `${job.state}: ${job.reason}`;
}
