/** Looks for a grant by which one cell's function could touch what another stack owns. */
import type { Json } from './assembly.ts';
import type { Iam, Role } from './iam.ts';

/** What stands for each kind of resource in a request, by the actions that take it. */
const SUFFIXES: [actions: RegExp, suffixes: string[]][] = [
  [/^s3:ListBucket$/, ['']],
  [/^s3:/, ['/key']],
  [/^dynamodb:Query$/, ['', '/index/due']],
  [/./, ['']],
];

export function actionsOf(roles: Role[]): string[] {
  const statements = roles.flatMap(({ policies }) => policies.flatMap(({ Statement }: Json) => Statement));
  return [...new Set<string>(statements.flatMap(({ Action }) => Action))];
}

/** Tries each of `actions` on everything that the role's own stack does not own. */
export async function foreignGrants(iam: Iam, role: Role, actions: string[]): Promise<string[]> {
  const granted: string[] = [];
  for (const [arn, { stack }] of iam.resources) {
    if (stack === role.stack) continue;
    for (const action of actions.filter((action) => action.split(':')[0] === arn.split(':')[2])) {
      for (const suffix of SUFFIXES.find(([pattern]) => pattern.test(action))?.[1] ?? []) {
        const resource = arn + suffix;
        if (await iam.allows(role, { action, resource })) granted.push(`${action} ${resource}`);
      }
    }
  }
  return granted;
}
