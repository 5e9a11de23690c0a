/** Which addresses a tenant's URL may reach: the public ones, and the ranges that the operator allows. Pure. */
import ipaddr from 'ipaddr.js';
import { ApiError } from '../../../protocol/core/errors.ts';

/** All public IPv6 addresses are in it. What embeds an IPv4 address is outside it, or has a range of its own. */
const GLOBAL_UNICAST = ipaddr.parseCIDR('2000::/3');

const IN_WORDS: Record<string, string> = {
  loopback: 'loopback',
  linkLocal: 'link-local',
  private: 'private',
  uniqueLocal: 'private',
  carrierGradeNat: 'private',
};

/** Why `host` may not be reached at `address`, if it may not. It keeps to itself what a private name resolves to. */
export function objectionTo(host: string, address: string, allow: readonly string[]): string | undefined {
  // An IPv4 address mapped into IPv6 is judged as itself.
  const parsed = ipaddr.process(address);
  const isIn = (range: [ipaddr.IPv4 | ipaddr.IPv6, number]) =>
    range[0].kind() === parsed.kind() && parsed.match(range);
  const isPublic = parsed.range() === 'unicast' && (parsed.kind() === 'ipv4' || isIn(GLOBAL_UNICAST));
  if (isPublic || allow.some((range) => isIn(ipaddr.parseCIDR(range)))) return undefined;
  return `${host} is a ${IN_WORDS[parsed.range()] ?? 'reserved'} address, which a cell reaches only if the operator allows its range`;
}

/** The addresses of a host that needs no look-up. `hostname` is a URL's, so that every spelling of an address is one. */
export function knownAddresses(hostname: string): string[] | undefined {
  if (hostname.startsWith('[')) return [hostname.slice(1, -1)];
  if (ipaddr.IPv4.isValidFourPartDecimal(hostname)) return [hostname];
  return /(^|\.)localhost\.?$/.test(hostname) ? ['127.0.0.1', '::1'] : undefined;
}

/** Refuses, when it is given, an address that needs no look-up and could never be reached. */
export function refuseBarred(url: string, allow: readonly string[]): void {
  const { hostname } = new URL(url);
  const addresses = knownAddresses(hostname) ?? [];
  const objections = addresses.map((each) => objectionTo(hostname, each, allow));
  if (addresses[0] && objections.every(Boolean))
    throw new ApiError('invalid', objections[0] + adviceOn(addresses[0]));
}

/** Loopback is what somebody tries first on their own machine. */
function adviceOn(address: string): string {
  const parsed = ipaddr.process(address);
  if (parsed.range() !== 'loopback') return '';
  const range = `${parsed}/${parsed.kind() === 'ipv4' ? 32 : 128}`;
  return `. On your own machine, start it with "waggle up --allow-hooks-to ${range}"`;
}

/** Nothing may be sent there, whatever is tried. */
export class AddressBlocked extends Error {
  override readonly name = 'AddressBlocked';
}

/** Those that may be connected to. Throws if there is none. */
export function permitted(host: string, addresses: string[], allow: readonly string[]): string[] {
  const objections = addresses.map((address) => objectionTo(host, address, allow));
  const left = addresses.filter((_, index) => objections[index] === undefined);
  if (left.length === 0) throw new AddressBlocked(objections[0] ?? `${host} has no address`);
  return left;
}
