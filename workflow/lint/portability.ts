// What Waggle would not run as GitHub does. When a gap is closed, delete its row.
import { Literal } from '@actions/expressions/ast';
import { inOrder, type Position, type Problem } from '../core/problem.ts';
import { expressionsIn, field, oneOrMany, scalarsIn, sourceText, type Template } from '../core/template.ts';
import { nodesOf, propertiesRead } from '../expressions/expression.ts';
import type { Job, Step, StepsJob, Workflow } from '../parse/model.ts';
import { isForOtherSystem } from '../plan/labels.ts';

const UPLOADED = 'unless the run comes from GitHub';
const OWN_TOKEN = `GITHUB_TOKEN, which GitHub's API does not accept ${UPLOADED}`;
const NO_API = `needs GitHub's API, which does not accept GITHUB_TOKEN ${UPLOADED}`;
const NO_DOCKER = 'needs a runner with a Docker engine; on any other the job fails at once';

/** Matched against the lower-cased `owner/repo/path` of a step's action. The first row that fits is reported. */
const ACTIONS: { action: RegExp; when?: (step: Step) => boolean; message: string }[] = [
  {
    action: /^actions\/checkout$/,
    when: (step) => ['ssh-key', 'github-server-url'].some((name) => input(step, name) !== ''),
    message: 'is built in, and fails when it is given "ssh-key" or "github-server-url"',
  },
  {
    action: /^actions\/checkout$/,
    when: (step) => !/^(false)?$/i.test(input(step, 'lfs')),
    message: 'is built in, and fails if the commit has the LFS files that it is asked for',
  },
  {
    action: /^actions\/checkout$/,
    when: (step) => !/^(false)?$/i.test(input(step, 'submodules')),
    message: `is built in, and fails on submodules ${UPLOADED}`,
  },
  {
    action: /^actions\/checkout$/,
    when: (step) => /^true$/i.test(input(step, 'persist-credentials')),
    message: `is built in, and leaves no credential for a later "git push" ${UPLOADED}`,
  },
  {
    action: /^docker\/build-push-action$/,
    when: (step) => ['cache-from', 'cache-to'].some((name) => input(step, name).includes('type=gha')),
    message: 'reaches the "type=gha" cache only from a builder on the host\'s network',
  },
  {
    action: /^actions\/(upload|download)-artifact$/,
    when: (step) => step.kind === 'uses' && /@v[1-3]\b/.test(step.uses.text),
    message: 'fails before v4, as it does on GitHub: its protocol has been retired',
  },
  {
    action: /^actions\/download-artifact$/,
    when: (step) => input(step, 'github-token') !== '',
    message: 'asks GitHub\'s API when it is given "github-token", and so finds no artifact of Waggle\'s',
  },
  {
    action:
      /^(github\/codeql-action|actions\/(attest[\w-]*|deploy-pages|configure-pages|dependency-review-action))\b/,
    message: 'works only with services of GitHub that Waggle does not have',
  },
  {
    action:
      /^(actions\/(github-script|labeler|stale|first-interaction)|ossf\/scorecard-action|dessant\/lock-threads)\b/,
    when: (step) => !secretsOf(step).some((name) => name.toUpperCase() !== 'GITHUB_TOKEN'),
    message: NO_API,
  },
];

interface Rule<Subject> {
  /** Where the subject shows the trait, if it does. */
  find: (subject: Subject) => { at: Position } | false | undefined;
  message: string;
}

const JOBS: Rule<StepsJob>[] = [
  {
    find: (job) => possibleLabels(job).some(isForOtherSystem) && job.runsOn,
    message: "asks for Windows or macOS, and Waggle's runners are Linux",
  },
  { find: (job) => job.container, message: `has a "container", which ${NO_DOCKER}` },
  { find: (job) => job.services, message: `has "services", which ${NO_DOCKER}` },
];

/** For steps that no row of `ACTIONS` fits. */
const STEPS: Rule<Step>[] = [
  {
    find: (step) => step.kind === 'wait' && step.continueOnError,
    message:
      'waits with "continue-on-error", which GitHub documents and its runner ignores. Put it on the background step',
  },
  { find: (step) => step.kind === 'uses' && step.uses.kind === 'docker' && step, message: NO_DOCKER },
  {
    find: (step) =>
      !/^actions\/(checkout|setup-)/.test(actionOf(step)) && readsToken(stepValues(step)) && step,
    message: `is given ${OWN_TOKEN}`,
  },
];

