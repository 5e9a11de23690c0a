/**
 * Steps that save and restore a few keys with a few contents, in two repositories, while people remove
 * entries and a small limit evicts them. So blobs are forever being emptied just as another save joins them.
 */
import * as routes from '../../../protocol/ci/cache.ts';
import { ApiError } from '../../../protocol/core/errors.ts';
import type { Sender } from '../aws/gateway.ts';
import { SECOND } from '../core/timeline.ts';
import { REPOSITORIES } from '../scenario/scenario.ts';
import type { Stage, Workload } from './stage.ts';

const version = 'v';
/** A key's first letter is its content, so any reader can tell whether it got the right bytes. */
const KEYS = ['a1', 'a2', 'a3', 'a4', 'b1', 'b2'];
const contentOf = (key: string) => key.charAt(0).repeat(10);
const LIMIT_BYTES = 30;

/** What a step meets when its job has ended under it, or when another was first. */
const EXPECTED = ['unauthenticated', 'revoked', 'conflict'];

export const caching: Workload = (stage) => {
  const { world, scenario } = stage;
  const doing = new Set<{ what: string }>();
  const start = (what: string, act: () => Promise<void>): void => {
    const task = { what };
    doing.add(task);
    world.spawn(what, () => act().finally(() => doing.delete(task)));
  };

  // One seed in four, chosen without a roll: the others stay as they are without this workload.
  if (Number.parseInt(scenario.events[0]?.sha.charAt(0) ?? '', 16) % 4 === 0) {
    const tended = new Set<string>();
    world.listen((fact) => {
      if (fact.kind === 'claimed') {
        const { job, jobToken } = fact.hold.assignment;
        start(`the steps of ${job}`, () => useCache(stage, { name: `steps-${job}`, token: jobToken }));
      }
      // Begun by a save, since even a late one has to be cleared away for the cell to come to rest.
      const [kind, tenant = '', repository = ''] =
        fact.kind === 'write' && fact.item ? fact.pk.split('#') : [];
      const name = `the cache of ${tenant} ${repository}`;
      if (kind !== 'cache' || tended.has(name)) return;
      tended.add(name);
      start(name, () => tend(stage, tenant, repository).finally(() => tended.delete(name)));
    });
  }
  return { unfinished: () => [...doing].map(({ what }) => `${what} is still busy`) };
};

async function useCache(stage: Stage, step: Sender): Promise<void> {
  const { dice } = stage.world;
  try {
    for (let turns = dice.between(1, 5); turns > 0; turns--) {
      const key = dice.pick(KEYS);
      if (await restore(stage, step, key)) continue;
      await save(stage, step, key).catch((error: unknown) => {
        if (!(error instanceof ApiError && error.code === 'conflict')) throw error;
      });
    }
  } catch (error) {
    if (!(error instanceof ApiError && EXPECTED.includes(error.code))) throw error;
  }
}

async function restore({ world, cell, scenario }: Stage, step: Sender, key: string): Promise<boolean> {
  const { reply, sentAt } = await cell.gateway.call(step, routes.lookUpCache, { keys: [key], version });
  if (!reply.hit) return false;
  const { url } = reply.hit;
  // As late as a download may begin: a URL lasts three quarters of the grace period.
  const latest = sentAt + 0.75 * scenario.settings.downloadGraceMs;
  const check = () => {
    const content = cell.s3.cache.download(url);
    if (content !== contentOf(key))
      world.violate('collection', `a hit on ${key} downloaded ${content} from ${url}`);
  };
  if (latest >= world.timeline.now) world.timeline.after(latest - world.timeline.now, check);
  return true;
}

async function save({ world, cell }: Stage, step: Sender, key: string): Promise<void> {
  const content = contentOf(key);
  const { reply } = await cell.gateway.call(step, routes.beginCacheSave, {
    key,
    version,
    bytes: content.length,
  });
  await world.timeline.sleep(world.dice.spread(5, SECOND));
  const etag = cell.s3.cache.putPart(reply.urls[0] ?? '', content);
  if (etag === undefined || world.dice.chance(0.1)) return;
  await cell.gateway.call(step, routes.commitCacheSave, { upload: reply.upload, etags: [etag] });
}

/** Returns once it has seen the repository's cache empty. */
async function tend({ world, cell, tokens }: Stage, tenant: string, repository: string): Promise<void> {
  const { dice, timeline } = world;
  const admin = tokens.member(tenant);
  if (repository === REPOSITORIES[0]) {
    await cell.gateway.call(admin, routes.setCachePolicy, { repository, maxBytes: LIMIT_BYTES });
  }
  const isEmpty = () => !cell.dynamodb.items().some(({ pk }) => pk?.S === `cache#${tenant}#${repository}`);
  while (!isEmpty()) {
    await timeline.sleep(dice.spread(20, 200 * SECOND));
    await cell.gateway.call(admin, routes.removeCache, { repository, key: dice.pick([null, ...KEYS]) });
    if (world.faults.over && dice.chance(0.5)) {
      await cell.gateway.call(admin, routes.removeCache, { repository, key: null });
    }
  }
}
