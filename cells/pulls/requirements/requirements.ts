/** Judges a pull request by the rules of its base. A merge, auto-merge and the queue all ask this. */
import pMap from 'p-map';
import { type Rules, rulesFor } from '../../../protocol/git/protection.ts';
import type { Blocker, RequiredCheck, Requirements } from '../../../protocol/pulls/requirements.ts';
import { BRANCHES } from '../../git/log/ref-names.ts';
import type { LocalCopy } from '../../git/store.ts';
import { findPerson, type Person } from '../../identity/people/person.ts';
import type { Cell } from '../../platform/cell.ts';
import { FAN_OUT } from '../../platform/runtime/batches.ts';
import type { RepositoryRecord } from '../../repositories/hosted/catalog.ts';
import { mergeabilityOf } from '../core/mergeability.ts';
import type { Pull } from '../core/pull.ts';
import { withTips } from '../core/refs.ts';
import { listReviews } from '../reviews/list.ts';
import { verdictsIn, whyVoid } from './approvals.ts';
import { checksOn } from './checks.ts';
import { findWriter, isOwner, ownedFilesOf } from './code-owners.ts';
import { ownerNamed } from './owners-file.ts';

const NO_RULES: Rules = { approvals: 0, checks: [], queue: false, codeOwners: false };
/** Of a list in a message. */
const SHOWN = 5;

const ALL = new Intl.ListFormat('en-GB');
const ANY = new Intl.ListFormat('en-GB', { type: 'disjunction' });

interface Reviewed {
  approvers: Person[];
  /** The logins of those who have asked for changes. */
  objectors: string[];
  /** A sentence for each approval that does not count. */
  voided: string[];
}

export async function requirementsOf(
  cell: Cell,
  copy: LocalCopy,
  repository: RepositoryRecord,
  pull: Pull,
): Promise<Requirements> {
  const { number, head, base, draft } = pull;
  const rules = rulesFor(repository, BRANCHES + base.branch);
  const { approvals, checks: names, queue, codeOwners } = rules ?? NO_RULES;
  const [own, reviewed, checks] = await Promise.all([
    ownBlockers(copy, pull),
    readReviews(cell, copy, repository, pull),
    checksOn(cell, repository, head.sha, names, {
      number,
      base: base.branch,
      headBranch: head.branch,
      draft,
    }),
  ]);
  return {
    head: head.sha,
    protected: rules !== undefined,
    blockers: [
      ...own,
      ...(rules ? reviewBlockers(approvals, reviewed) : []),
      ...(codeOwners ? await ownerBlockers(cell, copy, repository, pull, reviewed.approvers) : []),
      ...checks.flatMap(checkBlockers),
    ],
    approvals: { needed: approvals, by: reviewed.approvers.map(({ user }) => user.login) },
    checks,
    queue,
  };
}

/** Those that hold whatever the rules are. */
async function ownBlockers(copy: LocalCopy, pull: Pull): Promise<Blocker[]> {
  const { state, head, draft } = pull;
  if (state !== 'open') return [{ kind: 'closed', message: `it is ${state}` }];
  const blockers: Blocker[] = draft ? [{ kind: 'draft', message: 'it is a draft' }] : [];
  if (withTips(copy.refs, pull).head.sha !== head.sha)
    return [...blockers, { kind: 'head-moved', message: 'its head has just changed' }];
  const { refusal } = await mergeabilityOf(copy, pull);
  return refusal ? [...blockers, { kind: 'conflict', message: refusal }] : blockers;
}

/** A review counts only while its author may write. */
async function readReviews(
  cell: Cell,
  copy: LocalCopy,
  repository: RepositoryRecord,
  pull: Pull,
): Promise<Reviewed> {
  const verdicts = verdictsIn(await listReviews(cell, repository, pull.number));
  const writers = await pMap(verdicts, ({ author }) => findWriter(cell, repository, author.id), FAN_OUT);
  const reviewed: Reviewed = { approvers: [], objectors: [], voided: [] };
  for (const [n, review] of verdicts.entries()) {
    const [writer, { login }] = [writers[n], review.author];
    if (review.state === 'changes_requested') {
      if (writer) reviewed.objectors.push(login);
      continue;
    }
    const flaw = writer ? await whyVoid(copy, pull, review) : 'may no longer write';
    if (writer && !flaw) reviewed.approvers.push(writer);
    else reviewed.voided.push(`${login} ${flaw}`);
  }
  return reviewed;
}

function reviewBlockers(needed: number, { approvers, objectors, voided }: Reviewed): Blocker[] {
  const blockers: Blocker[] = [];
  if (objectors.length > 0)
    blockers.push({ kind: 'changes-requested', message: `${ALL.format(objectors)} asked for changes` });
  if (approvers.length < needed) {
    const counts = `it needs ${needed} approval${needed > 1 ? 's' : ''} and has ${approvers.length}`;
    const why = voided.length > 0 ? ` (${ALL.format(voided.slice(0, SHOWN))})` : '';
    blockers.push({ kind: 'approvals', message: counts + why });
  }
  return blockers;
}

/** Nobody approves their own change, so files that its author alone owns need anybody's approval. */
async function ownerBlockers(
  cell: Cell,
  copy: LocalCopy,
  { tenant }: RepositoryRecord,
  pull: Pull,
  approvers: Person[],
): Promise<Blocker[]> {
  const owned = await ownedFilesOf(cell, copy, pull);
  if ('problem' in owned) return [{ kind: 'code-owners', message: owned.problem }];
  const author = pull.author.kind === 'user' ? await findPerson(cell, tenant, pull.author.id) : undefined;
  const blockers = owned.flatMap(({ owners: written, path }): Blocker[] => {
    const owners = written.map(ownerNamed);
    const isAuthors = owners.every((owner) => author && owner.kind !== 'team' && isOwner(author, owner));
    if (approvers.some((approver) => isAuthors || owners.some((owner) => isOwner(approver, owner))))
      return [];
    const who = isAuthors ? 'somebody besides its owner' : ANY.format(written.slice(0, SHOWN));
    return [{ kind: 'code-owners', message: `${path} needs the approval of ${who}` }];
  });
  return blockers.slice(0, SHOWN);
}

function checkBlockers({ name, state, reason }: RequiredCheck): Blocker[] {
  if (state === 'passed') return [];
  const words = { missing: 'has not been reported', pending: 'has not ended', failed: 'failed' }[state];
  const message = `the check "${name}" ${words}${reason ? ` (${reason})` : ''}`;
  return [{ kind: state === 'failed' ? 'check-failed' : 'check-pending', message }];
}
