/** The new cell sends its tokens to the old one in its sync messages, so that one made or revoked there counts in both. */
import pMap from 'p-map';
import type { PackedItem } from '../../../protocol/admin/moves.ts';
import type { TokenView } from '../../../protocol/admin/tenancy.ts';
import { TOKEN, tokensPartition } from '../../identity/tokens.ts';
import type { Cell } from '../../platform/cell.ts';
import { FAN_OUT } from '../../platform/runtime/batches.ts';
import { type Attributes, decode, keyOf } from '../../platform/store/item.ts';
import type { Arriving } from '../../tenancy/whereabouts.ts';
import { attributesOf, plainItem } from './items.ts';

/** Keeps a sync message under a request's limit. The others were in earlier messages. */
const TOKENS_PER_MESSAGE = 2000;

function viewIn(item: Attributes): TokenView {
  return decode(TOKEN, item).value.view;
}

export async function changedTokens(cell: Cell, { name: tenant, arrival }: Arriving): Promise<PackedItem[]> {
  const items = await cell.table.raw.partition(tokensPartition({ tenant }));
  return items
    .map((item) => {
      const { revokedAt, createdAt } = viewIn(item);
      return { item, changedAt: revokedAt ?? createdAt };
    })
    .filter(({ changedAt }) => changedAt >= arrival.since)
    .sort((a, b) => b.changedAt - a.changedAt)
    .slice(0, TOKENS_PER_MESSAGE)
    .map(({ item }) => plainItem(item));
}

/** Only a revocation replaces a token, or a late message would undo one. */
export async function mirrorTokens(cell: Cell, tenant: string, tokens: PackedItem[]): Promise<void> {
  const items = tokens.map((token) => attributesOf(tenant, token));
  const known = new Set((await cell.table.raw.getMany(items.map(keyOf))).map(({ revision }) => revision?.S));
  await pMap(
    items.filter(({ revision }) => !known.has(revision?.S)),
    (item) =>
      viewIn(item).revokedAt === undefined
        ? cell.table.raw.create(TOKEN, item)
        : cell.table.raw.put(TOKEN, item),
    FAN_OUT,
  );
}
