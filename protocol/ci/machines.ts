/** What is particular to a runner that takes one job and is then destroyed. */
import * as z from 'zod';
import { Nothing, route } from '../core/route.ts';
import { SECRET_LENGTH } from '../core/tokens.ts';

export interface MachineName {
  pool: string;
  id: string;
}

export const MACHINE_ID_LENGTH = 12;

const TOKEN = new RegExp(
  `^wgl_machine_([a-z0-9-]{1,39})_([0-9a-z]{${MACHINE_ID_LENGTH}})_[0-9a-z]{${SECRET_LENGTH}}$`,
);

export function spellMachineToken({ pool, id }: MachineName, secret: string): string {
  return ['wgl', 'machine', pool, id, secret].join('_');
}

/** Whose single-use token this claims to be. */
export function machineOf(token: string): MachineName | undefined {
  const [, pool, id] = TOKEN.exec(token) ?? [];
  return pool && id ? { pool, id } : undefined;
}

export const leavePool = route({
  summary: 'Give up a single-use token that has claimed nothing, so that its machine is replaced at once',
  method: 'POST',
  path: '/v1/runner/leave',
  access: 'runner',
  input: z.strictObject({}),
  reply: Nothing,
});

export const handBackJob = route({
  summary: 'End the lease of a job that has been killed because its machine is being taken away',
  method: 'POST',
  path: '/v1/lease/hand-back',
  access: 'lease',
  input: z.strictObject({}),
  reply: Nothing,
});
