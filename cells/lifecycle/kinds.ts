/**
 * The one list of all that a cell stores. Moves, removal and the sweeper work from it. It loads every kind, so
 * other functions import it on demand.
 */

import { ApiError } from '../../protocol/core/errors.ts';
import { ARTIFACT_BYTES } from '../ci/archives/artifact-quota.ts';
import { BLOB } from '../ci/archives/blobs.ts';
import { ARCHIVES, MANIFEST } from '../ci/archives/manifest.ts';
import { OPEN_UPLOADS } from '../ci/archives/open-uploads.ts';
import { sweepBlob, sweepManifest } from '../ci/archives/sweep.ts';
import { ARTIFACT } from '../ci/artifacts/store.ts';
import { ENTRY } from '../ci/cache/entries.ts';
import { POLICY } from '../ci/cache/policy.ts';
import { ENTRY_TRANSFER } from '../ci/cache/removals.ts';
import { TALLY } from '../ci/cache/tally.ts';
import { NAME_HOLDER } from '../ci/checks/names.ts';
import { PAUSE } from '../ci/checks/pace.ts';
import { POSTING, sweepCheck } from '../ci/checks/store.ts';
import { sweepFleet, sweepMachine } from '../ci/dispatch/machine-upkeep.ts';
import { auditSlots, sweepJob } from '../ci/dispatch/upkeep.ts';
import { FLEET } from '../ci/fleet/fleet.ts';
import { LAUNCH_RATE } from '../ci/fleet/launch-rate.ts';
import { MACHINE } from '../ci/fleet/machines.ts';
import { GITHUB_TOKENS, spareValidTokens, sweepTokens } from '../ci/github-token/store.ts';
import { GROUP, GROUP_TRANSFER, sweepGroup } from '../ci/groups/store.ts';
import { BREAKER_MODE, BREAKER_REPORTS } from '../ci/intake/breaker-board.ts';
import { EVENTS, RECEIPT, RECEIPT_TRANSFER } from '../ci/intake/events.ts';
import { GITHUB_DELIVERIES } from '../ci/intake/github-deliveries.ts';
import { PARKED } from '../ci/intake/parked.ts';
import { RUN_COUNTER, RUN_COUNTER_TRANSFER } from '../ci/intake/run-numbers.ts';
import { SNAPSHOTS } from '../ci/intake/snapshots.ts';
import { REPORTS } from '../ci/jobs/reports.ts';
import { JOB, JOB_TRANSFER } from '../ci/jobs/store.ts';
import { COMPACTION, COMPACTION_TRANSFER, sweepCompaction } from '../ci/logs/compaction-schedule.ts';
import { compactedKeyOf, LOGS } from '../ci/logs/log.ts';
import { PERMIT_KEY } from '../ci/logs/permits.ts';
import { RETENTION, sweepRetention } from '../ci/logs/retention.ts';
import { VIEWERS } from '../ci/logs/viewers.ts';
import { KEY_PAIR } from '../ci/oidc/keys.ts';
import { ABANDONED } from '../ci/orchestrator/abandon.ts';
import { RUN_FILES } from '../ci/runs/definition.ts';
import { COMMIT_RUN } from '../ci/runs/of-commit.ts';
import { RUN, RUN_TRANSFER, sweepRun } from '../ci/runs/store.ts';
import { SAMPLE } from '../ci/runs/unfinished.ts';
import { INBOX, wakeScheduler } from '../ci/scheduler/inbox.ts';
import { LEDGER } from '../ci/scheduler/ledger.ts';
import { POOL } from '../ci/scheduler/pools.ts';
import { SLOTS } from '../ci/scheduler/slots.ts';
import { TICKET } from '../ci/scheduler/tickets.ts';
import { ENVIRONMENT } from '../ci/secrets/environments.ts';
import { VALUES } from '../ci/secrets/values.ts';
import { USAGE } from '../ci/usage/store.ts';
import { REPOSITORY_FILES } from '../git/core/bucket.ts';
import { GIT_BYTES } from '../git/core/usage.ts';
import { LFS_OBJECT, lfsPath } from '../git/lfs/objects.ts';
import { LFS_RESERVATION } from '../git/lfs/reservations.ts';
import { sweepEntry } from '../git/log/announce.ts';
import { GIT_LOG } from '../git/log/entry.ts';
import { assetObjectKey, handOverAsset, isDeletedAsset, RELEASE_ASSET } from '../git/releases/assets.ts';
import { RELEASE_TAG } from '../git/releases/change.ts';
import { RELEASE } from '../git/releases/release.ts';
import { GIT_REPACK } from '../git/upkeep/requests.ts';
import { sweepHosted } from '../git/upkeep/tidy.ts';
import { USER_CLAIM } from '../identity/people/claims.ts';
import { TEAMS } from '../identity/people/teams.ts';
import { USER } from '../identity/people/user.ts';
import { OPERATOR_SESSION, SESSION } from '../identity/sessions.ts';
import { DEVICE } from '../identity/sign-in/devices.ts';
import { SIGN_IN } from '../identity/sign-in/settings.ts';
import { PERSONAL_TOKEN, POOL_TOKEN, TOKEN } from '../identity/tokens.ts';
import { AUDIT, CELL_AUDIT } from '../platform/audit/log.ts';
import type { Cell } from '../platform/cell.ts';
import type { BucketName } from '../platform/config/topology.ts';
import { SET_ASIDE } from '../platform/dead-letters.ts';
import { RATE } from '../platform/rate-window.ts';
import { type Key, keyOf } from '../platform/store/item.ts';
import type { Kind, PlainKind, Prefix } from '../platform/store/kind.ts';
import { pathOf } from '../platform/store/ownership.ts';
import type { Transfer } from '../platform/transfer.ts';
import { PULL_ENTRY } from '../pulls/core/entries.ts';
import { LABELS } from '../pulls/core/labels.ts';
import { MERGED_PULL } from '../pulls/core/merged.ts';
import { OPEN_PULLS } from '../pulls/core/open-pulls.ts';
import { sweepPull } from '../pulls/core/outbox.ts';
import { PULL } from '../pulls/core/record.ts';
import { MERGE_QUEUE, sweepQueue } from '../pulls/queue/worker/store.ts';
import { DEPLOY_KEY } from '../repositories/deploy-keys.ts';
import { APP } from '../repositories/github-app.ts';
import { HOSTED, HOSTED_NAME } from '../repositories/hosted/catalog.ts';
import { CHECK_ANNOTATION, CHECK_OUTPUT, CHECK_RUN } from '../repositories/hosted/check-runs.ts';
import { READ_TOKEN } from '../repositories/hosted/read-tokens.ts';
import { COMMIT_STATUS } from '../repositories/hosted/statuses.ts';
import { LINK } from '../repositories/links.ts';
import { MIRROR, sweepMirror } from '../repositories/mirrors/store.ts';
import { REPOSITORY_USE } from '../repositories/repository-limit.ts';
import { SEARCH_SEGMENTS } from '../search/core/bucket.ts';
import { SEARCH_INDEX, sweepIndex } from '../search/state/store.ts';
import { RECEIVED } from '../sources/github/records.ts';
import { sweepRelease } from '../sources/hosted/releases.ts';
import { sweepStatus } from '../sources/hosted/statuses.ts';
import { REPOSITORY, sweepRepository } from '../sources/schedules/default-branches.ts';
import { FORWARD } from '../tenancy/forwards.ts';
import { ARRIVING, MOVE_NOTES } from '../tenancy/move-notes.ts';
import { sweepTenant, TENANT } from '../tenancy/tenants.ts';
import { DESTINATION, sweepDestination } from '../webhooks/destination.ts';
import { HOOKS, publishHooks } from '../webhooks/hooks.ts';
import { DELIVERY, DELIVERY_TRANSFER } from '../webhooks/log.ts';
import { QUEUED } from '../webhooks/outbox.ts';
import { MANIFEST_TRANSFER } from './archive-transfer.ts';
import { LOG_TRANSFER, latestCopy, repositoryOf } from './git-transfer.ts';
import { PULSE } from './pulse.ts';

