/** The API for runners and their jobs. It is a function of its own, so that no dashboard can starve a heartbeat. */
import type { Cell } from '../cells/cell.ts';
import { snapshotFor } from '../cells/intake/snapshots.ts';
import { claimOffer } from '../cells/jobs/claim.ts';
import { completeJob, heartbeat } from '../cells/jobs/lease.ts';
import { discovery, issueIdToken } from '../cells/oidc/issuer.ts';
import { keyPairOf } from '../cells/oidc/keys.ts';
import { signOfferPoll } from '../cells/scheduler/ready-queue.ts';
import * as oidc from '../protocol/oidc.ts';
import * as runner from '../protocol/runner.ts';
import { type Endpoint, endpoint, type HttpHandler, httpHandler } from './adapters/http.ts';
import { onLambda } from './adapters/lambda.ts';

export const endpoints: Endpoint[] = [
  endpoint(runner.signOfferPoll, (_, { cell, caller }) => signOfferPoll(cell, caller.pool)),
  endpoint(runner.claimOffer, (request, { cell, caller }) => claimOffer(cell, caller, request)),
  endpoint(runner.heartbeat, ({ chunk }, { cell, caller }) => heartbeat(cell, caller, chunk)),
  endpoint(runner.completeJob, (request, { cell, caller }) => completeJob(cell, caller, request)),
  endpoint(runner.getSnapshot, (_, { cell, caller }) => snapshotFor(cell, caller)),

  endpoint(oidc.getIdToken, async ({ audience }, { cell, caller, origin }) => ({
    value: await issueIdToken(cell, origin, caller, audience),
  })),
  endpoint(oidc.getDiscovery, ({ tenant }, { cell, origin }) => discovery(cell, origin, tenant)),
  endpoint(oidc.getPublicKeys, async ({ tenant }, { cell }) => ({
    keys: [(await keyPairOf(cell, tenant)).publicKey],
  })),
];

export const create = (cell: Cell): HttpHandler => httpHandler(cell, endpoints);
export const handler = onLambda(create);
