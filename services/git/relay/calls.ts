/** What one cell's git service asks of another's. */
import * as z from 'zod';
import { Asset } from '../../../cells/git/releases/release.ts';
import { TenantName } from '../../../protocol/core/names.ts';
import { GitStanding } from '../../../protocol/git/addresses.ts';
import { Allowance, Pusher, RefUpdate } from '../../../protocol/git/refs.ts';

export interface PeerCall<Input = unknown, Reply = unknown> {
  path: `/relay/${string}`;
  input: z.ZodType<Input>;
  reply: z.ZodType<Reply>;
}

const Repository = z.object({ tenant: TenantName, id: z.int() });
const SshKey = z.object({ tenant: TenantName, fingerprint: z.string() });

/** How many cells have passed it on. */
const hops = z.int().min(1);

export const FIND_TENANT = {
  path: '/relay/tenant',
  input: z.object({ tenant: TenantName }),
  reply: GitStanding,
} satisfies PeerCall;

export const CHECK_KEY = {
  path: '/relay/key',
  input: z.object({ hops, key: SshKey }),
  reply: z.null(),
} satisfies PeerCall;

/** The caller has seen the client prove that it holds the key. */
export const RUN_COMMAND = {
  path: '/relay/command',
  input: z.object({
    hops,
    key: SshKey,
    command: z.object({ line: z.string(), protocol: z.string().optional() }),
  }),
  /** Its exit code. */
  reply: z.int(),
} satisfies PeerCall;

/** The cell that the tenant has just left answers once the object has followed, if it has that object. */
export const SEND_OBJECT = {
  path: '/relay/object',
  input: z.object({ tenant: TenantName, key: z.string() }),
  reply: z.null(),
} satisfies PeerCall;

/** The asset's file has followed its tenant. */
export const ATTACH_ASSET = {
  path: '/relay/asset',
  input: z.object({ repository: Repository, release: z.int(), asset: Asset }),
  reply: z.null(),
} satisfies PeerCall;

/** A push that the caller had authorized and received when the tenant's repositories left it. */
export const FINISH_PUSH = {
  path: '/relay/push',
  input: z.object({
    repository: Repository,
    push: z.object({
      id: z.string(),
      pusher: Pusher,
      updates: z.array(RefUpdate),
      atomic: z.boolean(),
      options: z.array(z.string()),
      allowance: Allowance.optional(),
    }),
    hasPack: z.boolean(),
  }),
  reply: z.object({
    sequence: z.int().optional(),
    unpackError: z.string().optional(),
    results: z.array(z.object({ ref: z.string(), refusal: z.string().optional() })),
  }),
} satisfies PeerCall;
