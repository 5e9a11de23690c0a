/** The step index of a log. Pure. */
import { linesIn } from '../../../protocol/ci/log-lines.ts';
import type { LogSegment, LogStep } from '../../../protocol/ci/logs.ts';

/** Beyond this, further steps count as part of the last. */
const MOST_STEPS = 5000;
const NAME_CHARACTERS = 200;

/** Extends `steps` by the log's next lines. */
export function indexSteps(steps: LogStep[], { after, entries }: LogSegment): LogStep[] {
  let line = after;
  for (const { step, at, kind, text } of entries) {
    const label = () => text.slice(0, NAME_CHARACTERS).toWellFormed();
    if (kind === 'begin' && steps.length < MOST_STEPS) {
      steps.push({ step, name: label(), after: line, until: line, startedAt: at });
    }
    line += linesIn(text);
    // A background step's lines lie among those of later steps.
    const current = steps[step]?.step === step ? steps[step] : steps.at(-1);
    if (!current) continue;
    current.until = line;
    if (kind === 'end' && step === current.step) Object.assign(current, { endedAt: at, conclusion: label() });
  }
  return steps;
}
