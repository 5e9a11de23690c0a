/** A provider whose machines are only written down, so that a test can play each of them. */
import type { LaunchOrder, Provider } from '../../cells/platform/runtime/provider.ts';
import type { Provision } from '../../protocol/ci/provisions.ts';

export interface Paper {
  pool: string;
  id: string;
  ref: string;
  token: string;
  provision: Provision;
  up: boolean;
}

export class PaperProvider implements Provider {
  limits = { perOrder: 4, burst: 10_000, perSecond: 10_000 };
  readonly machines: Paper[] = [];
  /** By pool: what its launches throw. */
  readonly refusals = new Map<string, Error>();

  async launch({ pool, provision, machines }: LaunchOrder) {
    const refusal = this.refusals.get(pool);
    if (refusal) throw refusal;
    const started = machines.map(({ id, token }) => ({
      pool,
      id,
      ref: `ref-${id}`,
      token,
      provision,
      up: true,
    }));
    this.machines.push(...started);
    return started.map(({ id, ref }) => ({ id, ref }));
  }

  async terminate(refs: string[]) {
    for (const machine of this.machines) if (refs.includes(machine.ref)) machine.up = false;
  }

  async list(pool: string) {
    return this.up(pool).map(({ id, ref }) => ({ id, ref }));
  }

  ever(pool: string) {
    return this.machines.filter((machine) => machine.pool === pool);
  }

  up(pool: string) {
    return this.ever(pool).filter(({ up }) => up);
  }
}