/** `owner` and `id` are the second and third parts of the item's partition key. */
type WhenDue = (
  cell: Cell,
  owner: string,
  id: string,
  due: { sk: string; graceUntil: number },
) => Promise<void>;

/** A declaration with the handlers that it calls for. Those may come from a higher layer than the kind. */
export type ListedKind = (Kind<unknown> | PlainKind) &
  ({ dueAt: 'never'; whenDue?: never } | { whenDue: WhenDue }) &
  ({ move: 'never' | { as: 'copy' }; transfer?: never } | { move: { as: 'custom' }; transfer: Transfer }) & {
    /** Of these items of a tenant that is being removed, those that must stay until their work is done. */
    spare?(cell: Cell, keys: Key[]): Promise<Key[]>;
  };

export const KINDS: ListedKind[] = [
  { ...TENANT, whenDue: (cell, _owner, _id, { sk }) => sweepTenant(cell, sk.slice(sk.indexOf('#') + 1)) },
  FORWARD,
  MOVE_NOTES,
  PARKED,
  RATE,
  PULSE,
  TOKEN,
  POOL_TOKEN,
  PERSONAL_TOKEN,
  USER,
  USER_CLAIM,
  TEAMS,
  SESSION,
  OPERATOR_SESSION,
  SIGN_IN,
  DEVICE,
  APP,
  LINK,
  REPOSITORY_USE,
  {
    ...HOSTED,
    whenDue: (cell, tenant, _id, { sk }) => sweepHosted(cell, { tenant, id: Number(sk.split('#')[1]) }),
  },
  HOSTED_NAME,
  { ...MIRROR, whenDue: (cell, tenant, id) => sweepMirror(cell, { tenant, id: Number(id) }) },
  DEPLOY_KEY,
  {
    ...GIT_LOG,
    transfer: LOG_TRANSFER,
    whenDue: (cell, tenant, id, { sk }) => sweepEntry(cell, { tenant, id: Number(id) }, Number(sk)),
  },
  latestCopy(GIT_BYTES),
  GIT_REPACK,
  READ_TOKEN,
  latestCopy(CHECK_RUN),
  latestCopy(CHECK_OUTPUT),
  latestCopy(CHECK_ANNOTATION),
  {
    ...latestCopy(COMMIT_STATUS),
    whenDue: (cell, tenant, id, { sk }) => sweepStatus(cell, { tenant, id: Number(id) }, sk),
  },
  latestCopy(COMMIT_RUN),
  ABANDONED,
  latestCopy(LFS_OBJECT, (item) => lfsPath(repositoryOf(item), keyOf(item).sk)),
  LFS_RESERVATION,
  {
    ...latestCopy(RELEASE),
    whenDue: (cell, tenant, id, { sk }) => sweepRelease(cell, { tenant, id: Number(id) }, Number(sk)),
  },
  latestCopy(RELEASE_TAG),
  {
    ...latestCopy(RELEASE_ASSET, (item) => assetObjectKey(repositoryOf(item), Number(keyOf(item).sk))),
    whenDue: (cell, tenant, id, { sk }) => handOverAsset(cell, { tenant, id: Number(id) }, Number(sk)),
  },
  {
    ...latestCopy(PULL),
    whenDue: (cell, tenant, id, { sk }) => sweepPull(cell, { tenant, id: Number(id) }, Number(sk)),
  },
  latestCopy(OPEN_PULLS),
  latestCopy(MERGED_PULL),
  latestCopy(PULL_ENTRY),
  latestCopy(LABELS),
  { ...SEARCH_INDEX, whenDue: sweepIndex },
  {
    ...latestCopy(MERGE_QUEUE),
    whenDue: (cell, tenant, id, { sk }) => sweepQueue(cell, { tenant, id: Number(id) }, sk),
  },
  RECEIVED,
  { ...REPOSITORY, whenDue: sweepRepository },

  VALUES,
  ENVIRONMENT,
  KEY_PAIR,
  SAMPLE,
  USAGE,
  { ...RECEIPT, transfer: RECEIPT_TRANSFER },
  { ...RUN_COUNTER, transfer: RUN_COUNTER_TRANSFER },
  { ...RUN, transfer: RUN_TRANSFER, whenDue: sweepRun },
  { ...GROUP, transfer: GROUP_TRANSFER, whenDue: sweepGroup },
  {
    ...JOB,
    transfer: JOB_TRANSFER,
    whenDue: (cell, tenant, id, { graceUntil }) => sweepJob(cell, { tenant, id }, graceUntil),
  },
  {
    ...GITHUB_TOKENS,
    whenDue: (cell, tenant, id) => sweepTokens(cell, { tenant, id }),
    spare: spareValidTokens,
  },
  { ...POSTING, whenDue: (cell, tenant, id) => sweepCheck(cell, { tenant, id }) },
  NAME_HOLDER,
  PAUSE,

  POOL,
  INBOX,
  TICKET,
  LAUNCH_RATE,
  { ...LEDGER, whenDue: (cell, pool) => wakeScheduler(cell, pool) },
  { ...SLOTS, whenDue: (cell, tenant, _id, { sk }) => auditSlots(cell, tenant, Number(sk)) },
  { ...FLEET, whenDue: sweepFleet },
  { ...MACHINE, whenDue: (cell, pool, id, { graceUntil }) => sweepMachine(cell, { pool, id }, graceUntil) },

  PERMIT_KEY,
  VIEWERS,
  { ...COMPACTION, transfer: COMPACTION_TRANSFER, whenDue: sweepCompaction },
  { ...RETENTION, whenDue: sweepRetention },

  OPEN_UPLOADS,
  ARTIFACT,
  ARTIFACT_BYTES,
  POLICY,
  TALLY,
  { ...MANIFEST, transfer: MANIFEST_TRANSFER, whenDue: sweepManifest },
  { ...BLOB, whenDue: sweepBlob },
  { ...ENTRY, transfer: ENTRY_TRANSFER },

  QUEUED,
  { ...HOOKS, whenDue: publishHooks },
  { ...DELIVERY, transfer: DELIVERY_TRANSFER },
  { ...DESTINATION, whenDue: (cell, tenant, lane) => sweepDestination(cell, { tenant, lane }) },
];

