// `actions/checkout`, built in: the job's own repository is a snapshot, which no git server has.
import { existsSync } from 'node:fs';
import { mkdir, readdir, readFile } from 'node:fs/promises';
import { join, relative, resolve } from 'node:path';
import type { Strings } from '../../protocol/names.ts';
import { type Git, type GitOptions, gitIn, initRepository } from '../git/git.ts';
import { resolveRef, type Target } from '../git/refs.ts';
import type { JobLog } from '../output/job-log.ts';
import { removeTree } from '../remove-tree.ts';
import { type CheckoutInputs, parseCheckoutInputs } from './checkout-inputs.ts';
import { actionsUrlOf, repositoryUrl, withoutCredentials } from './remote.ts';

export interface OwnRepository {
  repository: string;
  serverUrl: string;
  ref: string;
  commit: string;
  token: string;
}

export interface CheckoutContext extends GitOptions {
  log: JobLog;
  workspace: string;
  own: OwnRepository;
  /** The path of a bare repository that holds the snapshot. */
  snapshot(): Promise<string>;
}

interface Source {
  /** Where to fetch from, and what to record as the remote. */
  url: string;
  origin: string;
  config: Strings;
  target: Target;
}

/** Returns the action's outputs. */
export async function checkout(given: Strings, context: CheckoutContext): Promise<Strings> {
  const inputs = parseCheckoutInputs(given);
  const directory = resolve(context.workspace, inputs.path);
  if (`${relative(context.workspace, directory)}/`.startsWith('../')) {
    throw new Error(`actions/checkout: the path "${inputs.path}" is outside the workspace`);
  }
  const { repository = context.own.repository } = inputs;
  const source =
    repository.toLowerCase() === context.own.repository.toLowerCase()
      ? await fromSnapshot(inputs, context)
      : await fromHost(repository, inputs, context);
  const { ref, commit } = source.target;

  const git = await prepare(directory, source, inputs, context);
  await fetchHistory(git, directory, source, inputs);
  await limitTo(git, directory, inputs);
  const branch = ref?.startsWith('refs/heads/') ? ref.slice('refs/heads/'.length) : undefined;
  const head = branch ? ['--track', '-B', branch, trackingRef(`refs/heads/${branch}`)] : ['--detach', commit];
  await git(['checkout', '--quiet', '--force', ...head]);
  await refuseMissingContent(git, directory, inputs);

  if (inputs['persist-credentials']) {
    context.log.warn(
      'actions/checkout: "persist-credentials" has no effect. No credential is left in the work tree.',
    );
  }
  context.log.write(`Checked out ${repository} at ${commit}${ref ? ` (${ref})` : ''}`);
  return { ref: ref ?? '', commit };
}

async function fromSnapshot(inputs: CheckoutInputs, context: CheckoutContext): Promise<Source> {
  const { own } = context;
  const url = await context.snapshot();
  const git = gitIn(url, context);
  const absent = new Error(
    `actions/checkout: the ref "${inputs.ref}" is not in this run's snapshot, which holds ${own.ref} at ${own.commit}`,
  );
  const target = await resolveRef(git, { url, name: inputs.ref || own.ref, prefer: 'heads' });
  if (!target) throw absent;
  await git(['cat-file', '-e', `${target.commit}^{commit}`]).catch(() => Promise.reject(absent));

  const depth = inputs['fetch-depth'];
  if (depth !== 1 && existsSync(join(url, 'shallow'))) {
    const held = Number(await git(['rev-list', '--count', target.commit]));
    if (depth === 0 || held < depth) {
      throw new Error(
        `actions/checkout: "fetch-depth: ${depth}" asks for more history than the ${held} commit(s) in this run's snapshot`,
      );
    }
  }
  return { url, origin: `${own.serverUrl}/${own.repository}`, config: {}, target };
}

