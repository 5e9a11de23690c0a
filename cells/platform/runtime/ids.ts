import { hash, timingSafeEqual } from 'node:crypto';
import type { Random } from './host.ts';

const ALPHABET = '0123456789abcdefghjkmnpqrstvwxyz';

function spell(bytes: Uint8Array): string {
  return bytes.reduce((id, byte) => id + ALPHABET[byte % ALPHABET.length], '');
}

/** Five bits a character. */
export function randomId(random: Random, length: number): string {
  return spell(random(length));
}

/** The same causes give the same id, so that repeating a piece of work creates nothing new. */
export function derivedId(length: number, ...causes: (string | number)[]): string {
  return spell(sha256(JSON.stringify(causes)).subarray(0, length));
}

export function sha256(text: string): Buffer {
  return hash('sha256', text, 'buffer');
}

/** Compares in constant time. */
export function hashesTo(token: string, sha256Hex: string): boolean {
  return timingSafeEqual(sha256(token), Buffer.from(sha256Hex, 'hex'));
}

/** An even spread of names over `0` to `count - 1`. */
export function shardOf(name: string, count: number): number {
  return sha256(name).readUInt32BE() % count;
}

/** From 0 up to, but not including, 1. */
export function chance(random: Random): number {
  return Buffer.from(random(4)).readUInt32BE() / 2 ** 32;
}
