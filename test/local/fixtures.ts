import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll } from 'vitest';
import { createClients, destroyClients } from '../../local/emulators/clients.ts';
import { startEmulators } from '../../local/emulators/start.ts';

/** The emulators alone, for all of a file's tests, with the SDK's clients over a socket. */
export async function sharedEmulators() {
  const folder = mkdtempSync(join(tmpdir(), 'waggle-test-'));
  const emulators = startEmulators({ folder });
  const backend = await emulators.backend;
  const clients = createClients(backend, 'polling');
  afterAll(async () => {
    destroyClients(clients);
    await emulators.stop();
    rmSync(folder, { recursive: true });
  });
  return { ...clients, ...backend, folder };
}

/** The ways in which a file is damaged, by their names. Nothing means that it is deleted. */
export const DAMAGE = {
  deleted: () => undefined,
  emptied: () => Buffer.alloc(0),
  'cut in half': (bytes) => bytes.subarray(0, bytes.length / 2),
  garbled: (bytes) => bytes.map((byte, n) => (n >= bytes.length / 2 ? byte ^ 0x55 : byte)),
};
