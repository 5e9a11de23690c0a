/** What lies between a function and AWS: latency, the faults of a call, and the SDK's retries in virtual time. */

import { CLIENT_OPTIONS } from '../../../functions/adapters/connect.ts';
import { backoffMs } from '../../../protocol/core/backoff.ts';
import { SECOND } from '../core/timeline.ts';
import type { Writer } from '../world/facts.ts';
import type { World } from '../world/world.ts';

export type Service = 'dynamodb' | 'sqs' | 's3';

export interface Caller extends Writer {
  /** Runs `act` when the caller's instance can: at once, after a thaw, or never. */
  resume(act: () => void): void;
  crash(): void;
}

export interface Call {
  service: Service;
  operation: string;
  command: { input: object };
  by: Caller;
}

/** A failure that the simulator made, as opposed to one that the cell caused. */
export class Injected extends Error {
  constructor(name: string) {
    super('injected');
    this.name = name;
  }
}

interface Output {
  $metadata: { attempts?: number };
}

type Result<T> = { output: T } | { error: unknown };

/** The SDK's standard retry mode. */
const ATTEMPTS: Record<Service, number> = { dynamodb: 4, sqs: 3, s3: 3 };
const SDK_BACKOFF = { firstMs: 50, longestMs: 20_000 };
const TIMEOUT_MS = CLIENT_OPTIONS.requestHandler.requestTimeout;

export class Network {
  calls = 0;
  readonly #world: World;
  #tableDownUntil = 0;

  constructor(world: World) {
    const { dice, faults, timeline } = world;
    this.#world = world;
    world.listen(({ kind }) => {
      if (kind !== 'second' || timeline.now < this.#tableDownUntil) return;
      if (faults.strikes('table-outage', 'table')) {
        this.#tableDownUntil = timeline.now + faults.lasting(dice.between(5, 80) * SECOND);
      }
    });
  }

  /** `land` does the call's work. It runs once for each attempt that arrives, which may be none or several. */
  send<T extends Output>(call: Call, land: () => T): Promise<T> {
    const { dice, timeline } = this.#world;
    this.calls++;
    return new Promise((resolve, reject) => {
      const attempt = (attempts: number): void =>
        this.#attempt(call, land, (result) => {
          if ('output' in result) {
            result.output.$metadata.attempts = attempts;
            resolve(result.output);
          } else if (result.error instanceof Injected && attempts < ATTEMPTS[call.service]) {
            timeline.after(dice.between(0, backoffMs(attempts, SDK_BACKOFF)), () =>
              call.by.resume(() => attempt(attempts + 1)),
            );
          } else reject(result.error);
        });
      attempt(1);
    });
  }

  #attempt<T>(call: Call, land: () => T, hear: (result: Result<T>) => void): void {
    const { dice, faults, timeline } = this.#world;
    const { by } = call;
    const strikes = (fault: Parameters<typeof faults.strikes>[0]) => faults.strikes(fault, by.name);
    const leg = () => (strikes('slow-call') ? faults.lasting(dice.spread(20, 3900)) : dice.spread(1, 12));
    const reply = (ms: number, result: Result<T>) => timeline.after(ms, () => by.resume(() => hear(result)));
    const arrive = (ms: number, then?: (result: Result<T>) => void) =>
      timeline.after(ms, () => {
        const result = this.#land(call, land);
        then?.(result);
      });
    const broken = () => faults.lasting(dice.chance(0.2) ? TIMEOUT_MS : dice.spread(5, 500));

    if (strikes('crash')) {
      if (dice.chance(0.5)) arrive(leg());
      by.crash();
    } else if (strikes('late-landing')) {
      arrive(faults.lasting(dice.spread(200, 90 * SECOND)));
      if (dice.chance(0.5)) by.crash();
      else reply(broken(), { error: new Injected('TimeoutError') });
    } else if ((call.service === 'dynamodb' && timeline.now < this.#tableDownUntil) || strikes('throttle')) {
      reply(leg(), { error: new Injected('ThrottlingException') });
    } else if (strikes('lost-reply')) {
      arrive(leg(), () => reply(broken(), { error: new Injected('TimeoutError') }));
    } else {
      arrive(leg(), (result) => reply(leg(), result));
    }
  }

  #land<T>(call: Call, land: () => T): Result<T> {
    const { trace } = this.#world;
    trace.note(call.by.name, `${call.operation} ${subjectOf(call.command.input)}`);
    try {
      return { output: land() };
    } catch (error) {
      // What a service answers has `$metadata`. Anything else is a request that AWS would refuse outright.
      if (error instanceof Error && '$metadata' in error) trace.note(call.by.name, `  ${error.name}`);
      else this.#world.violate('aws-accepts', `${call.operation}: ${error}`);
      return { error };
    }
  }
}

interface Named {
  Key?: string | Record<string, { S?: string }>;
  Item?: Record<string, { S?: string }>;
  UpdateExpression?: string;
  ExpressionAttributeNames?: Record<string, string>;
  ExpressionAttributeValues?: Record<string, { S?: string }>;
  Entries?: { MessageBody?: string }[];
}

/** What a call is about, for the trace. */
function subjectOf(input: Named): string {
  const { Key, Item, Entries, UpdateExpression = '' } = input;
  if (typeof Key === 'string') return Key;
  if (Entries) return Entries.map(({ MessageBody }) => MessageBody).join(' ');
  const key = Key ?? Item;
  const values = key ? [key.pk, key.sk, key.revision] : Object.values(input.ExpressionAttributeValues ?? {});
  const names = Object.values(input.ExpressionAttributeNames ?? {});
  return [...values.flatMap((value) => value?.S ?? []), UpdateExpression.slice(0, 24), ...names].join(' ');
}
