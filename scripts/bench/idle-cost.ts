/**
 * What a cell with no tenant costs in 30 days, at us-east-1 list prices. What is billed by the month is counted in its
 * template. What is billed by use is counted over one period of the canary, with the sweeper at its real pace.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { Canary } from '../../canary/canary.ts';
import { CANARY_PERIOD } from '../../lib/parts/canary.ts';
import { Client } from '../../protocol/client/client.ts';
import { DAY_MS } from '../../protocol/core/time.ts';
import { type Figures, type Scenario, total } from './core/scenario.ts';
import { billFor, usageOf } from './rig/bill.ts';
import { cellTemplate } from './rig/cell-template.ts';
import { Rig } from './rig/rig.ts';

const PERIOD_MS = CANARY_PERIOD.toMilliseconds();
const PERIODS = (30 * DAY_MS) / PERIOD_MS;
const PATIENCE_MS = 60_000;

/** Dollars a month for one of each. A mapping's five pollers make 648,000 empty receives. */
const MONTHLY = {
  Dashboards: { type: 'AWS::CloudWatch::Dashboard', usd: 3 },
  Alarms: { type: 'AWS::CloudWatch::Alarm', usd: 0.1 },
  Keys: { type: 'AWS::KMS::Key', usd: 1 },
  Secrets: { type: 'AWS::SecretsManager::Secret', usd: 0.4 },
  Mappings: { type: 'AWS::Lambda::EventSourceMapping', usd: 0.648 * 0.4 },
};

/** What a local cell has no stand-in for, in dollars a month. */
const UNCOUNTED = {
  /** `CanaryPassed`, `CanaryTime` and `QueueTime`. A metric is billed only while it gets data. */
  usdMetrics: 3 * 0.3,
  /** The flight's secret is sealed and opened, and the canary and the API each read the admin token, through KMS. */
  usdKeyAndSecretCalls: PERIODS * (4 * 3e-6 + 2 * 5e-6),
  /** Two seconds at 256 MB. */
  usdCanaryFunction: PERIODS * (0.2e-6 + 0.5 * 13.3334e-6),
};

const Template = z.object({ Resources: z.record(z.string(), z.object({ Type: z.string() })) });

export const scenario: Scenario = {
  targets: {},
  async run() {
    const figures = { ...byTheMonth(), ...(await byUse()), ...UNCOUNTED };
    const dollars = Object.entries(figures).flatMap(([name, value]) => (name.startsWith('usd') ? value : []));
    return { usdPerMonth: total(dollars), ...figures };
  },
};

function byTheMonth(): Figures {
  const resources = Object.values(Template.parse(cellTemplate()).Resources);
  return Object.fromEntries(
    Object.entries(MONTHLY).flatMap(([name, { type, usd }]) => {
      const count = resources.filter(({ Type }) => Type === type).length;
      return [
        [name.toLowerCase(), count],
        [`usd${name}`, count * usd],
      ];
    }),
  );
}

async function byUse(): Promise<Figures> {
  await using rig = await Rig.start();
  const cell = new Client({ url: rig.stack.url });
  const canary = new Canary({ cell, admin: cell.withToken(rig.stack.adminToken) });
  const fly = async () => {
    const { fault } = await canary.fly(PATIENCE_MS);
    if (fault) throw new Error(`the canary failed at "${fault.stage}": ${fault.error}`);
  };
  // The first flight also makes the canary's tenant and pool.
  await fly();
  await sleep(PATIENCE_MS);
  rig.meter.reset();
  rig.invocations.clear();
  await Promise.all([fly(), sleep(PERIOD_MS)]);

  const counted = usageOf(rig);
  // The mappings' empty receives are counted by the month, and here only those that brought messages.
  const empty = rig.meter.count(/^poller sqs Receive/) - (counted.invocations - counted.gatewayRequests);
  const usage = { ...counted, sqsCalls: counted.sqsCalls - empty };
  return Object.fromEntries([
    ...Object.entries(usage).map(([name, count]) => [`${name}PerPeriod`, count]),
    ...Object.entries(billFor(usage)).map(([name, millionths]) => [name, (millionths * PERIODS) / 1e6]),
  ]);
}
