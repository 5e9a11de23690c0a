import * as z from 'zod';
import { LIMITS } from '../core/limits.ts';
import { JobId, JsonObject, RunId, Strings } from '../core/names.ts';
import { Nothing, route } from '../core/route.ts';
import { Snapshot } from './events.ts';
import { LogChunk } from './logs.ts';
import { ContainerLimits } from './pools.ts';

/** How the cell wants to hear from a running job. All times count from when the request was sent. */
export const Pace = z.object({
  /** The lease holds this long unless it is renewed. */
  leaseMs: z.number(),
  heartbeatMs: z.number(),
  /** Hold log output no longer than this. A chunk that is full goes at once. */
  flushMs: z.number(),
});
export type Pace = z.infer<typeof Pace>;

/** One job of one workflow file, with the contexts that the cell fixed when it planned the job. */
export const Frame = z.object({
  file: z.string(),
  source: z.string(),
  key: z.string(),
  contexts: z.object({
    github: JsonObject,
    needs: JsonObject,
    vars: Strings,
    inputs: JsonObject,
    strategy: JsonObject,
    matrix: JsonObject.nullable(),
  }),
});
export type Frame = z.infer<typeof Frame>;

export const Permissions = z.record(z.string(), z.enum(['read', 'write', 'none']));
export type Permissions = z.infer<typeof Permissions>;

export const Assignment = z.object({
  job: JobId,
  run: RunId,
  name: z.string(),
  attempt: z.int(),
  /** Good for this job and epoch alone, on the routes under `/v1/lease`. Steps never get it. */
  leaseToken: z.string(),
  pace: Pace,
  /** The job holds a concurrency group: it must have stopped by the time its lease ends. */
  exclusive: z.boolean(),
  timeoutMinutes: z.number(),
  /** Its pool's. */
  containerLimits: ContainerLimits.optional(),
  frame: Frame,
  /** The jobs that called this one's workflow, outermost first. */
  callers: z.array(Frame),
  permissions: Permissions,
  /** For OIDC, the cache and artifacts, and to fetch the hosted repositories that the job may use. */
  jobToken: z.string(),
  /** `github.token`, unless a secret GITHUB_TOKEN replaces it. On the cell's API, it has only the `actions` permission. */
  actionsToken: z.string(),
  /** The run came from a git host, and has no snapshot. Unless that is the cell, `github.token` comes from `getGitHubToken`. */
  fromGitHub: z.boolean(),
  /** The cell hosts the job's repository. Every name that begins with the tenant's is then one of the cell's. */
  hosted: z.object({ tenant: z.string(), server: z.string(), ssh: z.string() }).optional(),
  /** Its code comes from a fork, so the runner gives it none of the machine's logins. */
  fork: z.literal(true).optional(),
  /** From the run's sender. It wins over the workflow's and the job's `env`. */
  env: Strings.optional(),
  /** As the outermost workflow sees them. Each caller decides which of them it passes on. */
  secrets: Strings,
  /** These win over what the callers pass. */
  environmentSecrets: Strings,
});
export type Assignment = z.infer<typeof Assignment>;

export const Annotation = z.object({
  level: z.enum(['notice', 'warning', 'error']),
  message: z.string().max(LIMITS.annotationCharacters),
  title: z.string().max(LIMITS.annotationCharacters).optional(),
  file: z.string().max(LIMITS.annotationCharacters).optional(),
  line: z.int().optional(),
  endLine: z.int().optional(),
  column: z.int().optional(),
  endColumn: z.int().optional(),
});
export type Annotation = z.infer<typeof Annotation>;

export const Report = z.object({
  outputs: Strings.default({}),
  annotations: z.array(Annotation).max(LIMITS.annotations).default([]),
  /** The steps' Markdown summaries, joined. */
  summary: z.string().default(''),
  environmentUrl: z.string().max(2048).optional(),
});
export type Report = z.infer<typeof Report>;

export const Outcome = z.object({
  conclusion: z.enum(['success', 'failure', 'cancelled']),
  /** One line for people, such as `step "Test" exited with code 1`. */
  reason: z.string().max(500).optional(),
});
export type Outcome = z.infer<typeof Outcome>;

/** A signed SQS `ReceiveMessage` call. POST it exactly as given, as often as needed while it is valid. */
export const OfferPoll = z.object({
  url: z.string(),
  headers: Strings,
  body: z.string(),
  validMs: z.number(),
});
export type OfferPoll = z.infer<typeof OfferPoll>;

/** SQS's answer to an offer poll. */
export const OfferPollReply = z.object({
  Messages: z.array(z.object({ Body: z.string(), ReceiptHandle: z.string() })).default([]),
});

/** The offer in the body of that answer, if there is one. A poll that found none may have no body at all. */
export function polledOffer(body: string): { Body: string; ReceiptHandle: string } | undefined {
  return OfferPollReply.parse(JSON.parse(body.trim() || '{}')).Messages[0];
}

export const signOfferPoll = route({
  summary: "Get a signed request that long-polls the pool's ready queue",
  method: 'POST',
  path: '/v1/runner/poll',
  access: 'runner',
  input: Nothing,
  reply: OfferPoll,
});

export const claimOffer = route({
  summary: 'Turn an offer into a lease. After a refusal, poll again',
  method: 'POST',
  path: '/v1/runner/claim',
  access: 'runner',
  input: z.strictObject({
    offer: z.string().max(1024),
    receipt: z.string().max(4096),
    /** Random and secret. Keep it when repeating a claim whose answer was lost. */
    claimId: z.string().min(16).max(64),
    runner: z.string().min(1).max(64),
  }),
  reply: z.discriminatedUnion('claimed', [
    z.object({ claimed: z.literal(true), assignment: Assignment }),
    z.object({
      claimed: z.literal(false),
      reason: z.string(),
      /** The pool's runners may be wanted in another cell: ask for a new poll. */
      recalled: z.boolean().optional(),
    }),
  ]),
});

export const heartbeat = route({
  summary: 'Renew the lease, and hand over the next log chunk if there is one',
  method: 'POST',
  path: '/v1/lease/heartbeat',
  access: 'lease',
  input: z.strictObject({ chunk: LogChunk.optional() }),
  reply: z.object({
    pace: Pace,
    /** Present once the job is to be cancelled: says why. */
    cancel: z.string().optional(),
  }),
});

export const completeJob = route({
  summary: "End the job, with the log's last chunk",
  method: 'POST',
  path: '/v1/lease/complete',
  access: 'lease',
  input: z.strictObject({ outcome: Outcome, report: Report.prefault({}), chunk: LogChunk.optional() }),
  reply: Nothing,
});

export const getSnapshot = route({
  summary: "Get short-lived download URLs for the job's snapshot",
  method: 'GET',
  path: '/v1/lease/snapshot',
  access: 'lease',
  input: Nothing,
  reply: Snapshot.pick({ shallow: true, refs: true }).extend({ downloadUrls: z.array(z.string()) }),
});
