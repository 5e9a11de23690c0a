import { randomUUID } from 'node:crypto';
import { HookEvent } from '../../protocol/ci/announcements.ts';
import * as routes from '../../protocol/ci/hooks.ts';
import { LIMITS } from '../../protocol/core/limits.ts';
import { BadInput, validated } from '../core/bad-input.ts';
import { readStandardInput } from '../core/read-text.ts';
import { columns, duration, moment } from '../display/text.ts';
import { answer, ask, type RequestOptions } from '../session/request.ts';
import { gather, type Paged } from './records.ts';

export async function add(
  url: string,
  options: RequestOptions & { event?: string[]; repo?: string; secretStdin?: boolean },
): Promise<void> {
  const { event = HookEvent.options, repo: repository, secretStdin } = options;
  const events = event.flatMap((names) => names.split(','));
  const secret = secretStdin ? await readSecret() : undefined;
  const order = validated(routes.NewHook, { requestId: randomUUID(), url, events, repository, secret });
  const added = await ask(options, routes.addHook, order);
  answer(options, added, [
    `Added hook ${added.hook.id} for ${added.hook.events.join(', ')}`,
    ...(secretStdin ? [] : [`Its secret, which is not shown again: ${added.secret}`]),
  ]);
}

async function readSecret(): Promise<string> {
  // A terminal would show it as it is typed.
  if (process.stdin.isTTY) throw new BadInput('give the secret on standard input: --secret-stdin < FILE');
  return (await readStandardInput(LIMITS.secretBytes)).replace(/\r?\n$/, '');
}

export async function list(options: RequestOptions): Promise<void> {
  const listed = await ask(options, routes.listHooks, {});
  const rows = listed.hooks.map(({ id, events, repository = 'all', breaker, url }) => [
    ...[id, events.join(','), repository, breaker, url],
  ]);
  answer(options, listed, columns(['HOOK', 'EVENTS', 'REPOSITORY', 'BREAKER', 'URL'], rows));
}

export async function deliveries(hook: string, options: Paged): Promise<void> {
  const [deliveries, next] = await gather<routes.DeliveryView>(options, async (page) => {
    const { deliveries, next } = await ask(options, routes.listDeliveries, { hook, ...page });
    return [deliveries, next];
  });
  answer(options, { deliveries, next }, tableOf(deliveries));
}

function tableOf(deliveries: routes.DeliveryView[]): string[] {
  const rows = deliveries.map(({ id, createdAt, event, action, repository, state, attempts }) => [
    ...[id, moment(createdAt), action ? `${event}.${action}` : event, repository, state],
    ...[String(attempts.length), resultOf(attempts.at(-1))],
  ]);
  return columns(['DELIVERY', 'CREATED', 'EVENT', 'REPOSITORY', 'STATE', 'TRIES', 'LAST'], rows);
}

function resultOf(attempt: routes.DeliveryAttempt | undefined): string {
  return [attempt?.status, attempt?.error].filter(Boolean).join(': ');
}

export async function show(hook: string, delivery: string, options: RequestOptions): Promise<void> {
  const view = await ask(options, routes.getDelivery, { hook, delivery });
  const attempts = view.attempts.map((each) => [moment(each.at), duration(each.ms), resultOf(each)]);
  answer(options, view, [
    ...[...tableOf([view]), '', ...columns(['TRIED', 'TOOK', 'RESULT'], attempts), ''],
    ...(view.nextAt === undefined ? [] : [`Next try: ${moment(view.nextAt)} or later`]),
    ...(view.response ? [`Answer: ${view.response}`] : []),
    `Payload: ${view.payload ?? 'too large to show, or no longer stored'}`,
  ]);
}

export async function redeliver(hook: string, delivery: string, options: RequestOptions): Promise<void> {
  answer(options, await ask(options, routes.redeliver, { hook, delivery }), [`Sending ${delivery} again`]);
}

export async function remove(hook: string, options: RequestOptions): Promise<void> {
  await ask(options, routes.removeHook, { hook });
  answer(options, { hook }, [`Removed hook ${hook}`]);
}
