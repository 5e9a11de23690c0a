/** Pushes. The commands are parsed here, and the store checks the pack and the refs. */
import { Readable } from 'node:stream';
import type { GitAccess } from '../../../cells/access/git-access.ts';
import { isReserved, PROPOSALS } from '../../../cells/git/log/ref-names.ts';
import { randomId } from '../../../cells/platform/runtime/ids.ts';
import { propose } from '../../../cells/pulls/proposals.ts';
import { ApiError } from '../../../protocol/core/errors.ts';
import { NO_OBJECT } from '../../../protocol/git/refs.ts';
import { fullNameOf, type HostedRepository } from '../../../protocol/git/repositories.ts';
import { accountOf, Overloaded } from '../core/budget.ts';
import type { Call } from '../core/call.ts';
import { pushAs } from '../core/pushing.ts';
import type { Peer } from '../wire/peer.ts';
import { AGENT, FLUSH, oneLine, section, sideband } from '../wire/pkt-line.ts';
import { type PushRequest, readPushRequest } from '../wire/push-request.ts';
import { noticesOfPulls, noticesOfRuns, type Outcome, statusOf } from './push-report.ts';

const CAPABILITIES = `report-status delete-refs side-band-64k quiet atomic ofs-delta push-options object-format=sha1 ${AGENT}`;
const PUSH_ID_LENGTH = 20;

/** From the ref log alone, with no disk and no process. */
export async function advertiseRefs(call: Call, repository: HostedRepository): Promise<Buffer> {
  const { refs } = await call.store.readRefs(repository);
  const lines = [...refs].filter(([ref]) => !isReserved(ref)).map(([ref, value]) => `${value} ${ref}`);
  lines[0] = `${lines[0] ?? `${NO_OBJECT} capabilities^{}`}\0${CAPABILITIES}`;
  return section(lines);
}

/** `authorize` is called once the commands are in. What this throws leaves open whether the push was stored. */
export async function receivePack(
  call: Call,
  authorize: () => Promise<GitAccess>,
  peer: Peer,
): Promise<void> {
  const request = await readPushRequest(peer);
  // Nothing to push, or the probe that precedes a large push over HTTP.
  if (request.updates.length === 0) return;
  const { capabilities } = request;
  const access = await authorize();

  const outcome: Outcome = await store(call, access, request, peer).catch((error: unknown) => {
    const isDefinite = error instanceof Overloaded || (error instanceof ApiError && !error.retryable);
    if (!isDefinite || call.signal.aborted) throw error;
    const refusal = call.refusalFor(error).message;
    return { results: request.updates.map(({ ref }) => ({ ref, refusal })) };
  });
  call.note({
    refs: request.updates.length,
    refused: outcome.results.filter(({ refusal }) => refusal).length,
  });

  const status = capabilities.has('report-status') ? statusOf(outcome) : Buffer.alloc(0);
  const notices = [
    // Git shows this at once, and the status only when it has sent the whole pack.
    ...(outcome.unpackError ? [`error: ${oneLine(outcome.unpackError)}`] : []),
    ...noticesOfPulls(call.cell.config.dashboardUrl, access, request, outcome),
    ...noticesOfRuns(call.cell.config.dashboardUrl, access, request, outcome),
  ].map((line) => sideband('progress', `${line}\n`));
  await peer.finish(
    capabilities.has('side-band-64k') ? Buffer.concat([...notices, sideband('data', status), FLUSH]) : status,
  );
}

function onlyProposals(repository: HostedRepository): ApiError {
  const how = `git push origin HEAD:${PROPOSALS}${repository.defaultBranch}`;
  return new ApiError(
    'forbidden',
    `this needs the role write on ${fullNameOf(repository)}, not read. Propose a change with "${how}"`,
  );
}

async function store(
  call: Call,
  access: GitAccess,
  { updates, capabilities, options }: PushRequest,
  peer: Peer,
): Promise<Outcome> {
  const { caller } = access;
  if (!caller) throw new ApiError('unauthenticated', 'a push needs a token');
  const { cell, signal } = call;
  const isProposal = updates.some(({ ref }) => ref.startsWith(PROPOSALS));
  if (!isProposal && access.role === 'read') throw onlyProposals(access.repository);
  const startedAt = cell.clock.now();
  const tell = (chunk: Buffer) => capabilities.has('side-band-64k') && peer.offer(chunk);
  using _keepAlive = setInterval(() => tell(sideband('data', '')), cell.settings.gitService.keepAliveMs);
  await call.admit(accountOf(access), 'push');
  const hasPack = updates.some(({ after }) => after !== NO_OBJECT);
  const request = {
    id: randomId(cell.random, PUSH_ID_LENGTH),
    pusher: caller.pusher,
    updates,
    atomic: capabilities.has('atomic'),
    options,
    // It may still be reading ahead when the store has let go of it.
    pack: hasPack ? Readable.from(peer.chunks(), { objectMode: false }).on('error', () => {}) : undefined,
    signal,
    onProgress: capabilities.has('quiet')
      ? undefined
      : (stage: string) => tell(sideband('progress', `${stage}\n`)),
  };
  const outcome = isProposal
    ? { results: updates.map(({ ref }) => ({ ref })), proposed: await propose(call, access, request) }
    : await pushAs(call, access, request);
  call.instance.metrics.notePush(cell.clock.now() - startedAt);
  return outcome;
}