/** With what explains, in the new cell of a move, why it lacks an object. */
export type ListedPrefix = Prefix & {
  /** The object that it may have made of this one. */
  successor?(key: string): string;
  /** Whether the tenant has deleted it there. */
  isDeleted?(cell: Cell, tenant: string, key: string): Promise<boolean>;
};

/** A bucket with no prefix does not compile. */
export const PREFIXES: Record<BucketName, [ListedPrefix, ...ListedPrefix[]]> = {
  runs: [
    EVENTS,
    GITHUB_DELIVERIES,
    SNAPSHOTS,
    RUN_FILES,
    REPORTS,
    AUDIT,
    ARRIVING,
    CELL_AUDIT,
    SET_ASIDE,
    BREAKER_MODE,
    BREAKER_REPORTS,
  ],
  logs: [{ ...LOGS, successor: compactedKeyOf }],
  cache: [ARCHIVES],
  git: [{ ...REPOSITORY_FILES, isDeleted: isDeletedAsset }, SEARCH_SEGMENTS],
};

export function kindNameOf({ pk }: Pick<Key, 'pk'>): string {
  return pk.split('#')[0] ?? '';
}

export function kindOf(key: Pick<Key, 'pk'>): ListedKind {
  const name = kindNameOf(key);
  return KINDS.find((kind) => kind.name === name) ?? undeclared(`the kind of item "${name}"`);
}

export function prefixOf(tenant: string, bucket: BucketName, key: string): ListedPrefix {
  const has = (prefix: Prefix) => prefix.owner === 'tenant' && key.startsWith(pathOf(prefix, tenant));
  return (
    PREFIXES[bucket].find(has) ??
    undeclared(`${key} as an object of tenant "${tenant}" in the ${bucket} bucket`)
  );
}

function undeclared(what: string): never {
  throw new ApiError('conflict', `this cell's release does not declare ${what}`);
}
