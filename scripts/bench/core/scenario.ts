export type Figures = Record<string, number>;

export interface Options {
  /** The absolute path of a repository to measure. */
  repo?: string;
  /** The absolute path of a folder to search. */
  corpus?: string;
  opensearchOnly?: boolean;
  /** The one figure to take. */
  only?: string;
}

export interface Scenario {
  /** By the name of a figure. */
  targets: Record<string, { atMost?: number; atLeast?: number }>;
  /** Those that it takes. */
  options?: (keyof Options)[];
  run(options: Options): Promise<Figures>;
}

/** By nearest rank. */
export function percentile(values: number[], rank: number): number {
  const value = values.toSorted((a, b) => a - b)[Math.ceil((rank / 100) * values.length) - 1];
  if (value === undefined) throw new Error('the benchmark took no samples');
  return value;
}

export function total(values: Iterable<number>): number {
  return [...values].reduce((sum, value) => sum + value, 0);
}

export function range(length: number): number[] {
  return Array.from({ length }, (_, index) => index);
}