const ID_TOKEN = "ID tokens come from Waggle's issuer, not GitHub's: whoever checks them must trust it";

export function portabilityWarnings(workflow: Workflow): Problem[] {
  const owners = [workflow, ...workflow.jobs];
  return inOrder([
    ...eventWarnings(workflow),
    ...owners.flatMap(ownerWarnings),
    ...workflow.jobs.flatMap((job) => (job.kind === 'steps' ? jobWarnings(job) : [])),
  ]);
}

function eventWarnings({ on }: Workflow): Problem[] {
  return [...on].flatMap(([event, { ignored }]) =>
    ignored.map((key) => ({ ...key.at, message: `Waggle does not filter "${event}" by "${key.name}"` })),
  );
}

/** About the keys that workflows and jobs have in common. */
function ownerWarnings(owner: Workflow | Job): Problem[] {
  const warnings: Problem[] = [];
  const { permissions } = owner;
  if (typeof permissions?.levels === 'object' && permissions.levels['id-token'] === 'write') {
    warnings.push({ ...permissions.at, message: ID_TOKEN });
  }
  if ('env' in owner && owner.env && readsToken([owner.env])) {
    warnings.push({ ...owner.env.at, message: `"env" holds ${OWN_TOKEN}` });
  }
  return warnings;
}

function jobWarnings(job: StepsJob): Problem[] {
  return [...job.unsupported, ...apply(JOBS, job, `job "${job.key}"`), ...job.steps.flatMap(stepWarnings)];
}

function stepWarnings(step: Step): Problem[] {
  const name = actionOf(step);
  const row = ACTIONS.find(({ action, when }) => action.test(name) && (when?.(step) ?? true));
  return row ? [{ ...step.at, message: `${name} ${row.message}` }] : apply(STEPS, step, name || 'this step');
}

function apply<Subject>(rules: Rule<Subject>[], subject: Subject, name: string): Problem[] {
  return rules.flatMap(({ find, message }) => {
    const found = find(subject);
    return found ? [{ ...found.at, message: `${name} ${message}` }] : [];
  });
}

/** The text in `runs-on`, and in the values of the matrix keys that it reads. */
function possibleLabels({ runsOn, strategy }: StepsJob): string[] {
  const matrix = field(strategy, 'matrix');
  const keys = propertiesRead('matrix', [runsOn]);
  const holders = [matrix, ...oneOrMany(field(matrix, 'include'))];
  const values =
    keys === 'all' ? [matrix] : keys.flatMap((key) => holders.map((holder) => field(holder, key)));
  return [runsOn, ...values]
    .flatMap((template) => [...scalarsIn(template)])
    .flatMap((scalar) =>
      scalar.kind === 'literal'
        ? [sourceText(scalar)]
        : nodesOf(scalar.tree).flatMap((node) =>
            node instanceof Literal ? [node.literal.coerceString()] : [],
          ),
    );
}

function actionOf(step: Step): string {
  if (step.kind !== 'uses' || step.uses.kind !== 'remote') return '';
  const { owner, repo, path } = step.uses;
  return [owner, repo, path].filter(Boolean).join('/').toLowerCase();
}

function input(step: Step, name: string): string {
  const value = step.kind === 'uses' && field(step.with, name);
  return value ? sourceText(value) : '';
}

function stepValues(step: Step): (Template | undefined)[] {
  if (step.kind === 'run') return [step.env, step.run];
  return step.kind === 'uses' ? [step.env, step.with] : [];
}

function secretsOf(step: Step): string[] {
  const names = propertiesRead('secrets', stepValues(step));
  return names === 'all' ? [] : names;
}

function readsToken(templates: (Template | undefined)[]): boolean {
  const reads = (context: string, name: RegExp): boolean =>
    templates.flatMap(expressionsIn).some((expression) => {
      const names = propertiesRead(context, [expression]);
      return names !== 'all' && names.some((read) => name.test(read));
    });
  return reads('secrets', /^github_token$/i) || reads('github', /^token$/i);
}
