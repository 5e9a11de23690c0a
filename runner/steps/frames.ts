import type { Frame } from '../../protocol/ci/runner.ts';
import type { Strings } from '../../protocol/core/names.ts';
import { sameName } from '../../workflow/core/template.ts';
import type { Job as JobDefinition, Workflow } from '../../workflow/parse/model.ts';
import { parseWorkflow } from '../../workflow/parse/parse.ts';
import { passedSecrets } from '../../workflow/plan/secrets.ts';
import type { Execution } from '../core/execution.ts';
import type { JobLog } from '../output/job-log.ts';

/** A runner's next job is often of the same file, which takes as long to parse as a short job takes to run. */
let last: { source: string; workflow: Workflow } | undefined;

export function parseFrame({ file, source, key }: Frame): { workflow: Workflow; definition: JobDefinition } {
  if (last?.source !== source || last.workflow.file !== file)
    last = { source, workflow: parseWorkflow(file, source) };
  const { workflow } = last;
  const definition = workflow.jobs.find((job) => job.key === key);
  if (!definition) throw new Error(`${file} has no job "${key}"`);
  return { workflow, definition };
}

/** The job's `secrets` context: what each caller passes on in turn, and then its environment's. */
export function secretsOf(assignment: Execution['assignment'], githubToken: string): Strings {
  const { secrets, callers, environmentSecrets } = assignment;
  const token = { GITHUB_TOKEN: githubToken };
  const passed = callers.reduce((visible, frame) => {
    const { definition } = parseFrame(frame);
    if (definition.kind !== 'call') throw new Error(`job "${frame.key}" of ${frame.file} calls no workflow`);
    const github = { ...frame.contexts.github, token: token.GITHUB_TOKEN };
    return passedSecrets(definition, { ...frame.contexts, github, secrets: override(visible, token) });
  }, secrets);
  return override(passed, { ...environmentSecrets, ...token });
}

/** The debug switch may be kept among the secrets, but masking it would hide every "true". */
export function maskSecrets(log: JobLog, secrets: Strings): void {
  for (const [name, value] of Object.entries(secrets)) {
    if (!(sameName(name, 'ACTIONS_STEP_DEBUG') && /^(true|false)$/i.test(value))) log.masker.add(value);
  }
}

/** Names ignore case, so spreading would keep both spellings. */
function override(base: Strings, winners: Strings): Strings {
  const names = Object.keys(winners);
  const kept = Object.entries(base).filter(([name]) => !names.some((winner) => sameName(winner, name)));
  return { ...Object.fromEntries(kept), ...winners };
}
