import type { Readable } from 'node:stream';
import type { Allowance, Pusher, RefUpdate } from '../../../protocol/git/refs.ts';
import type { HostedRepository } from '../../../protocol/git/repositories.ts';
import type { RepositoryKey } from '../core/bucket.ts';
import type { LogGate } from '../log/fence.ts';

export type StoredRepository = Pick<HostedRepository, 'tenant' | 'id' | 'defaultBranch' | 'protections'>;

export interface PushRequest {
  /** A request that repeats a committed one's id changes nothing, and gets the same answer. */
  id: string;
  pusher: Pusher;
  /** With none, the pack's objects are stored for a later push to use. */
  updates: RefUpdate[];
  atomic: boolean;
  options: string[];
  allowance?: Allowance;
  pack?: Readable;
  /** It has no effect once the push is being committed. */
  signal?: AbortSignal;
  /** Is told of each stage, in words for the person who waits. */
  onProgress?(stage: string): void;
}

export interface PushOutcome {
  /** The entry that it is in. Absent if nothing changed. */
  sequence?: number;
  /** Why the pack was refused, on one line. */
  unpackError?: string;
  results: { ref: string; refusal?: string }[];
}

/** Says whether a repository is still in this cell, and takes a push that was under way when it left. */
export interface Gate extends LogGate {
  /** `packFile` has the pack as it was received, until this has settled. */
  forward(
    repository: RepositoryKey,
    push: Omit<PushRequest, 'pack' | 'onProgress'> & { packFile?: string },
  ): Promise<PushOutcome>;
}
