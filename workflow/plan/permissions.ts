import { type Position, refuse } from '../core/problem.ts';
import type { CallJob, ChainLink, DeclaredPermissions, Level, Workflow } from '../parse/model.ts';

type Permissions = Record<string, Level>;

const ANY: Level[] = ['read', 'write'];

/** The levels that each scope has above `none`, lowest first. */
const SCOPES: Record<string, Level[]> = {
  actions: ANY,
  'artifact-metadata': ANY,
  attestations: ANY,
  checks: ANY,
  'code-quality': ANY,
  contents: ANY,
  'copilot-requests': ['write'],
  deployments: ANY,
  discussions: ANY,
  drives: ANY,
  'id-token': ['write'],
  issues: ANY,
  models: ['read'],
  packages: ANY,
  pages: ANY,
  'pull-requests': ANY,
  'repository-projects': ANY,
  'security-events': ANY,
  statuses: ANY,
  'vulnerability-alerts': ['read'],
};

/** What GitHub calls the restricted default. */
const DEFAULT: Permissions = { contents: 'read', packages: 'read' };

const RANK: Record<Level, number> = { none: 0, read: 1, write: 2 };

/**
 * The level of every scope for the chain's last job. A job's `permissions` replace its workflow's. A
 * called workflow inherits its caller's, and can only narrow them.
 */
export function jobPermissions(chain: ChainLink[]): Permissions {
  return chain.reduce((granted, { workflow, job }, depth) => {
    const declared = job.permissions ?? workflow.permissions;
    if (!declared) return granted;
    const asked = spelledOut(declared.levels);
    if (depth === 0) return asked;
    return Object.fromEntries(
      Object.entries(asked).map(([scope, level]) => [
        scope,
        exceeds(level, granted[scope]) ? (granted[scope] ?? 'none') : level,
      ]),
    );
  }, spelledOut(DEFAULT));
}

/** By scope, the highest level that some job of a workflow asks of whoever calls the workflow. */
export type Demands = Map<string, { level: Level; job: string; at: Position }>;

/**
 * As GitHub does, refuses a call whose `permissions` grant less than the callee asks for. Where no
 * caller declares any, the answer on GitHub depends on a repository setting, so the callee is only narrowed.
 */
export function checkDemands(workflow: Workflow, demandsOf: (job: CallJob) => Demands): Demands {
  const demands: Demands = new Map();
  for (const job of workflow.jobs) {
    let own: Demands = job.kind === 'call' ? demandsOf(job) : new Map();
    const declared = job.permissions ?? workflow.permissions;
    if (declared) {
      const granted = spelledOut(declared.levels);
      for (const [scope, { level, job: inner, at }] of own) {
        if (!exceeds(level, granted[scope])) continue;
        refuse(
          at,
          `job "${inner}" asks for "${scope}: ${level}", which job "${job.key}" of ${workflow.file} does not grant`,
        );
      }
      own = new Map(
        Object.entries(granted).map(([scope, level]) => [scope, { level, job: job.key, at: declared.at }]),
      );
    }
    for (const [scope, demand] of own)
      if (exceeds(demand.level, demands.get(scope)?.level)) demands.set(scope, demand);
  }
  return demands;
}

function exceeds(level: Level, limit: Level = 'none'): boolean {
  return RANK[level] > RANK[limit];
}

function spelledOut(levels: DeclaredPermissions['levels']): Permissions {
  const levelOf = (scope: string, possible: Level[]): Level | undefined => {
    if (levels === 'write-all') return possible.at(-1);
    return levels === 'read-all' ? possible.find((level) => level === 'read') : levels[scope];
  };
  const scopes = Object.entries(SCOPES).map(([scope, possible]) => [
    scope,
    levelOf(scope, possible) ?? 'none',
  ]);
  // No workflow can give up reading metadata.
  return { ...Object.fromEntries(scopes), metadata: 'read' };
}
