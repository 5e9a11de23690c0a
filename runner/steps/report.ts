// What leaves the runner besides the log. All of it is masked here, at the end, when every secret is known.
import { LIMITS } from '../../protocol/core/limits.ts';
import type { Strings } from '../../protocol/core/names.ts';
import { evaluateString, evaluateStringMap } from '../../workflow/expressions/evaluate.ts';
import type { StepsJob } from '../../workflow/parse/model.ts';
import { jobViewpoint, withScope } from '../job/contexts.ts';
import type { Job } from '../job/job.ts';

const LONGEST_URL = 2048;

/** An output with a secret in it is left out, as on GitHub: with `***` in it, it would be silently wrong. */
export async function outputsOf(job: Job, { outputs }: StepsJob): Promise<Strings> {
  const { log } = job;
  const evaluated = await withScope(jobViewpoint(job), (scope) => evaluateStringMap(outputs, scope));
  const kept = Object.entries(evaluated).filter(([name, value]) => {
    if (!log.masker.finds(value)) return true;
    log.warn(`The output "${name}" is left out, because it holds a secret.`);
    return false;
  });
  const bytes = Buffer.byteLength(kept.flat().join(''));
  if (bytes > LIMITS.outputBytes) {
    throw new Error(`the job's outputs have ${bytes} bytes, and the limit is ${LIMITS.outputBytes}`);
  }
  return Object.fromEntries(kept);
}

export async function environmentUrlOf(job: Job, { environmentUrl }: StepsJob): Promise<string | undefined> {
  const url = await withScope(jobViewpoint(job), (scope) => evaluateString(environmentUrl, scope));
  if (!url) return undefined;
  const fault = job.log.masker.finds(url)
    ? 'it holds a secret'
    : !/^https?:\/\//i.test(url) || url.length > LONGEST_URL
      ? `it is not an http or https URL of at most ${LONGEST_URL} characters`
      : undefined;
  if (fault === undefined) return url;
  job.log.warn(`The environment's URL is left out, because ${fault}.`);
  return undefined;
}

export function summaryOf({ summaries, log }: Job): string {
  // Masking a very short secret makes the text longer.
  const bytes = Buffer.from(log.masker.mask(summaries.join('\n'))).subarray(0, LIMITS.summaryBytes);
  return new TextDecoder().decode(bytes, { stream: true });
}
