/** A repository with people of each role, and pull requests in it. */
import { putGrant } from '../../protocol/admin/people.ts';
import { person } from '../people/fixtures.ts';
import { newRepository, octokitFor } from '../rest/fixtures.ts';
import type { GitHost } from '../support/git-service.ts';
import { until } from '../support/until.ts';

const ROLES = { ada: 'write', bob: 'write', rea: 'read', sam: 'none' };

/** Lines that say their own numbers. */
export const numbered = (count: number) => Array.from({ length: count }, (_, n) => `line ${n + 1}`);
export const text = (lines: string[]) => `${lines.join('\n')}\n`;

export async function addPeople(host: GitHost) {
  const people = await Promise.all(Object.keys(ROLES).map((login) => person(host.tenant, login)));
  return Object.fromEntries(people.map(({ login, token }) => [login, token]));
}

export async function newProject(
  host: GitHost,
  tokens: Record<string, string>,
  files = { 'a.txt': text(numbered(40)) },
) {
  const repo = await newRepository(host);
  const { at, tree, api } = repo;
  for (const [login, role] of Object.entries(ROLES))
    await host.tenant.client.call(putGrant, { login, repository: repo.full_name, role });
  await tree.commit(files);
  await tree.git('push', 'origin', 'main');
  const clients = Object.fromEntries(
    Object.entries(tokens).map(([login, token]) => [login, octokitFor(api, token)]),
  );

  /** A new branch from `from`, with one commit. */
  async function branch(name: string, changed = { [name]: name }, from = 'main') {
    await tree.git('checkout', '-B', name, from);
    const sha = await tree.commit(changed);
    await tree.git('push', '--force', 'origin', name);
    return sha;
  }

  return {
    ...repo,
    ...clients,
    branch,

    /** `on` and `issue` name it to Octokit's routes of each sort. */
    async open(head: string, changed?: object, { by = 'ada', ...more } = {}) {
      const sha = await branch(head, changed);
      const { data } = await clients[by].pulls.create({ ...at, head, base: 'main', title: head, ...more });
      const { number } = data;
      return { ...data, sha, on: { ...at, pull_number: number }, issue: { ...at, issue_number: number } };
    },

    /** Waits until the test merge has caught up. */
    async tested({ on }) {
      return until(
        async () => (await repo.octokit.pulls.get(on)).data,
        ({ mergeable }) => mergeable !== null,
      );
    },

    /** For Waggle's own routes. The path is below the repository's. */
    async own(login: string, method: string, path: string, body?: object) {
      const headers = { authorization: `token ${tokens[login]}` };
      const response = await repo.fetch(path, { method, headers, body: body && JSON.stringify(body) });
      return { status: response.status, body: await response.json() };
    },
  };
}
