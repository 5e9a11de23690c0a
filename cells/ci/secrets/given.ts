/** Secrets that came with one event, as `waggle run --secret` sends them. They count as the repository's. */
import * as z from 'zod';
import { Strings } from '../../../protocol/core/names.ts';
import type { SecretNames } from '../../../workflow/plan/secrets.ts';
import type { Cell } from '../../platform/cell.ts';
import { open, Sealed, seal } from '../../platform/crypto/keyring.ts';
import { isNamed, upperCased } from './values.ts';

/** No expression has to name these. */
const READ_BY_RUNNER = ['GITHUB_TOKEN', 'ACTIONS_STEP_DEBUG'];

const contextOf = (tenant: string) => `given#${tenant}`;

/** Picks them out of an event or a run's definition. */
export const GivenSecrets = z.object({ secrets: Sealed.optional() }).transform(({ secrets }) => secrets);

export async function sealGiven(cell: Cell, tenant: string, secrets: Strings): Promise<Sealed | undefined> {
  if (Object.keys(secrets).length === 0) return undefined;
  return seal(cell.keyring, JSON.stringify(upperCased(secrets)), contextOf(tenant));
}

export async function openGiven(
  cell: Cell,
  tenant: string,
  sealed: Sealed | undefined,
  names: SecretNames,
): Promise<Strings> {
  if (!sealed) return {};
  const secrets = Strings.parse(JSON.parse(await open(cell.keyring, sealed, contextOf(tenant))));
  return Object.fromEntries(
    Object.entries(secrets).filter(([name]) => isNamed(names, name) || READ_BY_RUNNER.includes(name)),
  );
}
