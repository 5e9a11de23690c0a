/** When the commands of a push go by the authorization of its listing of refs. */
import { once } from 'node:events';
import { Agent, request } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { putGrant } from '../../protocol/admin/people.ts';
import { SAME_PUSH_MS } from '../../services/git/http/push-access.ts';
import { person } from '../people/fixtures.ts';
import { startGitHost, withToken } from '../support/git-service.ts';

test('a listing authorizes no other caller, no other repository and no later push', async () => {
  await using host = await startGitHost({ functions: ['api'] });
  const [app, other] = [await host.addRepository(), await host.addRepository()];
  const ada = await person(host.tenant, 'ada', { [app.full_name]: 'write' });
  const bob = await person(host.tenant, 'bob');
  const agent = new Agent({ keepAlive: true, maxSockets: 1 });

  async function statusOf({ clone_url }, { token }, path: string, body?: string) {
    const headers = { 'content-type': 'application/x-git-receive-pack-request' };
    const options = { agent, headers, method: body ? 'POST' : 'GET' };
    const [response] = await once(
      request(`${withToken(clone_url, token)}/${path}`, options).end(body),
      'response',
    );
    await text(response);
    return response.statusCode;
  }
  const list = () => statusOf(app, ada, 'info/refs?service=git-receive-pack');
  const push = (repository, pusher) => statusOf(repository, pusher, 'git-receive-pack', '0000');

  expect([await list(), await push(app, ada)]).toEqual([200, 200]);
  expect([await list(), await push(app, bob)]).toEqual([200, 404]);
  expect([await list(), await push(other, ada)]).toEqual([200, 404]);

  await list();
  await host.tenant.client.call(putGrant, { login: 'ada', repository: app.full_name, role: 'none' });
  await sleep(SAME_PUSH_MS + 1);
  expect([await push(app, ada), await list()]).toEqual([404, 404]);
  agent.destroy();
});
