/** The API for people and their tools. */

import { artifactDownload, artifactsOf } from '../cells/ci/artifacts/store.ts';
import { cacheUsage, listCache, removeCache, setCachePolicy } from '../cells/ci/cache/members.ts';
import { forceBreaker, readBreaker } from '../cells/ci/intake/breaker-board.ts';
import { viewEvent } from '../cells/ci/intake/event-view.ts';
import { acceptEvent } from '../cells/ci/intake/events.ts';
import { createSnapshot } from '../cells/ci/intake/snapshots.ts';
import { cancelRun, rerun } from '../cells/ci/orchestrator/commands.ts';
import { explainJob } from '../cells/ci/orchestrator/why.ts';
import {
  listSecrets,
  listVariables,
  putSecret,
  putVariable,
  removeValue,
} from '../cells/ci/secrets/values.ts';
import { listRepositories, listRuns } from '../cells/ci/views/listing.ts';
import { reviewMarker } from '../cells/ci/views/reviews.ts';
import { viewJob, viewRun } from '../cells/ci/views/view.ts';
import { loginOf } from '../cells/identity/callers.ts';
import { listAcrossCells } from '../cells/lifecycle/moves/listing.ts';
import type { Cell } from '../cells/platform/cell.ts';
import { listDeadLetters, redriveDeadLetters } from '../cells/platform/dead-letters.ts';
import type { ResolvedRepository } from '../cells/repositories/scope.ts';
import * as admin from '../protocol/admin/admin.ts';
import * as artifacts from '../protocol/ci/artifacts.ts';
import * as cache from '../protocol/ci/cache.ts';
import * as events from '../protocol/ci/events.ts';
import * as repositories from '../protocol/ci/repositories.ts';
import * as runs from '../protocol/ci/runs.ts';
import * as secrets from '../protocol/ci/secrets.ts';
import { ApiError } from '../protocol/core/errors.ts';
import { endpoint } from './adapters/endpoint.ts';
import { type Endpoint, type HttpHandler, httpHandler } from './adapters/http.ts';
import { onLambda } from './adapters/lambda.ts';
import { sendingPagesTo } from './adapters/pages.ts';
import { deviceEndpoints } from './endpoints/devices.ts';
import { environmentEndpoints } from './endpoints/environments.ts';
import { exportEndpoints } from './endpoints/exports.ts';
import { githubEndpoints } from './endpoints/github.ts';
import { hookEndpoints } from './endpoints/hooks.ts';
import { logEndpoints } from './endpoints/logs.ts';
import { moveEndpoints } from './endpoints/moves.ts';
import { peopleEndpoints } from './endpoints/people.ts';
import { poolEndpoints } from './endpoints/pools.ts';
import { repositoryEndpoints } from './endpoints/repositories.ts';
import { sessionEndpoints } from './endpoints/sessions.ts';
import { signInEndpoints } from './endpoints/sign-in.ts';
import { tenancyEndpoints } from './endpoints/tenancy.ts';

/** What is stored is keyed by a repository's scope, where a request has its name. */
function scoped<Input extends { repository?: string }>(input: Input, repository?: ResolvedRepository): Input {
  return repository ? { ...input, repository: repository.scope } : input;
}

