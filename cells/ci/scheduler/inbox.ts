/**
 * A pool's inbox is one item that tells its scheduler what has changed. One write adds the news and tries to set the
 * wake-up flag. Only the writer that set it sends a wake-up, and the scheduler clears it in the write that takes the
 * news, so wake-ups coalesce and none is lost.
 *
 * News is keyed by tenant or by offer, so the item stays small however long the scheduler is away. The item's kind is
 * stored as `bell`, and the flag as `rungAt` and `rungBy`.
 */

import type { Cell } from '../../platform/cell.ts';
import { randomId } from '../../platform/runtime/ids.ts';
import { FORMAT } from '../../platform/store/format.ts';
import { type Attributes, type Key, keyAttributes, number, soleKey } from '../../platform/store/item.ts';
import type { PlainKind } from '../../platform/store/kind.ts';

/** Stored as one letter, since every write is billed on the whole item. */
const LETTERS = {
  /** The tenant has new tickets. */
  queued: 'q',
  /** One of the tenant's jobs has been leased to one of the pool's runners. */
  leased: 'l',
  /** One of the tenant's jobs has left the pool's runners. */
  ended: 'e',
  /** The tenant, at its cap, has a slot again. */
  freed: 'f',
  /** The offer's job has started, through this offer or another. */
  started: 's',
  /** The offer was stale or withdrawn. */
  refused: 'r',
  /** The offer's tenant was at its cap. */
  capped: 'c',
} as const;

export type NewsKind = keyof typeof LETTERS;

interface NewsItem {
  kind: NewsKind;
  /** A tenant's name or an offer's id. */
  about: string;
}

/** How often something was reported. A repeated write counts twice, so counts are estimates. */
export interface News {
  count(kind: NewsKind, about: string): number;
  subjects(kind: NewsKind): string[];
}

/** If the writer that set the flag dies before sending, another takes the flag over after this long. */
const FLAG_MS = 3000;
/** A crashed pass holds its FIFO group until the message returns. Wake-ups move on to a new group sooner. */
const GROUP_MS = 5000;

export const INBOX = {
  name: 'bell',
  owner: 'cell',
  move: 'never',
  sealed: 'nothing',
  dueAt: 'never',
} satisfies PlainKind;

export const inboxKey = (pool: string): Key => soleKey(INBOX.name, pool);

export async function createInbox(cell: Cell, pool: string): Promise<void> {
  await cell.table.raw.create(INBOX, {
    ...keyAttributes(inboxKey(pool)),
    format: number(FORMAT),
    news: { M: {} },
    takes: number(0),
  });
}

/** Whether passes wake the autoscaler. It is kept here, where a pass learns it without a call. */
export async function setScaled(cell: Cell, pool: string, scaled: boolean): Promise<void> {
  await cell.table.raw.update(INBOX, inboxKey(pool), {
    UpdateExpression: 'SET scaled = :scaled',
    ConditionExpression: 'attribute_exists(news)',
    ExpressionAttributeValues: { ':scaled': { BOOL: scaled } },
  });
}

/** Leaves news that can wait for the next pass. */
export async function leaveNews(cell: Cell, pool: string, item: NewsItem): Promise<void> {
  await write(cell, pool, [item], [], {});
}

/** Leaves news, and sees to it that a pass starts after this call. */
export async function wakeScheduler(cell: Cell, pool: string, ...items: NewsItem[]): Promise<void> {
  const now = cell.clock.now();
  const mine = { ':now': number(now), ':me': { S: randomId(cell.random, 8) } };
  const flag = ['rungAt = if_not_exists(rungAt, :now)', 'rungBy = if_not_exists(rungBy, :me)'];
  const { rungAt, rungBy, takes } = (await write(cell, pool, items, flag, mine)) ?? {};

  if (rungBy?.S !== mine[':me'].S) {
    if (!rungBy || now - Number(rungAt?.N) < FLAG_MS) return;
    const won = await cell.table.raw.update(INBOX, inboxKey(pool), {
      UpdateExpression: 'SET rungAt = :now, rungBy = :me',
      ConditionExpression: 'rungBy IN (:expired, :me)',
      ExpressionAttributeValues: { ...mine, ':expired': rungBy },
    });
    if (!won) return;
  }
  const message = { pool, takes: Number(takes?.N) };
  await cell.queues.send('schedule', [{ message, group: `${pool}#${Math.floor(now / GROUP_MS)}` }]);
}

function write(
  cell: Cell,
  pool: string,
  items: NewsItem[],
  sets: string[],
  values: Attributes,
): Promise<Attributes | undefined> {
  const names = Object.fromEntries(items.map(({ kind, about }, n) => [`#item${n}`, LETTERS[kind] + about]));
  const counts = Object.keys(names).map((name) => `news.${name} = if_not_exists(news.${name}, :zero) + :one`);
  const hasNews = items.length > 0;
  return cell.table.raw.update(INBOX, inboxKey(pool), {
    UpdateExpression: `SET ${[...counts, ...sets].join(', ')}`,
    ConditionExpression: 'attribute_exists(news)',
    ExpressionAttributeNames: hasNews ? names : undefined,
    ExpressionAttributeValues: { ...values, ...(hasNews && { ':zero': number(0), ':one': number(1) }) },
    ReturnValues: sets.length > 0 ? 'ALL_NEW' : 'NONE',
  });
}

/**
 * Takes batch number `folded + 1` of the news. A batch stays in the inbox until a ledger that has folded
 * it asks for the next, so a crashed pass loses nothing: its successor gets the same batch, as a
 * `leftover`, with the flag still set. Undefined means that another pass has moved the ledger on.
 */
export async function takeNews(
  cell: Cell,
  pool: string,
  folded: number,
): Promise<{ news: News; leftover: boolean; scaled: boolean } | undefined> {
  const fresh = await cell.table.raw.update(INBOX, inboxKey(pool), {
    UpdateExpression: 'SET taken = news, news = :empty, takes = :next REMOVE rungAt, rungBy',
    ConditionExpression: 'takes = :folded',
    ExpressionAttributeValues: {
      ':empty': { M: {} },
      ':folded': number(folded),
      ':next': number(folded + 1),
    },
    ReturnValues: 'ALL_NEW',
  });
  const inbox = fresh ?? (await cell.table.raw.get(inboxKey(pool)));
  if (Number(inbox?.takes?.N) !== folded + 1) return undefined;

  const taken = inbox?.taken?.M ?? {};
  const news: News = {
    count: (kind, about) => Number(taken[LETTERS[kind] + about]?.N ?? 0),
    subjects: (kind) => Object.keys(taken).flatMap((key) => (key[0] === LETTERS[kind] ? key.slice(1) : [])),
  };
  return { news, leftover: !fresh, scaled: inbox?.scaled?.BOOL === true };
}
