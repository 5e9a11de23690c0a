import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { callApi } from '../hosted/fixtures.ts';
import { until } from '../support/until.ts';

/** The test shares one thread with the cell, so it asks seldom. */
export const eventually = (read, done) => until(() => sleep(500).then(read), done);

/** A repository's pull requests and the queue of its main branch, as the holder of `token` uses them. */
export function queueOf({ url, tree }, token: string) {
  const send = (method: string, path: string, body?: object) => callApi(url + path, token, body, method);
  async function api(method: string, path: string, body?: object) {
    const response = await send(method, path, body);
    const text = await response.text();
    expect(response.ok, `${method} ${path}: ${text}`).toBe(true);
    return text && JSON.parse(text);
  }
  const view = () => api('GET', '/waggle/merge-queue/main');

  return {
    send,
    api,
    view,
    tip: async () => (await api('GET', '/git/ref/heads/main')).object.sha,
    branches: () => tree.git('ls-remote', 'origin', 'refs/heads/gh-readonly-queue/*'),
    drained: () => eventually(view, ({ entries }) => entries.length === 0),
    /** Once so many groups have been started. */
    groups: async (count: number) => {
      const groupsIn = ({ entries }) =>
        entries.flatMap(({ number, group }) =>
          group?.numbers.at(-1) === number && group.checks.length > 0 ? group : [],
        );
      return groupsIn(await eventually(view, (queue) => groupsIn(queue).length === count));
    },

    /** From the first commit of main. */
    async propose(branch: string, files: Record<string, string>) {
      await tree.git('checkout', '-b', branch, 'main');
      const sha = await tree.commit(files, `Add ${branch}`);
      await tree.git('push', 'origin', branch);
      const { number } = await api('POST', '/pulls', { title: `Add ${branch}`, head: branch, base: 'main' });
      return { number, sha, branch };
    },

    /** Once nothing blocks it. */
    async enqueue({ number, sha }, options = {}) {
      await eventually(
        () => api('GET', `/pulls/${number}/waggle/requirements`),
        ({ blockers }) => blockers.length === 0,
      );
      return api('PUT', `/pulls/${number}/waggle/merge`, { sha, ...options });
    },
  };
}
