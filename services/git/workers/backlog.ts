/** The messages that wait on one instance, and whose turn it is. Pure. */

export interface Turn<Item> {
  tenant: string;
  subject: string;
  items: [Item, ...Item[]];
}

export class Backlog<Item> {
  readonly #concurrency: number;
  readonly #perTenant: number;
  /** By tenant, the least recently served first, and then by subject. */
  readonly #waiting = new Map<string, Map<string, Turn<Item>>>();
  readonly #running = new Set<Turn<Item>>();

  constructor(concurrency: number, perTenant = concurrency / 2) {
    this.#concurrency = concurrency;
    this.#perTenant = perTenant;
  }

  add(tenant: string, subject: string, item: Item): void {
    const subjects = this.#waiting.get(tenant) ?? new Map<string, Turn<Item>>();
    this.#waiting.set(tenant, subjects);
    const turn = subjects.get(subject);
    if (turn) turn.items.push(item);
    else subjects.set(subject, { tenant, subject, items: [item] });
  }

  /** Nothing if there is no room, or if all that waits must wait. */
  start(): Turn<Item> | undefined {
    if (this.#running.size >= this.#concurrency) return undefined;
    for (const [tenant, subjects] of this.#waiting) {
      const own = [...this.#running].filter((turn) => turn.tenant === tenant);
      if (own.length >= this.#perTenant) continue;
      const turn = subjects.values().find(({ subject }) => own.every((other) => other.subject !== subject));
      if (!turn) continue;
      subjects.delete(turn.subject);
      this.#waiting.delete(tenant);
      if (subjects.size > 0) this.#waiting.set(tenant, subjects);
      this.#running.add(turn);
      return turn;
    }
    return undefined;
  }

  end(turn: Turn<Item>): void {
    this.#running.delete(turn);
  }
}
