// `actions/checkout`, built in. docs/runner.md says why, and how it differs from the real one.
import { existsSync } from 'node:fs';
import { appendFile, mkdir, rm } from 'node:fs/promises';
import { dirname, join, relative, resolve } from 'node:path';
import type { Strings } from '../../protocol/core/names.ts';
import { type Git, stepGitIn } from '../git/git.ts';
import type { CheckoutContext } from './context.ts';
import { type Credentials, openCredentials } from './credentials.ts';
import { prepareDirectory } from './directory.ts';
import { fetchTarget, localName, requireHistory } from './fetch.ts';
import type { CheckoutInputs } from './inputs.ts';
import { redirectFetches, redirectKey } from './later-fetches.ts';
import { downloadLfsObjects, installLfs, linkLfsObjects } from './lfs.ts';
import { withProposalResolved } from './proposals.ts';
import { type Source, sourceOf } from './source.ts';
import { checkOutSubmodules } from './submodules.ts';
import { targetOf } from './target.ts';

/** Returns the action's outputs. */
export async function checkout(given: CheckoutInputs, context: CheckoutContext): Promise<Strings> {
  const inputs = withProposalResolved(given, context);
  const directory = resolve(context.workspace, inputs.path);
  if (`${relative(context.workspace, directory)}/`.startsWith('../'))
    throw new Error(`the path "${inputs.path}" is outside the workspace`);
  const gitDir = join(directory, '.git');

  const source = await sourceOf(inputs, context);
  const { origin, snapshot } = source;
  await using credentials = await openCredentials(directory, source, inputs, context);
  const gitIn = (cwd: string): Git => checkoutGitIn(cwd, inputs, credentials, context);
  const git = gitIn(directory);
  // Outside any repository, whose settings would not be this checkout's.
  const target = await targetOf(fromOrigin(gitIn('/'), source), source, inputs, context);
  if (snapshot) await requireHistory(snapshot, target.commit, inputs['fetch-depth'], context);

  await prepareDirectory(
    git,
    { directory, origin, target, clean: inputs.clean, staleKeys: [...credentials.keys, redirectKey(origin)] },
    context,
  );
  // With a filter, any command that reads files may fetch them.
  const fetching = fromOrigin(git, source);
  const commit = await fetchTarget(fetching, directory, target, inputs);

  await linkLfsObjects(snapshot, gitDir);
  // A sparse checkout downloads only the objects that it comes to need.
  if (inputs.lfs && (await installLfs(fetching, commit)) && inputs['sparse-checkout'].length === 0) {
    // What the snapshot has is in place by now, so the rest is asked of the real origin.
    await downloadLfsObjects(snapshot ? git : fetching, ['fetch', 'origin', localName(target)], snapshot);
  }
  await setSparseCheckout(fetching, gitDir, inputs);
  const branch = target.ref?.match(/^refs\/heads\/(.+)/)?.[1];
  await fetching([
    'checkout',
    '--quiet',
    '--force',
    ...(branch ? ['-B', branch] : []),
    localName(target),
    '--',
  ]);
  await credentials.persist(git, gitDir);
  if (inputs.submodules !== 'false')
    await checkOutSubmodules(directory, { gitIn, source, inputs, credentials });
  await redirectFetches(git, source, inputs);

  context.log.write(`Checked out ${source.repository} at ${commit}${target.ref ? ` (${target.ref})` : ''}`);
  return { ref: target.name, commit };
}

function checkoutGitIn(
  cwd: string,
  inputs: CheckoutInputs,
  credentials: Credentials,
  context: CheckoutContext,
): Git {
  const variables = {
    ...context.variables,
    ...credentials.variables,
    ...(!inputs.lfs && { GIT_LFS_SKIP_SMUDGE: '1' }),
  };
  const config = { ...credentials.config, ...(inputs['set-safe-directory'] && { 'safe.directory': cwd }) };
  return stepGitIn(cwd, { ...context, variables, config });
}

/** Git for which `origin` leads to where the code really is. */
function fromOrigin(git: Git, { origin, url, snapshot }: Source): Git {
  const config = {
    ...(url !== origin && { [`url.${url}.insteadOf`]: origin }),
    ...(snapshot && { 'protocol.file.allow': 'always' }),
  };
  return (args, extra) => git(args, { ...extra, config });
}

async function setSparseCheckout(git: Git, gitDir: string, inputs: CheckoutInputs): Promise<void> {
  const patterns = inputs['sparse-checkout'];
  const file = join(gitDir, 'info', 'sparse-checkout');
  if (patterns.length === 0) {
    if (!existsSync(file)) return;
    await git(['sparse-checkout', 'disable']);
    // Git leaves this behind, and older libraries refuse a repository that has it.
    await git(['config', '--local', '--unset-all', 'extensions.worktreeConfig']);
    await rm(file);
  } else if (inputs['sparse-checkout-cone-mode']) {
    await git(['sparse-checkout', 'set', '--cone', '--', ...patterns]);
  } else {
    await git(['config', '--local', 'core.sparseCheckout', 'true']);
    await mkdir(dirname(file), { recursive: true });
    await appendFile(file, `\n${patterns.join('\n')}\n`);
  }
}
