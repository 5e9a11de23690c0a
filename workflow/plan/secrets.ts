// Which secrets a job can read is worked out from its expressions, so that it is sent no others.

import { fields, type Template } from '../core/template.ts';
import { evaluateStringMap } from '../expressions/evaluate.ts';
import { propertiesRead } from '../expressions/expression.ts';
import type { CallJob, ChainLink, Step } from '../parse/model.ts';

/** Upper-cased names, or `all` when the names cannot be told, as with `toJSON(secrets)` or `secrets[matrix.key]`. */
export type SecretNames = string[] | 'all';

interface SecretUse {
  /** Of the outermost workflow's secrets, those that can reach the job's expressions. */
  outer: SecretNames;
  /** Those that the job itself mentions. */
  own: SecretNames;
}

export function secretsUsed(chain: ChainLink[]): SecretUse {
  const last = chain.at(-1);
  const own = last ? secretsIn(templatesOf(last)) : [];
  const outer = chain
    .slice(0, -1)
    .reduceRight((wanted, { job }) => (job.kind === 'call' ? sourcesOf(wanted, job) : []), own);
  return { outer, own };
}

/** The callee's `secrets` context. `contexts` are the calling job's. */
export function passedSecrets(
  job: CallJob,
  contexts: Record<string, unknown> & { secrets: Record<string, string> },
): Record<string, string> {
  if (job.secrets === 'inherit') return { ...contexts.secrets };
  const passed = Object.entries(evaluateStringMap(job.secrets, { contexts }));
  return Object.fromEntries(passed.filter(([, value]) => value !== ''));
}

/** The caller's secrets from which the wanted secrets of its callee are made. */
function sourcesOf(wanted: SecretNames, { secrets }: CallJob): SecretNames {
  if (secrets === 'inherit') return wanted;
  const passed = fields(secrets).filter(
    ({ name }) => wanted === 'all' || wanted.includes(name.toUpperCase()),
  );
  return secretsIn(passed.map(({ value }) => value));
}

/** Conditions are left out: the schema allows no secrets in them. */
function templatesOf({ workflow, job }: ChainLink): (Template | undefined)[] {
  if (job.kind === 'call') return [];
  const { env, container, services, outputs, defaults, environmentUrl, steps } = job;
  return [
    workflow.env,
    env,
    container,
    services,
    outputs,
    defaults,
    environmentUrl,
    ...steps.flatMap(stepTemplates),
  ];
}

function stepTemplates(step: Step): (Template | undefined)[] {
  const common = [step.name, step.env, step.continueOnError, step.timeoutMinutes];
  if (step.kind === 'run') return [...common, step.run, step.shell, step.workingDirectory];
  return step.kind === 'uses' ? [...common, step.with] : common;
}

function secretsIn(templates: (Template | undefined)[]): SecretNames {
  const names = propertiesRead('secrets', templates);
  return names === 'all' ? names : [...new Set(names.map((name) => name.toUpperCase()))].sort();
}