async function fromHost(
  repository: string,
  inputs: CheckoutInputs,
  context: CheckoutContext,
): Promise<Source> {
  const url = repositoryUrl(actionsUrlOf(context.env), repository);
  const origin = withoutCredentials(url);
  const config: Strings = {};
  // The job's own token means nothing to that host, and is not for it to see.
  if (inputs.token && inputs.token !== context.own.token) {
    context.log.masker.add(inputs.token);
    const basic = Buffer.from(`x-access-token:${inputs.token}`).toString('base64');
    if (/^https?:/.test(origin)) config[`http.${origin}.extraHeader`] = `Authorization: basic ${basic}`;
  }
  const target = await resolveRef(gitIn('/', context), { url, name: inputs.ref, prefer: 'heads', config });
  if (!target) throw new Error(`actions/checkout: ${repository} has no branch or tag "${inputs.ref}"`);
  return { url, origin, config, target };
}

/** An earlier checkout of the same repository is reused. Anything else in the folder goes, as on GitHub. */
async function prepare(
  directory: string,
  { origin, target }: Source,
  inputs: CheckoutInputs,
  context: CheckoutContext,
): Promise<Git> {
  const existing = gitIn(directory, context);
  const remote = existsSync(join(directory, '.git'))
    ? await existing(['config', '--local', 'remote.origin.url']).catch(() => '')
    : '';
  if (remote.trim() === origin) {
    if (inputs.clean) {
      await existing(['reset', '--quiet', '--hard']);
      await existing(['clean', '--quiet', '-ffdx']);
    }
    return existing;
  }

  await mkdir(directory, { recursive: true });
  for (const name of await readdir(directory)) await removeTree(join(directory, name));
  const git = await initRepository(directory, { commit: target.commit, bare: false }, context);
  await git(['remote', 'add', 'origin', '--', origin]);
  return git;
}

async function fetchHistory(
  git: Git,
  directory: string,
  source: Source,
  inputs: CheckoutInputs,
): Promise<void> {
  const { ref, commit } = source.target;
  const depth = inputs['fetch-depth'];
  const refspecs = new Set([
    ref ? `+${ref}:${trackingRef(ref)}` : commit,
    ...(depth === 0 ? ['+refs/heads/*:refs/remotes/origin/*'] : []),
    ...(depth === 0 || inputs['fetch-tags'] ? ['+refs/tags/*:refs/tags/*'] : []),
  ]);
  const whole = existsSync(join(directory, '.git', 'shallow')) ? ['--unshallow'] : [];
  const extent = depth === 0 ? whole : [`--depth=${depth}`];
  const quietly = ['--quiet', '--no-tags', '--no-recurse-submodules', '--no-write-fetch-head'];
  await git(['fetch', ...quietly, ...extent, '--', source.url, ...refspecs], { config: source.config });
}

function trackingRef(ref: string): string {
  return ref.replace(/^refs\/heads\//, 'refs/remotes/origin/').replace(/^refs\/pull\//, 'refs/remotes/pull/');
}

async function limitTo(git: Git, directory: string, inputs: CheckoutInputs): Promise<void> {
  const patterns = inputs['sparse-checkout']?.split('\n').map((line) => `${line.trim()}\n`);
  if (patterns) {
    const mode = inputs['sparse-checkout-cone-mode'] ? '--cone' : '--no-cone';
    await git(['sparse-checkout', 'set', mode, '--stdin'], {
      input: patterns.filter((line) => line !== '\n'),
    });
  } else if (existsSync(join(directory, '.git', 'info', 'sparse-checkout'))) {
    await git(['sparse-checkout', 'disable']);
  }
}

/** Asking for submodules or LFS is harmless in a repository that has none. */
async function refuseMissingContent(git: Git, directory: string, inputs: CheckoutInputs): Promise<void> {
  if (inputs.submodules !== 'false') {
    const modules = await readFile(join(directory, '.gitmodules'), 'utf8').catch(() => '');
    if (modules.includes('[submodule'))
      throw new Error('actions/checkout: the input "submodules" is not supported');
  }
  if (inputs.lfs && (await git(['ls-files', '--', ':(attr:filter=lfs)'])) !== '') {
    throw new Error('actions/checkout: the input "lfs" is not supported');
  }
}
