/** One function's instances. Each has caches of its own, takes one invocation at a time, and is frozen in between. */
import type { Context } from 'aws-lambda';
import type { FunctionName } from '../../../cells/platform/config/topology.ts';
import type { Host } from '../../../functions/adapters/connect.ts';
import type { Handler } from '../../../functions/adapters/lambda.ts';
import { lambdaContext, SPECS } from '../../../local/host/handlers.ts';
import type { RouterFunctionName } from '../../../router/topology.ts';
import { SKEW_MS } from '../core/faults.ts';
import { SECOND } from '../core/timeline.ts';
import type { World } from '../world/world.ts';
import { type Aws, clients, invocation } from './clients.ts';
import { watchfulLogger } from './logger.ts';

export interface Account {
  world: World;
  aws: Aws;
  /** Of its instances' names in the trace. */
  prefix: string;
}

export class Lambda<Event, Result> {
  readonly #account: Account;
  readonly #name: FunctionName | RouterFunctionName;
  readonly #create: (host: Host) => Handler<Event, Result>;
  readonly #context: Context;
  readonly #idle: Instance<Event, Result>[] = [];
  #instances = 0;

  constructor(
    account: Account,
    name: FunctionName | RouterFunctionName,
    create: (host: Host) => Handler<Event, Result>,
  ) {
    this.#account = account;
    this.#name = name;
    this.#create = create;
    this.#context = lambdaContext(name);
  }

  /** Undefined when the invocation crashed, threw or ran out of time. */
  async invoke(event: Event, token?: string): Promise<Result | undefined> {
    const instance =
      this.#idle.pop() ??
      new Instance(this.#account, `${this.#account.prefix}${this.#name}.${++this.#instances}`, this.#create);
    const timeoutMs = SPECS[this.#name].timeoutSeconds * SECOND;
    const result = await instance.run(event, this.#context, timeoutMs, token);
    if (instance.state !== 'dead') this.#idle.push(instance);
    return result;
  }
}

class Instance<Event, Result> {
  state: 'busy' | 'frozen' | 'dead' = 'frozen';
  readonly #account: Account;
  readonly #name: string;
  readonly #handler: Handler<Event, Result>;
  /** What an earlier invocation left under way goes on when the next one thaws the instance. */
  readonly #onThaw: (() => void)[] = [];
  #end: ((result?: Result) => void) | undefined;

  constructor(account: Account, name: string, create: (host: Host) => Handler<Event, Result>) {
    const { dice, faults, timeline } = account.world;
    const skew = faults.strikes('clock-skew', name) ? dice.between(-SKEW_MS, SKEW_MS) : 0;
    this.#account = account;
    this.#name = name;
    this.#handler = create({
      clients,
      logger: watchfulLogger(account.world, name),
      random: (count) => dice.bytes(count),
      clock: {
        now: () => timeline.now + (faults.over ? 0 : skew),
        sleep: (ms) => new Promise((resolve) => timeline.after(ms, () => this.#resume(resolve))),
      },
    });
  }

  run(event: Event, context: Context, timeoutMs: number, token?: string): Promise<Result | undefined> {
    const { aws, world } = this.#account;
    const { promise, resolve } = Promise.withResolvers<Result | undefined>();
    const end = (result?: Result): void => {
      if (this.state === 'busy') this.state = 'frozen';
      this.#end = undefined;
      resolve(result);
    };
    this.state = 'busy';
    this.#end = end;
    for (const act of this.#onThaw.splice(0)) act();
    world.timeline.after(timeoutMs, () => this.#end === end && this.#kill('timed out'));

    const by = {
      name: this.#name,
      token,
      resume: (act: () => void) => this.#resume(act),
      crash: () => this.#kill('crashed'),
    };
    invocation
      .run({ aws, by, functionName: context.functionName }, () => this.#handler(event, context))
      .then(end, (error: unknown) => {
        world.violate('no-surprise', `${this.#name} threw ${error}`);
        end();
      });
    return promise;
  }

  #resume(act: () => void): void {
    if (this.state === 'busy') act();
    else if (this.state === 'frozen') this.#onThaw.push(act);
  }

  #kill(why: string): void {
    this.#account.world.trace.note(this.#name, why);
    this.state = 'dead';
    this.#end?.();
  }
}
