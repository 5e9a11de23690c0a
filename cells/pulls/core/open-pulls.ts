/**
 * One item for each repository gives out the numbers of its pull requests, and lists the open ones. A pull request
 * claims its head and base here before its own item is written, so that no two open ones have the same.
 */
import * as z from 'zod';
import { ApiError } from '../../../protocol/core/errors.ts';
import { LIMITS } from '../../../protocol/core/limits.ts';
import { Instant } from '../../../protocol/core/names.ts';
import { MINUTE_MS } from '../../../protocol/core/time.ts';
import type { Cell } from '../../platform/cell.ts';
import { derivedId } from '../../platform/runtime/ids.ts';
import type { Key } from '../../platform/store/item.ts';
import type { Kind } from '../../platform/store/kind.ts';
import { partitionOf, type RepositoryKey } from '../../repositories/hosted/keys.ts';
import { changeGitItem } from '../../tenancy/git-writes.ts';
import { headNameOf, type Pull } from './pull.ts';
import { type PullRecord, readPulls, readRecord } from './record.ts';

/** Longer than a writer takes from its claim to its write. */
const CLAIM_MS = 2 * MINUTE_MS;

/** `version` is the one that the pull request has once the change that made the claim is stored. */
const Claim = z.object({ pair: z.string(), number: z.int(), version: z.int(), at: Instant });
type Claim = z.infer<typeof Claim>;

const OpenPulls = z.object({ lastNumber: z.int(), claims: z.array(Claim) });
type OpenPulls = z.infer<typeof OpenPulls>;

export const OPEN_PULLS = {
  name: 'open-pulls',
  owner: 'tenant',
  move: { pass: 'git-items', as: 'custom' },
  sealed: 'nothing',
  dueAt: 'never',
  schema: OpenPulls,
  packed: true,
} satisfies Kind<OpenPulls>;

const NONE: OpenPulls = { lastNumber: 0, claims: [] };

const keyOf = (repository: RepositoryKey): Key => ({ pk: partitionOf(OPEN_PULLS, repository), sk: '-' });

type Proposal = Pick<Pull, 'head' | 'base' | 'author'>;

export class PullExists extends ApiError {
  readonly number: number;
  readonly head: string;

  constructor(proposal: Proposal, number: number) {
    super('invalid', `#${number} is open already for ${headNameOf(proposal)} into ${proposal.base.branch}`);
    this.number = number;
    this.head = headNameOf(proposal);
  }
}

/** Each author has topics of their own. */
function pairOf({ head, base, author }: Proposal): string {
  return derivedId(
    16,
    base.branch,
    ...(head.branch ? [head.branch] : [author.kind, author.id, head.topic ?? '']),
  );
}

export const claimedBy = (pull: Pull | undefined): string | undefined =>
  pull?.state === 'open' ? pairOf(pull) : undefined;

/** Without `claimant` it is for a new pull request. Returns the number. */
export async function claimPair(
  cell: Cell,
  repository: RepositoryKey,
  proposal: Proposal,
  claimant?: Pick<Claim, 'number' | 'version'>,
): Promise<number> {
  const pair = pairOf(proposal);
  let number = 0;
  await changeGitItem(cell, OPEN_PULLS, keyOf(repository), async (stored) => {
    const { lastNumber, claims } = stored ?? NONE;
    const [held, at] = [claims.find((claim) => claim.pair === pair), cell.clock.now()];
    number = claimant?.number ?? lastNumber + 1;
    let version = claimant?.version ?? 1;
    if (held?.number === number) version = Math.max(version, held.version);
    else if (held) {
      const holder = await readRecord(cell, repository, held.number);
      const isPending = (holder?.version ?? 0) < held.version && at < held.at + CLAIM_MS;
      // Two who open the same get one number, and only one of them can write it. A retry loses no number either.
      if (!holder && !claimant) number = held.number;
      else if (isPending || claimedBy(holder?.pull) === pair) throw new PullExists(proposal, held.number);
    }
    const others = claims.filter((claim) => claim !== held);
    if (others.length >= LIMITS.openPulls && !others.some((claim) => claim.number === number))
      throw new ApiError('too-large', `a repository may have ${LIMITS.openPulls} open pull requests`);
    return { lastNumber: Math.max(lastNumber, number), claims: [...others, { pair, number, version, at }] };
  });
  return number;
}

/** Drops the claims that a pull request no longer needs. Those of a later change stay. */
export async function releaseClaims(
  cell: Cell,
  repository: RepositoryKey,
  { pull, version }: PullRecord,
): Promise<void> {
  const isSpent = (claim: Claim) =>
    claim.number === pull.number && claim.version <= version && claim.pair !== claimedBy(pull);
  await changeGitItem(cell, OPEN_PULLS, keyOf(repository), (stored) =>
    stored?.claims.some(isSpent)
      ? { ...stored, claims: stored.claims.filter((claim) => !isSpent(claim)) }
      : stored,
  );
}

/** The oldest first. One may have just been closed, or not yet been written. */
export async function listOpenNumbers(cell: Cell, repository: RepositoryKey): Promise<number[]> {
  const { claims } = (await cell.table.get(OPEN_PULLS, keyOf(repository))) ?? NONE;
  return [...new Set(claims.map(({ number }) => number))].sort((a, b) => a - b);
}

/** The oldest first. */
export async function listOpenPulls(cell: Cell, repository: RepositoryKey): Promise<Pull[]> {
  const pulls = await readPulls(cell, repository, await listOpenNumbers(cell, repository));
  return pulls.filter(({ state }) => state === 'open');
}
