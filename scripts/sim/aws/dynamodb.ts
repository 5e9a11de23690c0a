/** The cell's table: dynalite, with indexes that lag and batches that are left half done. */
import {
  BatchGetItemCommand,
  BatchWriteItemCommand,
  ConditionalCheckFailedException,
  type ServiceOutputTypes,
} from '@aws-sdk/client-dynamodb';
import type { Attributes } from '../../../cells/platform/store/item.ts';
import type { Writer } from '../world/facts.ts';
import type { World } from '../world/world.ts';
import { Engine, type Reply } from './engine.ts';
import { type IndexSpec, LaggingIndex } from './lagging-index.ts';
import type { Call } from './network.ts';
import { fromWire, type WireItem } from './wire.ts';

export class DynamoDb {
  readonly #world: World;
  readonly #engine: Engine;
  readonly #items = new Map<string, WireItem>();
  readonly #indexes: LaggingIndex[];
  readonly #cell: string;
  #writer: Writer = { name: '' };

  constructor(world: World, cell: string, indexes: IndexSpec[]) {
    this.#world = world;
    this.#cell = cell;
    this.#indexes = indexes.map((spec) => new LaggingIndex(world, spec));
    this.#engine = new Engine(
      { rows: this.#items, write: (key, item) => this.#commit(key, item) },
      this.#indexes,
    );
  }

  items(): Attributes[] {
    return [...this.#items.values()].map(fromWire);
  }

  answer({ operation, command, by }: Call): ServiceOutputTypes {
    this.#writer = by;
    if (command instanceof BatchGetItemCommand) return this.#getMany(command);
    if (command instanceof BatchWriteItemCommand) return this.#writeMany(command);
    const { Item, Items, Attributes, LastEvaluatedKey } = this.#run(operation, command.input);
    return {
      $metadata: {},
      Item: Item && fromWire(Item),
      Items: Items?.map(fromWire),
      Attributes: Attributes && fromWire(Attributes),
      LastEvaluatedKey: LastEvaluatedKey && fromWire(LastEvaluatedKey),
    };
  }

  #getMany({ input }: BatchGetItemCommand): ServiceOutputTypes {
    const [table = '', request] = Object.entries(input.RequestItems ?? {})[0] ?? [];
    const [now, left] = this.#split(request?.Keys ?? []);
    // Key by key, since dynalite shuffles a batch's answers with a chance that is not the seed's.
    const found = now.flatMap(
      (key) =>
        this.#run('BatchGetItem', { RequestItems: { [table]: { ...request, Keys: [key] } } }).Responses?.[
          table
        ] ?? [],
    );
    return {
      $metadata: {},
      Responses: { [table]: found.map(fromWire) },
      UnprocessedKeys: left.length > 0 ? { [table]: { ...request, Keys: left } } : {},
    };
  }

  #writeMany({ input }: BatchWriteItemCommand): ServiceOutputTypes {
    const [table = '', writes = []] = Object.entries(input.RequestItems ?? {})[0] ?? [];
    const [now, left] = this.#split(writes);
    this.#run('BatchWriteItem', { RequestItems: { [table]: now } });
    return { $metadata: {}, UnprocessedItems: left.length > 0 ? { [table]: left } : {} };
  }

  /** DynamoDB does at least one entry of a batch, or it throttles the whole call. */
  #split<T>(batch: T[]): [now: T[], left: T[]] {
    const { dice, faults } = this.#world;
    const entries = dice.shuffled(batch);
    const partial = entries.length > 1 && faults.strikes('partial-batch', this.#writer.name);
    const done = partial ? dice.between(1, entries.length - 1) : entries.length;
    return [entries.slice(0, done), entries.slice(done)];
  }

  #run(operation: string, input: object): Reply {
    const result = this.#engine.run(operation, input);
    if (!('body' in result)) return result;
    const { __type: type, message = type } = result.body;
    if (!type.endsWith('#ConditionalCheckFailedException')) throw new Error(message);
    throw new ConditionalCheckFailedException({ message, $metadata: { httpStatusCode: 400 } });
  }

  #commit(key: string, item: WireItem | undefined): void {
    const before = this.#items.get(key);
    const { pk, sk } = item ?? before ?? {};
    if (item) this.#items.set(key, item);
    else this.#items.delete(key);
    for (const index of this.#indexes) index.changed(key, before, item);
    if (!pk?.S || !sk?.S) return;
    this.#world.tell({
      kind: 'write',
      cell: this.#cell,
      pk: pk.S,
      sk: sk.S,
      item: item && fromWire(item),
      by: this.#writer,
    });
  }
}
