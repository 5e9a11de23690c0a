/** A repository with pull requests on real stores and real git. No worker runs: a test says when messages are handled. */
import { randomUUID } from 'node:crypto';
import { writeCommits } from '../../cells/git/merge/commits.ts';
import { grantToUser } from '../../cells/identity/grants.ts';
import { addUser, userWithLogin } from '../../cells/identity/people/users.ts';
import { openPull } from '../../cells/pulls/core/change.ts';
import { diffBaseOf } from '../../cells/pulls/core/diff-base.ts';
import { listEntries } from '../../cells/pulls/core/entries.ts';
import { mergeabilityOf } from '../../cells/pulls/core/mergeability.ts';
import { readPull } from '../../cells/pulls/core/record.ts';
import { updateTo } from '../../cells/pulls/core/refs.ts';
import { reconcile } from '../../cells/pulls/reconcile.ts';
import { askToMerge, readCurrentPull } from '../../cells/pulls/requests.ts';
import { hostedWithId } from '../../cells/repositories/hosted/catalog.ts';
import { addStatus } from '../../cells/repositories/hosted/statuses.ts';
import { setProtection } from '../../cells/repositories/protections.ts';
import { scopeOf } from '../../cells/repositories/scope.ts';
import { SIGNED } from './histories.ts';

const refOf = (name) => (name.startsWith('refs/') ? name : `refs/heads/${name}`);

export async function project(storage, instance) {
  const { cell, store } = instance;
  const context = { cell, store, signal: new AbortController().signal };
  let repository = await storage.repository();
  const about = { tenant: repository.tenant, repositoryId: repository.id };

  async function person(login, role) {
    const { id } = (await userWithLogin(cell, 'acme', login)) ?? (await addUser(cell, 'acme', { login }));
    await grantToUser(cell, 'acme', id, [scopeOf(repository)], role);
    return { kind: 'user', id, login };
  }
  const ada = await person('ada', 'write');

  async function write(by, make) {
    const { results } = await store.write(
      repository,
      { id: randomUUID(), pusher: by, allowance: 'merge' },
      make,
    );
    for (const { refusal } of results) if (refusal) throw new Error(refusal);
  }
  const tip = async (name) => (await store.readRefs(repository)).refs.get(refOf(name));
  const pull = (number) => readPull(cell, repository, number);

  async function git(...args) {
    await using copy = await store.open(repository);
    return (await copy.git(args)).toString().trim();
  }

  /** One commit on `from`, by default the branch itself. Returns its id. */
  async function commit(branch, files, { from = branch, by = ada, message = `On ${branch}` } = {}) {
    let made = '';
    await write(by, async (copy) => {
      const run = async (args, input?) => (await copy.git(args, { input })).toString().trim();
      const parent = /^\w{40}$/.test(from) ? from : copy.refs.get(refOf(from));
      const kept = parent ? (await run(['ls-tree', parent])).split('\n') : [];
      const lines = kept.filter((line) => !(line.split('\t')[1] in files));
      for (const [path, text] of Object.entries(files))
        lines.push(`100644 blob ${await run(['hash-object', '-w', '--stdin'], text)}\t${path}`);
      const tree = await run(['mktree'], `${lines.join('\n')}\n`);
      made = await writeCommits(copy, (add) =>
        add({ ...SIGNED, tree, parents: parent ? [parent] : [], message }),
      );
      return updateTo(copy.refs, refOf(branch), made);
    });
    return made;
  }

  async function open(branch, base = 'main', more = {}) {
    const [head, onto] = [await tip(branch), await tip(base)];
    const sides = { head: { branch, sha: head }, base: { branch: base, sha: onto } };
    const given = { title: `Add ${branch}`, author: ada, association: 'MEMBER', ...sides, ...more };
    return (await openPull(cell, repository, given)).number;
  }

  await commit('main', { shared: 'first\n' });
  return {
    ...{ ada, person, tip, pull, git, commit, open, context },
    get repository() {
      return repository;
    },

    /** In one push. A branch that is given no commit is deleted. */
    move: (branches, by = ada) =>
      write(by, async ({ refs }) =>
        Object.entries(branches).flatMap(([name, to]) => updateTo(refs, refOf(name), to)),
      ),

    async propose(branch, files = { [branch]: `${branch}\n` }, base = 'main') {
      await commit(branch, files, { from: base });
      return open(branch, base);
    },

    /** Handles a push's message, and one for each pull request that is named. */
    handle: (numbers = [], { on = instance, push = 'any' } = {}) =>
      reconcile(
        [
          { kind: 'hosted-push', ...about, sequence: 1, push },
          ...numbers.map((number) => ({ kind: 'pull-changed', ...about, number })),
        ],
        { ...context, cell: on.cell, store: on.store },
      ),

    async merge(number, order = {}, on = instance) {
      const there = { ...context, cell: on.cell, store: on.store };
      const current = await readCurrentPull(there, repository, number);
      return askToMerge(there, repository, current, {
        sha: current.head.sha,
        base: current.base.branch,
        method: 'merge',
        by: ada,
        ...order,
      });
    },

    async mergeability(number) {
      await using copy = await store.open(repository);
      return await mergeabilityOf(copy, await pull(number));
    },

    async filesOf(number) {
      await using copy = await store.open(repository);
      const now = await pull(number);
      return (await git('diff', '--name-only', await diffBaseOf(copy, now), now.head.sha)).split('\n');
    },

    /** Each as its event and who caused it. */
    timeline: async (number) =>
      (await listEntries(cell, repository, number, 'event')).map(
        ({ event, author }) => `${event} ${author.login}`,
      ),

    async protect(branch, rules) {
      const none = { approvals: 0, checks: [], queue: false, codeOwners: false };
      await setProtection(cell, repository, { pattern: refOf(branch), ...none, ...rules });
      repository = await hostedWithId(cell, repository.tenant, repository.id);
    },

    pass: (sha, name = 'lint') =>
      addStatus(cell, repository, sha, { context: name, state: 'success', creator: ada }, () => undefined),
  };
}
