/** The pages for people and rights, used as an admin and as those whom the admin lets in. */
import { generateKeyPairSync } from 'node:crypto';
import type { Page } from 'playwright-core';
import ssh2 from 'ssh2';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { signInLink } from '../../cli/session/sign-in-link.ts';
import { listKeys } from '../../protocol/admin/credentials.ts';
import { addUser, changeUser, listGrants, putGrant } from '../../protocol/admin/people.ts';
import { whoAmI } from '../../protocol/admin/tenancy.ts';
import { workflow } from '../cells/fixtures.ts';
import { startTestDeployment, type TestDeployment } from '../router/fixtures.ts';
import { until } from '../support/until.ts';
import { goTo, isAccessible, press, sees, useBrowser } from './fixtures.ts';

const visit = useBrowser();
const repository = 'acme/app';
let site: TestDeployment;

beforeAll(async () => {
  site = await startTestDeployment({ cells: { a: {} } });
});
afterAll(() => site.stop());

async function tenantOf(name: string) {
  const tenant = await site.addTenant(name);
  const linkFor = async (login: string, path = '/') => (await signInLink(tenant.client, path, login)).url;
  return { ...tenant, linkFor };
}

async function fillIn(page: Page, opener: string, fields: Record<string, string>, verb: string) {
  await press(page, opener);
  for (const [label, value] of Object.entries(fields))
    await page
      .getByRole('dialog')
      .getByLabel(new RegExp(`^${label}`))
      .first()
      .fill(value);
  await press(page, verb);
}

const sections = (page: Page) => page.getByLabel('Sections').getByRole('link').allTextContents();
const row = (page: Page, name: RegExp) => page.getByRole('row', { name }).waitFor();

test('an admin lets a person in through a team, who then approves a deployment, until they are removed', async () => {
  const { client, linkFor, start } = await tenantOf('team');
  await client.call(addUser, { login: 'ada', admin: true });
  await using admin = await visit(await linkFor('ada', '/members'));
  const { page } = admin;
  await fillIn(page, 'New member', { Login: 'bob', Email: 'bob@acme.example' }, 'Add');
  await isAccessible(page, 'bob@acme.example');

  await goTo(page, 'Teams');
  await fillIn(page, 'New team', { Name: 'release' }, 'Add');
  await fillIn(page, 'Add a member', { Login: 'bob' }, 'Add');
  await isAccessible(page, 'bob@acme.example');

  await goTo(page, 'Access');
  await page.getByLabel('Repository').fill(repository);
  await page.keyboard.press('Enter');
  await fillIn(page, 'Protect an environment', { Name: 'live', 'Reviewing teams': 'release' }, 'Save');
  await row(page, /live team release/);
  const run = await start(workflow({ deploy: { environment: 'live' } }, { name: 'Ship' }));

  await using bob = await visit(await linkFor('bob'));
  await sees(bob.page, 'No runs yet');
  await press(page, 'Grant a role');
  await press(page, 'A team');
  await page.getByRole('dialog').getByLabel(/^Team/).fill('release');
  await isAccessible(page, `Grant a role on ${repository}`);
  await press(page, 'Grant');
  await row(page, /release Team read/);
  await isAccessible(page, 'Sees the code');

  await bob.page.reload();
  await isAccessible(bob.page, '1 run waits for your approval');
  expect(await sections(bob.page)).toEqual(['Runs', 'Code', 'Pulls', 'Cache']);
  expect(await bob.page.getByRole('button', { name: 'Run a workflow' }).count()).toBe(0);
  await bob.page.getByText('1 run waits').click();
  await bob.page.getByRole('link', { name: /waits for you/ }).click();
  await page.goto(new URL(`/runs/${run}`, page.url()).href);
  await sees(page, 'Another of its reviewers can decide');
  await press(bob.page, 'Approve');
  await isAccessible(bob.page, 'bob approved deploy');
  expect(await bob.page.getByRole('button', { name: 'Cancel run' }).count()).toBe(0);

  await goTo(page, 'Members');
  await press(page, 'Remove bob');
  await isAccessible(page, 'Their sessions, tokens and keys end');
  await press(page, 'Remove');
  await sees(bob.page, 'Your session has ended');
});

test("a repository's admin gets its pages and no others, and a new admin gets the rest without signing in again", async () => {
  const { client, linkFor, run } = await tenantOf('roles');
  await Promise.all(['cy', 'di'].map((login) => client.call(addUser, { login })));
  await run(workflow({ a: { if: false } }));
  await client.call(putGrant, { repository, login: 'cy', role: 'admin' });
  await client.call(putGrant, { repository, login: 'di', role: 'write' });
  await using viewer = await visit(await linkFor('cy', '/secrets'));
  const { page } = viewer;
  await sees(page, `of ${repository}`);
  expect(await sections(page)).toEqual(['Runs', 'Code', 'Pulls', 'Cache', 'Secrets', 'Webhooks', 'Access']);
  await goTo(page, 'Access');
  await press(page, 'Remove the role of di');
  await press(page, 'Remove');
  await until(
    () => client.call(listGrants, { repository }),
    ({ grants }) => grants.length === 1,
  );
  await page.goto(new URL('/members', page.url()).href);
  await sees(page, 'This page is for a tenant’s admins');
  await client.call(changeUser, { login: 'cy', admin: true });
  await page.reload();
  await sees(page, '2 members');

  await page.goto(await linkFor('di', '/account'));
  await sees(page, 'Sign in to di’s account?');
  await press(page, 'Stay in cy’s account');
  await sees(page, 'You are cy');
});

test('a person makes and revokes a narrowed token, and adds a key but never sends a private one', async () => {
  const { client, linkFor } = await tenantOf('own');
  await client.call(addUser, { login: 'eve' });
  await client.call(putGrant, { repository, login: 'eve', role: 'write' });
  await using viewer = await visit(await linkFor('eve'));
  const { page } = viewer;
  await page.getByRole('link', { name: 'eve' }).click();
  await isAccessible(page, 'No SSH keys');

  await press(page, 'New token');
  await page.getByLabel(/^Name/).fill('laptop');
  await page.getByLabel(/^Repositories/).fill(repository);
  await page.getByLabel('It can only read').check();
  await isAccessible(page, 'Days until it expires');
  await press(page, 'Create');
  const holder = client.withToken(await page.getByRole('textbox', { name: /^Token/ }).inputValue());
  await press(page, 'Close');
  expect(await holder.call(whoAmI, {})).toMatchObject({
    grant: { role: 'read', repositories: [repository] },
  });

  const sent: string[] = [];
  page.on('request', (request) => sent.push(request.postData() ?? ''));
  const secret = generateKeyPairSync('ed25519')
    .privateKey.export({ type: 'pkcs8', format: 'pem' })
    .toString();
  await fillIn(page, 'New key', { 'Public key': secret }, 'Add');
  await sees(page, 'That is a private key');
  expect(sent.join()).not.toContain('PRIVATE');
  await page
    .getByLabel(/^Public key/)
    .fill(ssh2.utils.generateKeyPairSync('ecdsa', { bits: 256, comment: 'desk' }).public);
  await press(page, 'Add');
  await isAccessible(page, 'SHA256:');

  await press(page, 'Revoke laptop');
  await press(page, 'Revoke');
  await sees(page, 'No tokens');
  await press(page, 'Remove the key desk');
  await press(page, 'Remove');
  await sees(page, 'No SSH keys');
  expect(await client.call(listKeys, { login: 'eve' })).toEqual({ keys: [] });
  await expect(holder.call(whoAmI, {})).rejects.toThrow('revoked');
});
