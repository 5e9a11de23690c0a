/** Workflows drawn from the seed. The cell gets their YAML; the oracle keeps to these specifications. */
import type { Dice } from '../core/dice.ts';

export interface GroupSpec {
  name: string;
  perRef: boolean;
  policy: 'cancel-in-progress' | 'single' | 'max';
}

interface CommonSpec {
  key: string;
  needs: string[];
  always: boolean;
  legs: number;
  failFast: boolean;
  maxParallel?: number;
  group?: GroupSpec;
}

export interface StepsSpec extends CommonSpec {
  kind: 'steps';
  labels: string[];
  environment?: 'staging' | typeof GUARDED;
  /** Whether it sets the output `by`. */
  outputs: boolean;
  /** `hangs` works on until it is told to stop, and `deaf` until its lease is refused. */
  conduct: 'passes' | 'flaky' | 'hangs' | 'deaf';
  timeoutMinutes?: number;
}

export type JobSpec = StepsSpec | (CommonSpec & { kind: 'call'; callee: WorkflowSpec });

export interface WorkflowSpec {
  file: string;
  group?: GroupSpec;
  jobs: JobSpec[];
}

/** The environment that needs an approval. */
export const GUARDED = 'production';

interface Palette {
  labels: string[][];
  largestMatrix: number;
}

export function drawWorkflow(dice: Dice, name: string, palette: Palette): WorkflowSpec {
  const jobs = drawJobs(dice, dice.between(1, 4), (common) => {
    if (!dice.chance(0.15)) return drawSteps(dice, common, palette);
    const callee = {
      file: `.github/workflows/${name}-${common.key}.yml`,
      group: drawGroup(dice, 'callee', 0.25),
      jobs: drawJobs(dice, dice.between(1, 2), (inner) =>
        drawSteps(dice, inner, { ...palette, largestMatrix: 2 }),
      ),
    };
    return { ...common, kind: 'call', callee, ...drawMatrix(dice, 2), group: drawGroup(dice, 'call', 0.25) };
  });
  return { file: `.github/workflows/${name}.yml`, group: drawGroup(dice, 'run', 0.45), jobs };
}

type Placed = Pick<CommonSpec, 'key' | 'needs' | 'always'>;

function drawJobs(dice: Dice, count: number, draw: (placed: Placed) => JobSpec): JobSpec[] {
  const keys = ['a', 'b', 'c', 'd'].slice(0, count);
  return keys.map((key, index) => {
    const needs = keys.slice(0, index).filter(() => dice.chance(0.5));
    return draw({ key, needs, always: needs.length > 0 && dice.chance(0.25) });
  });
}

function drawSteps(dice: Dice, placed: Placed, palette: Palette): StepsSpec {
  const stuck = dice.chance(0.04);
  return {
    ...placed,
    ...drawMatrix(dice, palette.largestMatrix),
    kind: 'steps',
    labels: dice.pick(palette.labels),
    group: drawGroup(dice, 'job', 0.2),
    environment: dice.chance(0.15) ? dice.pick(['staging', GUARDED, GUARDED] as const) : undefined,
    outputs: dice.chance(0.4),
    ...(stuck
      ? { conduct: dice.pick(['hangs', 'deaf'] as const), timeoutMinutes: 0.5, legs: 1 }
      : { conduct: dice.chance(0.25) ? 'flaky' : 'passes' }),
  };
}

function drawMatrix(dice: Dice, largest: number): Pick<CommonSpec, 'legs' | 'failFast' | 'maxParallel'> {
  if (dice.chance(0.55)) return { legs: 1, failFast: false };
  const legs = dice.between(Math.ceil(largest / 2), largest);
  const maxParallel = dice.chance(0.4) ? dice.between(Math.ceil(legs / 4), legs) : undefined;
  return { legs, failFast: dice.chance(0.5), maxParallel };
}

/** Each depth has names of its own, so groups are always taken in one order and cannot deadlock. */
function drawGroup(dice: Dice, depth: string, probability: number): GroupSpec | undefined {
  if (!dice.chance(probability)) return undefined;
  return {
    name: `${depth}-${dice.pick([1, 1, 2])}`,
    perRef: dice.chance(0.3),
    policy: dice.pick(['cancel-in-progress', 'single', 'max'] as const),
  };
}
