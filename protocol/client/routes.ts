/** Every route, by name. A test compares this with what the functions serve. */
import * as admin from '../admin/admin.ts';
import * as credentials from '../admin/credentials.ts';
import * as device from '../admin/device.ts';
import * as tenantExports from '../admin/exports.ts';
import * as gitMoves from '../admin/git-moves.ts';
import * as moves from '../admin/moves.ts';
import * as people from '../admin/people.ts';
import * as router from '../admin/router.ts';
import * as sessions from '../admin/sessions.ts';
import * as signIn from '../admin/sign-in.ts';
import * as tenancy from '../admin/tenancy.ts';
import * as artifacts from '../ci/artifacts.ts';
import * as automation from '../ci/automation.ts';
import * as cache from '../ci/cache.ts';
import * as events from '../ci/events.ts';
import * as github from '../ci/github.ts';
import * as githubToken from '../ci/github-token.ts';
import * as hooks from '../ci/hooks.ts';
import * as logs from '../ci/logs.ts';
import * as machines from '../ci/machines.ts';
import * as oidc from '../ci/oidc.ts';
import * as pools from '../ci/pools.ts';
import * as records from '../ci/records.ts';
import * as repositories from '../ci/repositories.ts';
import * as runner from '../ci/runner.ts';
import * as runs from '../ci/runs.ts';
import * as secrets from '../ci/secrets.ts';
import * as uploads from '../ci/uploads.ts';
import type { Route } from '../core/route.ts';
import * as deployKeys from '../git/deploy-keys.ts';
import * as mirrors from '../git/mirror-routes.ts';
import * as protections from '../git/protection-routes.ts';
import * as hosted from '../git/repository-routes.ts';

const { secretRoutes, variableRoutes } = secrets;

const EXPORTS: object[] = [
  ...[people, credentials],
  ...[sessions, signIn, device, repositories],
  ...[events, runs, logs, artifacts, cache, secrets, hooks, github],
  hosted,
  deployKeys,
  mirrors,
  protections,
  automation,
  tenantExports,
  { putSecret: secretRoutes.put, listSecrets: secretRoutes.list, removeSecret: secretRoutes.remove },
  {
    putVariable: variableRoutes.put,
    listVariables: variableRoutes.list,
    removeVariable: variableRoutes.remove,
  },
  ...[admin, pools, tenancy, records, router, moves, gitMoves, runner, machines, githubToken, uploads, oidc],
];

function isRoute(value: unknown): value is Route {
  return typeof value === 'object' && value !== null && 'access' in value && 'path' in value;
}

export const ROUTES: ReadonlyMap<string, Route> = new Map(
  EXPORTS.flatMap((module) => Object.entries(module).filter(([, value]) => isRoute(value))),
);