export const endpoints: Endpoint[] = [
  endpoint(admin.health, async (_, { cell }) => ({ cell: cell.config.name })),
  ...tenancyEndpoints,
  ...peopleEndpoints,
  ...sessionEndpoints,
  ...signInEndpoints,
  ...deviceEndpoints,
  ...moveEndpoints,
  ...exportEndpoints,
  ...githubEndpoints,
  ...hookEndpoints,
  ...poolEndpoints,
  ...repositoryEndpoints,
  endpoint(admin.getBreaker, (_, { cell }) => readBreaker(cell)),
  endpoint(admin.setBreaker, ({ mode }, { cell }) => forceBreaker(cell, mode)),
  endpoint(admin.listDeadLetters, (_, { cell }) => listDeadLetters(cell)),
  endpoint(admin.redriveDeadLetters, ({ queue }, { cell }) => redriveDeadLetters(cell, queue)),

  endpoint(events.createSnapshot, ({ partBytes }, { cell, caller }) =>
    createSnapshot(cell, caller.tenant, partBytes),
  ),
  endpoint(events.submitEvent, async (submission, { cell, caller, subject }) => {
    await acceptEvent(cell, caller, subject, submission);
    return { id: submission.id };
  }),
  endpoint(events.getEvent, (_, { cell, subject }) => viewEvent(cell, subject)),

  endpoint(runs.listRuns, (query, { cell, caller, subject }) =>
    listAcrossCells(cell, caller, query.after, (after) =>
      listRuns(cell, caller, subject, { ...query, after }),
    ),
  ),
  endpoint(repositories.listRepositories, async (_, { cell, caller, subject }) => ({
    repositories: await listRepositories(cell, caller, subject),
  })),
  endpoint(runs.getRun, async (_, { cell, caller, subject: { run, repository } }) => {
    const [view, mark] = await Promise.all([
      viewRun(cell, run),
      reviewMarker(cell, caller, run, repository.role),
    ]);
    return {
      ...view,
      jobs: view.jobs.map(mark),
      role: caller.user && repository.role,
      hostedAs: repository.hosted && repository.name,
    };
  }),
  endpoint(runs.cancelRun, ({ force }, { cell, subject }) => cancelRun(cell, subject.run, force)),
  endpoint(runs.rerun, async ({ failedOnly }, { cell, caller, subject: { run, repository } }) => {
    if (repository.removed)
      throw new ApiError('conflict', `run ${run.id} cannot be re-run: its repository has been removed`);
    return { run: await rerun(cell, run, failedOnly, loginOf(caller)) };
  }),
  endpoint(runs.getJob, async ({ job }, { cell, caller, subject: { run, repository } }) => {
    const mark = await reviewMarker(cell, caller, run, repository.role);
    return mark(await viewJob(cell, run, job));
  }),
  endpoint(runs.explainJob, ({ job }, { cell, subject }) => explainJob(cell, subject.run, job)),
  ...environmentEndpoints,
  ...logEndpoints,

  endpoint(cache.listCache, (request, { cell, caller, subject }) =>
    listCache(cell, caller.tenant, scoped(request, subject)),
  ),
  endpoint(cache.removeCache, (request, { cell, caller, subject }) =>
    removeCache(cell, caller.tenant, scoped(request, subject)),
  ),
  endpoint(cache.getCacheUsage, (_, { cell, caller, subject }) =>
    cacheUsage(cell, caller.tenant, subject.scope),
  ),
  endpoint(cache.setCachePolicy, ({ repository: _, ...changes }, { cell, caller, subject }) =>
    setCachePolicy(cell, caller.tenant, subject, changes),
  ),
  endpoint(artifacts.listArtifacts, async ({ run }, { cell, caller }) => ({
    artifacts: await artifactsOf(cell, caller.tenant, run),
  })),
  endpoint(artifacts.downloadArtifact, (name, { cell, caller }) =>
    artifactDownload(cell, caller.tenant, name),
  ),

  endpoint(secrets.secretRoutes.put, (secret, { cell, caller, subject }) =>
    putSecret(cell, caller.tenant, scoped(secret, subject)),
  ),
  endpoint(secrets.secretRoutes.list, async (scope, { cell, caller, subject }) => ({
    values: await listSecrets(cell, caller.tenant, scoped(scope, subject)),
  })),
  endpoint(secrets.secretRoutes.remove, async ({ name, ...scope }, { cell, caller, subject }) => ({
    removed: await removeValue(cell, caller.tenant, scoped(scope, subject), 'secret', name),
  })),
  endpoint(secrets.variableRoutes.put, (variable, { cell, caller, subject }) =>
    putVariable(cell, caller.tenant, scoped(variable, subject)),
  ),
  endpoint(secrets.variableRoutes.list, async (scope, { cell, caller, subject }) => ({
    values: await listVariables(cell, caller.tenant, scoped(scope, subject)),
  })),
  endpoint(secrets.variableRoutes.remove, async ({ name, ...scope }, { cell, caller, subject }) => ({
    removed: await removeValue(cell, caller.tenant, scoped(scope, subject), 'variable', name),
  })),
];

export const create = (cell: Cell): HttpHandler =>
  sendingPagesTo(cell.config.dashboardUrl, httpHandler(cell, endpoints));
export const handler = onLambda(create);
