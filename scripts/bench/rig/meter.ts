/** Counts every AWS call, in SDK middleware, and what DynamoDB would bill for it. */
import type { AttributeValue, ConsumedCapacity } from '@aws-sdk/client-dynamodb';
import type { Clients } from '../../../local/emulators/clients.ts';

type Item = Record<string, AttributeValue>;

/** The parts of any command's input that are read here. */
interface Input {
  Item?: Item;
  Key?: Item | string;
  UpdateExpression?: string;
  ConditionExpression?: string;
  ExpressionAttributeValues?: Item;
  QueueUrl?: string;
  Body?: { length?: number };
}

export interface Call {
  /** A function's name, `poller` for Lambda's own polling, or `runner`. */
  by: string;
  service: keyof Clients;
  command: string;
  input: Input;
}

const WRITES = new Set(['PutItem', 'UpdateItem', 'DeleteItem', 'BatchWriteItem']);

export class Meter {
  /** By `who service command`. */
  readonly calls = new Map<string, number>();
  readonly writeUnitsByItem = new Map<string, number>();
  readonly totals = { readUnits: 0, writeUnits: 0, fifoCalls: 0, storedBytes: 0 };
  /** Told of each call as it starts. */
  onCall?: (call: Call) => void;
  /** Asking for capacity units makes each call dearer, so the timed scenarios turn it off. */
  billing = true;
  readonly #dueAt = new Map<string, string>();
  readonly #listed = new Map<string, string>();

  reset(): void {
    this.calls.clear();
    this.writeUnitsByItem.clear();
    Object.assign(this.totals, { readUnits: 0, writeUnits: 0, fifoCalls: 0, storedBytes: 0 });
  }

  count(matching: RegExp = /./): number {
    return [...this.calls].reduce((sum, [name, count]) => sum + (matching.test(name) ? count : 0), 0);
  }

  note(call: Call): void {
    const name = `${call.by} ${call.service} ${call.command}`;
    this.calls.set(name, (this.calls.get(name) ?? 0) + 1);
    if (call.input.QueueUrl?.endsWith('.fifo')) this.totals.fifoCalls++;
    this.totals.storedBytes += call.input.Body?.length ?? 0;
    this.onCall?.(call);
  }

  instrument(clients: Clients, by: string): void {
    const middleware =
      (service: keyof Clients) =>
      <Args extends { input: object }, Result extends { output: object }>(
        next: (args: Args) => Promise<Result>,
        { commandName = '' }: { commandName?: string },
      ) =>
      async (args: Args): Promise<Result> => {
        const call = { by, service, command: commandName.replace(/Command$/, ''), input: args.input };
        this.note(call);
        if (service !== 'dynamodb' || !this.billing) return next(args);
        try {
          const result = await next({ ...args, input: { ...args.input, ReturnConsumedCapacity: 'TOTAL' } });
          this.#bill(call, result.output);
          return result;
        } catch (error) {
          // A failed condition is billed too. It is taken for one unit, which nearly every item is.
          this.#bill(call, undefined);
          throw error;
        }
      };
    const options = { step: 'initialize', name: 'meter' } as const;
    clients.dynamodb.middlewareStack.add(middleware('dynamodb'), options);
    clients.sqs.middlewareStack.add(middleware('sqs'), options);
    clients.s3.middlewareStack.add(middleware('s3'), options);
  }

  #bill(
    { command, input }: Call,
    output: { ConsumedCapacity?: ConsumedCapacity | ConsumedCapacity[] } | undefined,
  ): void {
    const reported = [output?.ConsumedCapacity ?? []]
      .flat()
      .reduce((sum, part) => sum + (part.CapacityUnits ?? 0), 0);
    if (!WRITES.has(command)) {
      this.totals.readUnits += Math.max(reported, 0.5);
      return;
    }
    const units = Math.max(reported, 1);
    const key = input.Item ?? (typeof input.Key === 'object' ? input.Key : undefined);
    const item = key && `${key.pk?.S} ${key.sk?.S}`;
    this.totals.writeUnits += units + (item && output ? this.#indexWrites(item, command, input) : 0);
    if (item && output) this.totals.writeUnits += this.#listingWrites(item, input);
    if (item) this.writeUnitsByItem.set(item, (this.writeUnitsByItem.get(item) ?? 0) + units);
  }

  /** The emulator leaves these out: one to enter or leave the due index, two to move in it. */
  #indexWrites(
    item: string,
    command: string,
    { Item, UpdateExpression = '', ExpressionAttributeValues }: Input,
  ): number {
    const before = this.#dueAt.get(item);
    const kept =
      !UpdateExpression.includes('dueAt') || (UpdateExpression.includes('if_not_exists(dueAt') && before);
    const after =
      command !== 'UpdateItem' ? Item?.dueAt?.N : kept ? before : ExpressionAttributeValues?.[':dueAt']?.N;
    if (after) this.#dueAt.set(item, after);
    else this.#dueAt.delete(item);
    return after === before ? 0 : Number(Boolean(before)) + Number(Boolean(after));
  }

  /** And these: one when an item enters its tenant's index, and one each time that its entry there changes. */
  #listingWrites(item: string, { Item, ExpressionAttributeValues }: Input): number {
    if (!Item?.ownedBy && (this.#listed.has(item) || !ExpressionAttributeValues?.[':ownedBy'])) return 0;
    const [before, after] = [this.#listed.get(item), JSON.stringify(Item?.facets ?? null)];
    this.#listed.set(item, after);
    return Number(after !== before);
  }
}
