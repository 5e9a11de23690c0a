/** The right to change a tenant's segments, which one instance has at a time. One that has lost it can write nothing. */
import { SECOND_MS } from '../../../protocol/core/time.ts';
import { randomId } from '../../platform/runtime/ids.ts';
import type { Workspace } from '../core/workspace.ts';
import { type IndexState, readyAtOf } from './generations.ts';
import { changeIndex, wakeIndexer } from './store.ts';

const LEASE_MS = 30 * SECOND_MS;

export class Lease implements AsyncDisposable {
  readonly #workspace: Workspace;
  readonly #holder: string;
  readonly #lost = new AbortController();
  readonly #renewal: NodeJS.Timeout;

  /** Nothing if no job is ready, or if another has it. That one will see what `prepare` has asked for. */
  static async take(
    workspace: Workspace,
    prepare: (state: IndexState | undefined) => IndexState,
  ): Promise<Lease | undefined> {
    const { clock, random } = workspace.cell;
    const holder = randomId(random, 12);
    const { lease } = await changeIndex(workspace, (stored) => {
      const [state, now] = [prepare(stored), clock.now()];
      if (state.lease && state.lease.until > now) return state;
      if (readyAtOf(state) <= now) return { ...state, lease: { holder, until: now + LEASE_MS } };
      return state.lease ? { ...state, lease: undefined } : state;
    });
    return lease?.holder === holder ? new Lease(workspace, holder) : undefined;
  }

  private constructor(workspace: Workspace, holder: string) {
    this.#workspace = workspace;
    this.#holder = holder;
    const renew = () => this.change((state) => state).catch((error: unknown) => this.#lost.abort(error));
    this.#renewal = setInterval(renew, LEASE_MS / 3);
  }

  /** Aborts once it could not be renewed. */
  get signal(): AbortSignal {
    return this.#lost.signal;
  }

  /** It also renews the lease. */
  change(decide: (state: IndexState) => IndexState): Promise<IndexState> {
    const { cell, tenant } = this.#workspace;
    return changeIndex(this.#workspace, (state) => {
      if (state?.lease?.holder !== this.#holder)
        throw new Error(`the lease on the index of ${tenant} is lost`);
      return { ...decide(state), lease: { holder: this.#holder, until: cell.clock.now() + LEASE_MS } };
    });
  }

  /** Jobs that are still ready go to the end of the queue, behind other tenants'. */
  async [Symbol.asyncDispose](): Promise<void> {
    clearInterval(this.#renewal);
    const { cell, tenant } = this.#workspace;
    const state = await changeIndex(this.#workspace, (state) =>
      state?.lease?.holder === this.#holder ? { ...state, lease: undefined } : state,
    );
    if (state && readyAtOf(state) <= cell.clock.now()) await wakeIndexer(cell, tenant);
  }
}
