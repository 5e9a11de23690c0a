/** The part of the API that is about hosted repositories. */

import pMap from 'p-map';
import { inspectToken } from '../../cells/access/git-automation.ts';
import { FAN_OUT } from '../../cells/platform/runtime/batches.ts';
import { addDeployKey, deployKeysOf, removeDeployKey } from '../../cells/repositories/deploy-keys.ts';
import { gitAddressesOf } from '../../cells/repositories/hosted/addresses.ts';
import {
  changeRepository,
  createRepository,
  listRepositories,
  removeRepository,
  viewOf,
} from '../../cells/repositories/hosted-admin.ts';
import {
  createMirror,
  setMirrorSource,
  stopMirror,
  syncMirror,
  viewWithMirror,
} from '../../cells/repositories/mirrors/admin.ts';
import { removeProtection, setProtection } from '../../cells/repositories/protections.ts';
import { inspectAutomationToken } from '../../protocol/ci/automation.ts';
import * as deployKeys from '../../protocol/git/deploy-keys.ts';
import * as mirrors from '../../protocol/git/mirror-routes.ts';
import * as protections from '../../protocol/git/protection-routes.ts';
import * as routes from '../../protocol/git/repository-routes.ts';
import { endpoint } from '../adapters/endpoint.ts';
import type { Endpoint } from '../adapters/http.ts';

export const repositoryEndpoints: Endpoint[] = [
  endpoint(inspectAutomationToken, ({ token }, { cell }) => inspectToken(cell, token)),
  endpoint(routes.createRepository, async (order, { cell, caller }) =>
    viewOf(cell, await createRepository(cell, caller, order)),
  ),
  endpoint(routes.listHostedRepositories, async (page, { cell, caller }) => {
    const { found, next } = await listRepositories(cell, caller, page);
    return { repositories: await pMap(found, (held) => viewWithMirror(cell, held), FAN_OUT), next };
  }),
  endpoint(routes.getRepository, async (_, { cell, subject }) => viewWithMirror(cell, subject)),
  endpoint(routes.changeRepository, async (change, { cell, caller }) =>
    viewWithMirror(cell, await changeRepository(cell, caller, change)),
  ),
  endpoint(routes.removeRepository, (path, { cell, caller }) => removeRepository(cell, caller, path)),
  endpoint(routes.getGitAddresses, async (_, { cell, caller }) => gitAddressesOf(cell, caller.tenant)),

  endpoint(mirrors.createMirror, async (order, { cell, caller }) =>
    viewWithMirror(cell, await createMirror(cell, caller, order)),
  ),
  endpoint(mirrors.syncMirror, async (_, { cell, subject }) => {
    await syncMirror(cell, subject.repository);
    return viewWithMirror(cell, subject);
  }),
  endpoint(mirrors.setMirrorSource, async ({ source }, { cell, caller, subject }) =>
    viewWithMirror(cell, {
      ...subject,
      repository: await setMirrorSource(cell, caller, subject.repository, source),
    }),
  ),
  endpoint(mirrors.stopMirror, async (_, { cell, subject }) =>
    viewOf(cell, { ...subject, repository: await stopMirror(cell, subject.repository) }),
  ),

  endpoint(protections.protect, ({ owner: _owner, repo: _repo, replace, ...rule }, { cell, subject }) =>
    setProtection(cell, subject.repository, rule, replace),
  ),
  endpoint(protections.listProtections, async (_, { subject }) => ({
    protections: subject.repository.protections ?? [],
  })),
  endpoint(protections.unprotect, ({ pattern }, { cell, subject }) =>
    removeProtection(cell, subject.repository, pattern),
  ),

  endpoint(deployKeys.addDeployKey, (order, { cell, caller, subject }) =>
    addDeployKey(cell, subject.repository, order, caller.actor),
  ),
  endpoint(deployKeys.listDeployKeys, async (_, { cell, subject }) => ({
    keys: await deployKeysOf(cell, subject.repository),
  })),
  endpoint(deployKeys.removeDeployKey, ({ id }, { cell, subject }) =>
    removeDeployKey(cell, subject.repository, id),
  ),
];
