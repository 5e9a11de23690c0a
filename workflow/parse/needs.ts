import { didYouMean, mapOrRefuse, refuse } from '../core/problem.ts';
import { sourceText, type Template } from '../core/template.ts';
import type { Job } from './model.ts';

/** `keys` leads from the lower-cased key of each job to the key as written. */
export function resolveNeeds(job: string, needs: Template[], keys: Map<string, string>): string[] {
  const resolved = mapOrRefuse(needs, (need) => {
    const name = sourceText(need);
    const key = keys.get(name.toLowerCase());
    if (key !== undefined) return key;
    const others = [...keys.values()].filter((other) => other !== job);
    return refuse(need.at, `job "${job}" needs "${name}", which does not exist.${didYouMean(name, others)}`);
  });
  return [...new Set(resolved)];
}

/** The jobs with those that they need, each after its needs. Refuses a cycle. */
export function inNeedsOrder(all: Job[], wanted: Job[] = all): Job[] {
  const byKey = new Map(all.map((job) => [job.key, job]));
  const ordered = new Set<Job>();
  const path = new Set<Job>();

  const visit = (job: Job | undefined): void => {
    if (!job || ordered.has(job)) return;
    if (path.has(job)) {
      const cycle = [...path].slice([...path].indexOf(job)).concat(job);
      refuse(job.at, `the jobs' needs form a cycle: ${cycle.map(({ key }) => key).join(' -> ')}`);
    }
    path.add(job);
    for (const need of job.needs) visit(byKey.get(need));
    path.delete(job);
    ordered.add(job);
  };
  for (const job of wanted) visit(job);
  return [...ordered];
}
