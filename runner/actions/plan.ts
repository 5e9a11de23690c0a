// Finds the action behind each `uses`. Those of other repositories are all fetched before the first
// step, so that a missing one fails the job early and their `pre` stages can run.
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import type { Conclusion, Strings } from '../../protocol/core/names.ts';
import { parseAction } from '../../workflow/parse/action.ts';
import type { Action, Step } from '../../workflow/parse/model.ts';
import type { Uses } from '../../workflow/parse/uses.ts';
import type { Docker } from '../containers/docker.ts';
import type { Origin, Repositories } from './repositories.ts';

/** GitHub's limit. It is also what stops an action that uses itself. */
const DEEPEST_NESTING = 10;

export interface PlannedStep {
  step: Step;
  origin: Origin;
  /** How many composite actions it is inside. */
  depth: number;
  /** A local action has none until its step starts, because an earlier step has to put it there. */
  target?: Target;
  /** What the action's stages pass on to each other. */
  state: Strings;
  /** The `steps` context inside a composite action, which its post stage sees as its main stage left it. */
  results: Record<string, { outputs: Strings; outcome?: Conclusion; conclusion?: Conclusion }>;
  /** Its name as it was last evaluated, which its post stage keeps. */
  title?: string;
}

export type Target = { kind: 'checkout' } | LoadedAction;

export interface LoadedAction {
  kind: 'action';
  action: Action;
  directory: string;
  origin: Origin;
  /** Of a composite action. */
  steps: PlannedStep[];
}

interface Planner {
  repositories: Repositories;
  docker: Docker;
  workspace: string;
  signal: AbortSignal;
}

export async function planSteps(
  planner: Planner,
  steps: Step[],
  place: Pick<PlannedStep, 'origin' | 'depth'>,
): Promise<PlannedStep[]> {
  const plan: PlannedStep[] = [];
  for (const step of steps) {
    const planned: PlannedStep = { step, ...place, state: {}, results: {} };
    if (step.kind === 'uses' && step.uses.kind !== 'local')
      planned.target = await load(planner, step.uses, place);
    plan.push(planned);
  }
  return plan;
}

export async function load(
  planner: Planner,
  uses: Uses,
  place: Pick<PlannedStep, 'origin' | 'depth'>,
): Promise<Target> {
  if (place.depth >= DEEPEST_NESTING) {
    throw new Error(`${uses.text} is nested more than ${DEEPEST_NESTING} actions deep`);
  }
  const name = uses.kind === 'remote' ? `${uses.owner}/${uses.repo}`.toLowerCase() : '';
  if (name === 'actions/checkout' && uses.kind === 'remote' && uses.path === '') return { kind: 'checkout' };

  const origin =
    uses.kind === 'remote' ? { repository: `${uses.owner}/${uses.repo}`, ref: uses.ref } : place.origin;
  const fetched = uses.kind === 'remote' || uses.kind === 'self';
  const root = fetched ? await planner.repositories.files(origin, planner.signal) : planner.workspace;
  const directory = uses.kind === 'docker' ? root : join(root, uses.path);
  const action =
    uses.kind === 'docker' ? imageAction(uses.text, uses.text) : await readAction(directory, uses);

  if (action.kind === 'docker') await planner.docker.requireEngine(`the action ${uses.text}`, planner.signal);
  const inner = action.kind === 'composite' ? action.steps : [];
  const steps = await planSteps(planner, inner, { origin, depth: place.depth + 1 });
  return { kind: 'action', action, directory, origin, steps };
}

export function hasPre({ target }: Pick<PlannedStep, 'target'>): boolean {
  if (target?.kind !== 'action') return false;
  return target.action.kind === 'composite' ? target.steps.some(hasPre) : target.action.pre !== undefined;
}

/** `begun` holds the actions with a post stage that have begun, and the composite actions. */
export function needsPost(planned: PlannedStep, begun: Set<PlannedStep>): boolean {
  const { target } = planned;
  if (!begun.has(planned)) return false;
  const isComposite = target?.kind === 'action' && target.action.kind === 'composite';
  return !isComposite || target.steps.some((inner) => needsPost(inner, begun));
}

async function readAction(directory: string, uses: Uses): Promise<Action> {
  const file = ['action.yml', 'action.yaml', 'Dockerfile', 'dockerfile'].find((name) =>
    existsSync(join(directory, name)),
  );
  if (!file) {
    const hint = uses.kind === 'local' ? '. Does actions/checkout run before this step?' : '';
    throw new Error(`${uses.text} has no action.yml, action.yaml or Dockerfile${hint}`);
  }
  const shown = posix.join(uses.text, file);
  if (!file.startsWith('action')) return imageAction(shown, file);
  return parseAction(shown, await readFile(join(directory, file), 'utf8'));
}

function imageAction(file: string, image: string): Action {
  return { kind: 'docker', file, inputs: [], image };
}
