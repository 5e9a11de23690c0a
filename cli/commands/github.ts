import type { EventView } from '../../protocol/ci/events.ts';
import * as github from '../../protocol/ci/github.ts';
import { BadInput } from '../core/bad-input.ts';
import { readText } from '../core/read-text.ts';
import { columns, moment } from '../display/text.ts';
import { requireRouter } from '../session/placements.ts';
import { answer, ask, type RequestOptions } from '../session/request.ts';
import { gather, type Paged } from './records.ts';

export interface AppOptions extends RequestOptions {
  githubUrl: string;
  replace?: boolean;
}

const KEY_BYTES = 16 * 1024;

export function announceApp(options: RequestOptions, app: github.AppView): void {
  answer(options, app, [
    `The router has the App "${app.slug}". Install it at ${app.pageUrl}/installations/new`,
    'Then: waggle github link ACCOUNT --tenant NAME',
  ]);
}

export async function importApp(
  options: AppOptions & { appId: number; keyFile: string; secretFile: string },
): Promise<void> {
  const { githubUrl: url, appId: id, keyFile, secretFile, replace } = options;
  const [privateKey, secret] = [await readText(keyFile, KEY_BYTES), await readText(secretFile, KEY_BYTES)];
  await requireRouter(options);
  const webhookSecret = secret.replace(/\r?\n$/, '');
  announceApp(
    options,
    await ask(options, github.putGitHubApp, { url, id, privateKey, webhookSecret, replace }),
  );
}

export async function installations(options: RequestOptions): Promise<void> {
  await requireRouter(options);
  const view = await ask(options, github.listInstallations, {});
  const rows = view.installations.map(({ id, account, state, tenant = '-' }) => [
    account,
    `${id}`,
    state,
    tenant,
  ]);
  answer(options, view, columns(['ACCOUNT', 'ID', 'STATE', 'TENANT'], rows));
}

/** A number needs no answer from GitHub, so an installation can be unlinked when the App is gone. */
async function installationNamed(name: string, options: RequestOptions): Promise<number> {
  await requireRouter(options);
  if (/^\d+$/.test(name)) return Number(name);
  const { installations } = await ask(options, github.listInstallations, {});
  const found = installations.find(({ account }) => account.toLowerCase() === name.toLowerCase());
  if (!found)
    throw new BadInput(
      `the App is not installed on "${name}". "waggle github installations" lists where it is`,
    );
  return found.id;
}

export async function link(
  name: string,
  { tenant, ...options }: RequestOptions & { tenant: string },
): Promise<void> {
  const installation = await installationNamed(name, options);
  const view = await ask(options, github.linkInstallation, { installation, tenant });
  answer(options, view, [`Events of ${view.account} now start runs of tenant ${tenant}`]);
}

export async function unlink(name: string, options: RequestOptions): Promise<void> {
  const installation = await installationNamed(name, options);
  await ask(options, github.unlinkInstallation, { installation });
  answer(options, { installation }, [`Installation ${installation} is linked to no tenant`]);
}

const HEADS = ['RECEIVED', 'DELIVERY', 'REPOSITORY', 'EVENT'];

function cells(delivery: Omit<github.IgnoredDelivery, 'reason'>, event = delivery.event): string[] {
  const { receivedAt, id, repository = '-', action } = delivery;
  return [moment(receivedAt), id, repository, action ? `${event}.${action}` : event];
}

export async function ignored(options: Paged): Promise<void> {
  await requireRouter(options);
  const [deliveries, next] = await gather<github.IgnoredDelivery>(options, async (page) => {
    const { deliveries, next } = await ask(options, github.listIgnoredDeliveries, page);
    return [deliveries, next];
  });
  const rows = deliveries.map((delivery) => [
    ...cells(delivery),
    `${delivery.installation ?? '-'}`,
    delivery.reason,
  ]);
  answer(options, { deliveries, next }, columns([...HEADS, 'INSTALLATION', 'REASON'], rows));
}

export async function events(options: Paged): Promise<void> {
  const [deliveries, next] = await gather<github.DeliveryRecord>(options, async (page) => {
    const { deliveries, next } = await ask(options, github.listGitHubEvents, page);
    return [deliveries, next];
  });
  const rows = deliveries.flatMap((delivery) =>
    delivery.events.length > 0
      ? delivery.events.map(({ event, outcome }) => [...cells(delivery, event), describeOutcome(outcome)])
      : [cells(delivery)],
  );
  answer(options, { deliveries, next }, columns([...HEADS, 'OUTCOME'], rows));
}

/** Why other workflows did not match is told only where none did. */
export function describeOutcome(outcome: EventView): string {
  if (outcome.state === 'waiting') return `waits: ${outcome.reason}`;
  const { runs, passedOver, reason } = outcome;
  const notes = passedOver
    .filter(({ broken }) => broken || runs.length === 0)
    .map(({ file, reason }) => (reason.startsWith(file) ? reason : `${file}: ${reason}`));
  return [runs.length > 0 && `started ${runs.join(', ')}`, reason, ...notes].filter(Boolean).join('; ');
}
