/** A second cell and a router, and an operator who moves a tenant there while its people push and change a variable. */
import { PutItemCommand } from '@aws-sdk/client-dynamodb';
import { KEY_PAIR } from '../../../cells/ci/oidc/keys.ts';
import { seal } from '../../../cells/platform/crypto/keyring.ts';
import { encode, soleKey } from '../../../cells/platform/store/item.ts';
import { ownedItem } from '../../../cells/platform/store/ownership.ts';
import {
  cancelMove,
  getPlacement,
  moveTenant,
  type Placement,
  placeTenant,
} from '../../../protocol/admin/router.ts';
import { variableRoutes } from '../../../protocol/ci/secrets.ts';
import type { Deployment } from '../aws/deploy.ts';
import { deployRouter } from '../aws/router.ts';
import type { Dice } from '../core/dice.ts';
import { SECOND, type Timeline } from '../core/timeline.ts';
import { MOVER, type Scenario } from '../scenario/scenario.ts';
import { unlessConflict } from './people.ts';
import type { Stage, Workload } from './stage.ts';

/** Longer than a table outage and a late landing together. Production's would be most of a seed's time. */
const SETTLE_MS = 200 * SECOND;

/** Adds pushes for as long as a move takes. Pools stay as they are, since an operator would change both cells'. */
export function withMove(dice: Dice, scenario: Scenario): Scenario {
  const more = Array.from({ length: dice.between(4, 8) }, (_, index) => ({
    ...dice.pick(scenario.events),
    id: `during-${String(index).padStart(2, '0')}`,
    sha: dice.hex(40),
    tenant: MOVER,
    afterMs: dice.spread(5 * SECOND, 300 * SECOND),
  }));
  return {
    ...scenario,
    settings: {
      ...scenario.settings,
      settleMs: SETTLE_MS,
      removalQuietMs: SETTLE_MS,
      indexLagMs: 70 * SECOND,
    },
    pools: scenario.pools.map(({ narrows: _, ...pool }) => pool),
    events: [...scenario.events, ...more],
  };
}

/** A move would make the tenant's OIDC key, which takes real time. This one is only ever wrapped anew. */
export async function plantKey({ dynamodb, keyring }: Deployment): Promise<void> {
  const pair = { id: 'planted', publicKey: {}, privateKey: await seal(keyring, 'planted', `oidc#${MOVER}`) };
  const Item = ownedItem(KEY_PAIR, encode(KEY_PAIR, soleKey('oidc', MOVER), pair, 'planted'));
  const by = { name: 'operator', resume() {}, crash() {} };
  dynamodb.answer({
    service: 'dynamodb',
    operation: 'PutItem',
    command: new PutItemCommand({ TableName: 'table', Item }),
    by,
  });
}

/** A move encrypts keys with Web Crypto, which works on other threads. */
export function awaitWebCrypto(timeline: Timeline): Disposable {
  const value = new Proxy(crypto.subtle, {
    get:
      (subtle, name) =>
      (...args: unknown[]) =>
        timeline.standStillFor(() => Reflect.get(subtle, name).apply(subtle, args)),
  });
  Object.defineProperty(crypto, 'subtle', { value, configurable: true });
  return { [Symbol.dispose]: () => Reflect.deleteProperty(crypto, 'subtle') };
}

export const moving: Workload = (stage) => {
  let left = ['the tenant has yet to be moved'];
  stage.world.spawn('moving', async () => {
    const [, names] = await Promise.all([move(stage), setVariables(stage)]);
    await checkVariables(stage, names);
    left = [];
  });
  return { unfinished: () => left };
};

async function move({ world, cells, scenario }: Stage): Promise<void> {
  const { dice, timeline } = world;
  const [from, to] = cells.map(({ name }) => name);
  const { gateway, adminToken: token } = deployRouter(world, cells);
  const [admin, tenant] = [{ name: 'operator', token }, MOVER];
  const { weight, cap, eventLimit } = scenario.tenants.find(({ name }) => name === tenant) ?? {};
  const look = async (): Promise<Placement> => (await gateway.call(admin, getPlacement, { tenant })).reply;

  // The router refuses while it cannot get a cell's load, or while the last try is being undone.
  while (
    !(await gateway
      .call(admin, placeTenant, { tenant, cell: from, weight, cap, eventLimit })
      .catch(unlessConflict))
  ) {
    await timeline.sleep(SECOND);
  }
  await timeline.sleep(dice.spread(100, 20 * SECOND));
  if (dice.chance(0.2)) {
    await gateway.call(admin, moveTenant, { tenant, to }).catch(unlessConflict);
    await timeline.sleep(dice.spread(10, 8 * SECOND));
    await gateway.call(admin, cancelMove, { tenant }).catch(unlessConflict);
  }
  let stage: string | undefined;
  for (let placement = await look(); placement.move || placement.cell !== to; placement = await look()) {
    if (placement.move?.stage !== stage) world.tell({ kind: 'move-advanced' });
    stage = placement.move?.stage;
    if (!placement.move) await gateway.call(admin, moveTenant, { tenant, to }).catch(unlessConflict);
    await timeline.sleep(20 * SECOND);
  }
  // Its end is progress too, and the old cell begins to delete its copy only then.
  world.tell({ kind: 'move-advanced' });
}

async function setVariables({ world, cell, tokens }: Stage): Promise<string[]> {
  const names = Array.from({ length: 12 }, (_, n) => `V${String(n).padStart(2, '0')}`);
  for (const name of names) {
    await world.timeline.sleep(world.dice.between(0, 4 * SECOND));
    await cell.gateway.call(tokens.member(MOVER), variableRoutes.put, { name, value: 'kept' });
  }
  return names;
}

async function checkVariables({ world, cell, tokens }: Stage, names: string[]): Promise<void> {
  // Faults may keep the old cell's functions on an old answer, so this waits for their end.
  while (!world.faults.over) await world.timeline.sleep(SECOND);
  const { values } = (await cell.gateway.call(tokens.member(MOVER), variableRoutes.list, {})).reply;
  const lost = names.filter((name) => !values.some((value) => value.name === name));
  if (lost.length > 0) world.violate('moves', `the variables ${lost} were acknowledged, and did not follow`);
}
