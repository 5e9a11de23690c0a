/** Time and chance are passed in, so that tests and the simulator drive the real code. */

export interface Clock {
  now(): number;
  sleep(ms: number): Promise<void>;
}

/** Returns that many unguessable bytes. */
export type Random = (bytes: number) => Uint8Array;
