// Which commit `actions/checkout` gives.
import { type Git, gitIn, isCommitId } from '../git/git.ts';
import { resolveRef, type Target } from '../git/refs.ts';
import type { CheckoutContext } from './context.ts';
import { isForkCode } from './fork-code.ts';
import type { CheckoutInputs } from './inputs.ts';
import type { Source } from './source.ts';

export interface CheckoutTarget extends Target {
  /** The output `ref`: the name as it was given, or the full name of the default. A bare commit has none. */
  name: string;
  /** The ref may have moved on since the event, and the commit is what counts. */
  pinned: boolean;
}

export async function targetOf(
  git: Git,
  source: Source,
  inputs: CheckoutInputs,
  context: CheckoutContext,
): Promise<CheckoutTarget> {
  const { own, github } = context;
  const { repository, snapshot } = source;
  const name = inputs.ref;
  if (name === '' && source.isOwn) return { ref: own.ref, commit: own.commit, name: own.ref, pinned: true };

  // The real action takes "HEAD" for the name of a branch.
  const target =
    name === 'HEAD' ? undefined : await resolveRef(git, { url: source.origin, name, prefer: 'heads' });
  if (snapshot && !(target && (await hasCommit(gitIn(snapshot.directory, context), target.commit)))) {
    throw new Error(
      `the ref "${name}" is not in this run's snapshot, which holds ${own.ref} at ${own.commit}${hintFor(name)}`,
    );
  }
  if (!target) {
    const missing = name === '' ? 'default branch' : `branch or tag "${name}"${hintFor(name)}`;
    throw new Error(`${repository} has no ${missing}`);
  }
  if (!inputs['allow-unsafe-pr-checkout'] && isForkCode(github, repository, target)) {
    throw new Error(
      `that is a fork's code, and a run for ${github.event_name} has this repository's secrets. If no step runs it, set "allow-unsafe-pr-checkout: true"`,
    );
  }
  return { ...target, name: isCommitId(name) ? '' : name || (target.ref ?? ''), pinned: !target.ref };
}

function hasCommit(git: Git, commit: string): Promise<boolean> {
  return git(['cat-file', '-e', `${commit}^{commit}`]).then(
    () => true,
    () => false,
  );
}

function hintFor(name: string): string {
  return /^[0-9a-f]{7,39}$/i.test(name) ? '. A commit id must be written in full' : '';
}
