/** The pools that a cell's config declares. */
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import type { Construct } from 'constructs';
import type { PoolOrder } from '../../protocol/ci/pools.ts';
import { ConfigError } from './config.ts';
import { sendEveryMinute } from './function.ts';

/** EventBridge's, for a target's input. */
const INPUT_CHARACTERS = 8192;

interface Declaration {
  name: string;
  pools?: PoolOrder[];
  providers?: Partial<Record<string, unknown>>;
}

/**
 * The cell is told every minute, and not once by the deployment. So a pool can name a tenant that is yet to be
 * added, and a cell that was down misses nothing.
 */
export function declarePools(scope: Construct, fleetQueue: IQueue, cell: Declaration): void {
  if (!cell.pools) return;
  const message = { kind: 'declared', pools: cell.pools };
  const found = [...mistakes(cell, cell.pools)];
  const { length } = JSON.stringify(message);
  if (length > INPUT_CHARACTERS)
    found.push(
      `they take ${length} characters of ${INPUT_CHARACTERS}. Add some with "waggle pool add" instead`,
    );
  if (found.length > 0)
    throw new ConfigError(`The pools of cell "${cell.name}" are wrong:\n✖ ${found.join('\n✖ ')}`);
  sendEveryMinute(scope, fleetQueue, message);
}

function* mistakes({ providers }: Declaration, pools: PoolOrder[]): Generator<string> {
  for (const [index, pool] of pools.entries()) {
    if (pools.findIndex(({ name }) => name === pool.name) < index)
      yield `the name "${pool.name}" is used twice`;
    for (const { provider } of pool.providers) {
      if (!providers?.[provider])
        yield `pool "${pool.name}" names "${provider}", which is not among the cell's providers`;
    }
  }
}
