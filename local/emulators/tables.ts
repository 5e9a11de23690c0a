/**
 * DynamoDB: dynalite's validation and actions, on our store in place of its server and LevelDB. The store answers at once,
 * so a whole operation is one transaction, and an item never parts from its index entries.
 */
/// <reference path="./dynalite.d.ts" />
import { Stream } from 'node:stream';
import validations from 'dynalite/validations/index.js';
import * as z from 'zod';
import type { Range, Section, Store } from '../data/store.ts';
import { AwsError, notEmulated } from './request.ts';
import { OPERATIONS } from './table-operations.ts';

type Done = (error?: unknown, value?: object) => void;

/** What dynalite throws for a request that DynamoDB refuses. */
const Refusal = z.object({
  statusCode: z.number(),
  body: z.object({ __type: z.string(), message: z.string().optional(), Message: z.string().optional() }),
});

export class Tables {
  readonly #store: Store;
  readonly #descriptions: Section<object>;
  /** The store, as dynalite's actions call it. */
  readonly #adapter: object;
  /** dynalite listens to a range only after it has asked for it, so the rows follow once its action has returned. */
  readonly #ranges: (() => void)[] = [];

  constructor(store: Store) {
    this.#store = store;
    this.#descriptions = store.section('tables');
    this.#adapter = {
      options: { maxItemSize: 400 * 1024, createTableMs: 0 },
      tableDb: {
        ...this.#asLevel(this.#descriptions),
        awsRegion: 'us-east-1',
        awsAccountId: '000000000000',
        put: (name: string, description: object, done: Done) => {
          // dynalite writes it a second time, from a timer, to make it active.
          if (Reflect.get(description, 'TableStatus') === 'CREATING') this.define(name, description);
          done();
        },
      },
      getTable: (name: string, ...rest: [Done] | [checkStatus: boolean, Done]) => {
        const description = this.#descriptions.get(name);
        if (!description) throw new AwsError(400, 'ResourceNotFoundException', `there is no table ${name}`);
        (rest.length === 1 ? rest[0] : rest[1])(null, description);
      },
      getItemDb: (table: string) => this.#asLevel(store.section(`items/${table}`)),
      getIndexDb: (_kind: string, table: string, index: string) =>
        this.#asLevel(store.section(`index/${table}/${index}`)),
    };
  }

  /** Adds a table from dynalite's own description of it. */
  define(name: string, description: object): void {
    this.#descriptions.put(name, { ...description, TableStatus: 'ACTIVE' });
  }

  run(operation: string, input: unknown): object {
    const known = OPERATIONS.get(operation);
    if (!known) throw notEmulated(`DynamoDB's ${operation}`);
    const { perform, rules } = known;
    try {
      const valid = validations.checkTypes(input, rules.types);
      validations.checkValidations(valid, rules.types, rules.custom, this.#adapter);
      return this.#store.transaction(() => {
        let outcome: { error: unknown; output?: object } | undefined;
        perform(this.#adapter, valid, (error, output) => {
          outcome = { error, output };
        });
        for (const emitRows of this.#ranges.splice(0)) emitRows();
        if (outcome?.output) return outcome.output;
        throw outcome?.error ?? new Error(`dynalite did not answer ${operation} at once`);
      });
    } catch (error) {
      const refusal = Refusal.safeParse(error).data;
      if (!refusal) throw error;
      const { __type, message, Message } = refusal.body;
      throw new AwsError(refusal.statusCode, __type, message ?? Message ?? '');
    }
  }

  #asLevel(section: Section<object>): object {
    return {
      lock: (_key: string, locked: (release: (done: Done) => Done) => void) => locked((done) => done),
      get: (key: string, done: Done) => done(null, section.get(key)),
      put(key: string, value: object, done: Done) {
        section.put(key, value);
        done();
      },
      del(key: string, done: Done) {
        section.delete(key);
        done();
      },
      createValueStream: (range: Range) => {
        let wanted = true;
        const stream = Object.assign(new Stream(), {
          destroy() {
            wanted = false;
          },
        });
        this.#ranges.push(() => {
          for (const [, value] of section.entries(range)) {
            stream.emit('data', value);
            if (!wanted) return;
          }
          stream.emit('end');
        });
        return stream;
      },
    };
  }
}
