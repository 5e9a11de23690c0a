/** Pull requests on a project of `startWorld`. */
import { expect } from 'vitest';
import { person } from '../people/fixtures.ts';
import { withToken } from '../support/git-service.ts';
import { until } from '../support/until.ts';
import { callApi, type World } from './fixtures.ts';

let people = 0;

export async function pullProject(world: World, files: Record<string, string>) {
  const app = await world.project(files);
  const { git } = app.tree;

  async function api(method: string, path: string, body?: object, token = world.tenant.token) {
    const response = await callApi(app.url + path, token, body, method);
    const text = await response.text();
    expect(response.ok, text).toBe(true);
    return text && JSON.parse(text);
  }

  /** Leaves the work tree on the new branch. */
  async function branch(name: string, changes = {}, from = 'main') {
    await git('switch', '--create', name, from);
    return app.push({ [name]: name, ...changes });
  }

  return {
    ...app,
    api,
    branch,
    async open(head: string, changes = {}, fields = {}) {
      await branch(head, changes);
      return api('POST', '/pulls', { title: `Add ${head}`, head, base: 'main', ...fields });
    },
    someone: (role: string) => person(world.tenant, `${role}-${++people}`, { [app.full_name]: role }),
    /** As somebody who may only read. */
    async propose({ token }, changes = {}) {
      const tree = await world.clone(withToken(app.clone_url, token));
      const sha = await tree.commit({ [`proposed-${++people}`]: 'text', ...changes });
      await tree.git('push', 'origin', 'HEAD:refs/for/main');
      return (await api('GET', '/pulls')).find(({ head }) => head.sha === sha);
    },
    started: async (facts: object) =>
      until(async () =>
        (await app.runs()).find((run) => Object.entries(facts).every(([name, value]) => run[name] === value)),
      ),
  };
}
