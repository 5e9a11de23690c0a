/** What the autoscaler needs of whatever makes machines. One contract suite holds every provider to it. */
import type { ProviderName, Provision } from '../../../protocol/ci/provisions.ts';

export interface Provider {
  /** The autoscaler keeps all of a cell's pools, together, inside these. */
  readonly limits: LaunchLimits;
  /**
   * Returns the machines that it started, which may be fewer than were ordered, and throws if it started none.
   * The same order again starts nothing more, and returns the same machines.
   */
  launch(order: LaunchOrder): Promise<Instance[]>;
  /** Any number of them. One that is already gone, or never was, is no error. */
  terminate(refs: string[]): Promise<void>;
  /** Found by tag: every machine of this cell and pool that is not gone or going. It may lag behind a launch. */
  list(pool: string): Promise<Instance[]>;
}

export type Providers = Partial<Record<ProviderName, Provider>>;

export interface LaunchLimits {
  /** The most machines in one order. */
  perOrder: number;
  /** A token bucket of machines. */
  burst: number;
  perSecond: number;
}

export interface LaunchOrder {
  /** Up to 32 letters and digits, which leaves room to derive others. */
  clientToken: string;
  pool: string;
  /** Always one that names this provider. */
  provision: Provision;
  /** A machine's token must reach that machine alone: a job can read all that its own was given. */
  machines: { id: string; token: string }[];
}

export interface Instance {
  /** The id in the order, which the machine carries as a tag. */
  id: string;
  /** The provider's own name for it, such as an instance id. */
  ref: string;
}

/** Too many calls. It says nothing of the provider's health. */
export class Throttled extends Error {
  override readonly name = 'Throttled';
}

/** It has no such machine now, or the account's quota is used up. */
export class NoCapacity extends Error {
  override readonly name = 'NoCapacity';
}

/** Asking again will not help until somebody changes something. Any other error counts as a passing one. */
export class ProviderFault extends Error {
  override readonly name = 'ProviderFault';
}

/** An IAM statement for the autoscaler's role. Each provider lists its own, in a file that loads no SDK. */
export interface ProviderGrant {
  actions: string[];
  resources: string[];
  conditions?: Record<string, Record<string, string | string[]>>;
}
