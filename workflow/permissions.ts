import type { ChainLink, DeclaredPermissions, Level } from './model.ts';
import { refuse } from './problem.ts';

export type Permissions = Record<string, Level>;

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
 * called workflow inherits its caller's and may narrow them; as on GitHub, asking for more is an error.
 */
export function jobPermissions(chain: ChainLink[]): Permissions {
  let granted = spelledOut(DEFAULT);
  for (const [level, { workflow, job }] of chain.entries()) {
    const declared = job.permissions ?? workflow.permissions;
    if (!declared) continue;
    const asked = spelledOut(declared.levels);
    const excess = Object.entries(asked).filter(
      ([scope, wanted]) => RANK[wanted] > RANK[granted[scope] ?? 'none'],
    );
    if (level > 0 && excess.length > 0) {
      const wanted = excess.map(([scope, value]) => `${scope}: ${value}`).join(', ');
      const caller = chain[level - 1]?.job.key;
      refuse(
        declared.at,
        `job "${job.key}" asks for ${wanted}, which the calling job "${caller}" does not grant`,
      );
    }
    granted = asked;
  }
  return granted;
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
