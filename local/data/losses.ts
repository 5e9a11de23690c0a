/**
 * Damage that leaves the rest of a data folder usable. It stops a start as any other does. But a user without a backup must
 * not lose everything over one log, and so can accept the loss, for one start.
 */
import { appendFileSync, existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { damaged } from './faults.ts';

export class Losses {
  readonly #consent: string;
  readonly #list: string;

  constructor(folder: string) {
    this.#consent = join(folder, 'accept-loss');
    this.#list = join(folder, 'lost.txt');
  }

  /** Throws unless the user has accepted losses. */
  report(file: string, problem: string): void {
    if (!existsSync(this.#consent)) {
      const remedy = `Restore the whole data folder from a backup. To start without what is lost, create the empty file ${this.#consent}`;
      throw damaged(file, problem, remedy);
    }
    appendFileSync(this.#list, `${new Date().toISOString()} ${file} ${problem}\n`);
  }

  /** Later damage is refused again. */
  stopAccepting(): void {
    rmSync(this.#consent, { force: true });
  }
}
