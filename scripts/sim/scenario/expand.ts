/** The jobs that a workflow's specification stands for, worked out without the cell's planner. */
import type { GroupSpec, JobSpec, StepsSpec, WorkflowSpec } from './workflows.ts';

/** The run, one leg of a call, or the job itself. */
export interface Scope {
  /** Such as `b[1]/a[0]`. The run's is empty. */
  path: string;
  groups: GroupSpec[];
  /** `name` is the path without its last leg. */
  matrix?: { name: string; failFast: boolean; maxParallel: number };
}

export interface PlannedJob {
  path: string;
  spec: StepsSpec;
  /** Outermost first. */
  scopes: Scope[];
  /** The paths of the jobs that must have ended before it, and of those that must have succeeded. */
  after: string[];
  gates: string[];
  /** It, or a call around it, has `if: always()`. */
  survivesCancel: boolean;
  /** The paths behind each key of its `needs` context. */
  needs: Map<string, string[]>;
}

type Surroundings = Pick<PlannedJob, 'scopes' | 'after' | 'gates' | 'survivesCancel'>;

export function expand(workflow: WorkflowSpec): Map<string, PlannedJob> {
  const root = { path: '', groups: workflow.group ? [workflow.group] : [] };
  return new Map(
    jobsOf(workflow, '', { scopes: [root], after: [], gates: [], survivesCancel: false }).map((job) => [
      job.path,
      job,
    ]),
  );
}

function jobsOf({ jobs }: WorkflowSpec, prefix: string, outer: Surroundings): PlannedJob[] {
  const byKey = new Map<string, PlannedJob[]>();
  for (const spec of jobs) {
    const needed = spec.needs.flatMap((key) => byKey.get(key) ?? []);
    const ancestors = needed
      .flatMap(({ path, after }) => [path, ...after])
      .filter((path) => !outer.after.includes(path));
    const after = [...new Set([...outer.after, ...ancestors])];
    const gates = spec.always ? outer.gates : [...new Set([...outer.gates, ...ancestors])];
    const needs = new Map(spec.needs.map((key) => [key, byKey.get(key)?.map(({ path }) => path) ?? []]));
    const legs = Array.from({ length: spec.legs }, (_, leg) => scopeOf(spec, prefix + spec.key, leg));
    byKey.set(
      spec.key,
      legs.flatMap((scope) => {
        const around = {
          scopes: [...outer.scopes, scope],
          after,
          gates,
          survivesCancel: outer.survivesCancel || spec.always,
        };
        if (spec.kind === 'call') return jobsOf(spec.callee, `${scope.path}/`, around);
        return { path: scope.path, spec, needs, ...around };
      }),
    );
  }
  return [...byKey.values()].flat();
}

function scopeOf(spec: JobSpec, name: string, leg: number): Scope {
  const groups = [spec.group, spec.kind === 'call' ? spec.callee.group : undefined];
  return {
    path: `${name}[${leg}]`,
    groups: groups.filter((group) => group !== undefined),
    matrix: { name, failFast: spec.failFast, maxParallel: spec.maxParallel ?? Infinity },
  };
}
