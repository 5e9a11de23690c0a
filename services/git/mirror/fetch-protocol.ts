/** The client's side of a fetch, in version 0 of the protocol, which every host speaks. https://git-scm.com/docs/pack-protocol */

import type { ByteReader } from '../../../cells/git/disk/byte-reader.ts';
import { size } from '../../../protocol/core/numbers.ts';
import { LENGTH_BYTES, packet, section } from '../wire/pkt-line.ts';

/** Its message is for the tenant to read. */
export class SourceFailed extends Error {
  override readonly name = 'SourceFailed';
}

export interface Advertisement {
  refs: Map<string, string>;
  /** The ref that HEAD names. */
  head?: string;
  capabilities: Set<string>;
}

/** Three million refs. Most of a large repository's on GitHub are those of pull requests. */
const ADVERTISEMENT_BYTES = 200 * 1024 ** 2;
/** Framing, acknowledgements and progress. Those of a pack of 2 GiB take about 2 MiB. */
const BESIDE_PACK_BYTES = 32 * 1024 ** 2;
const SIDEBAND = 'side-band-64k';
const USED = [SIDEBAND, 'multi_ack_detailed', 'ofs-delta', 'thin-pack', 'no-progress'];
const BANDS = { data: 1, error: 3 };

/** Nothing for a flush. */
async function readPacket(reader: ByteReader): Promise<Buffer | undefined> {
  const digits = (await reader.take(LENGTH_BYTES)).toString('latin1');
  const length = /^[0-9a-f]{4}$/i.test(digits) ? Number.parseInt(digits, 16) : -1;
  if (length === 0) return undefined;
  if (length < LENGTH_BYTES) throw new SourceFailed("the source's answer is not in git's packet format");
  const content = await reader.take(length - LENGTH_BYTES);
  if (content.toString('latin1', 0, 4) === 'ERR ') throw saidBySource(content.subarray(4));
  return content;
}

const saidBySource = (text: Buffer): SourceFailed => new SourceFailed(`the source says: ${text}`);

async function* linesToFlush(reader: ByteReader): AsyncGenerator<string> {
  for (let line = await readPacket(reader); line; line = await readPacket(reader)) {
    if (reader.position > ADVERTISEMENT_BYTES)
      throw new SourceFailed(`the source's list of refs is longer than ${size(ADVERTISEMENT_BYTES)}`);
    yield line.toString().replace(/\n$/, '');
  }
}

export async function readAdvertisement(
  reader: ByteReader,
  wanted: (ref: string) => boolean,
  most: number,
): Promise<Advertisement> {
  // The first section names the service.
  for await (const _ of linesToFlush(reader));
  const refs = new Map<string, string>();
  let offered: string[] = [];
  for await (const line of linesToFlush(reader)) {
    const [entry = '', listed] = line.split('\0');
    offered = listed?.split(' ') ?? offered;
    const [id = '', ref = ''] = entry.split(' ');
    if (id === 'shallow')
      throw new SourceFailed('the source is a shallow clone, and lacks a part of its history');
    if (!/^[0-9a-f]{40}$/.test(id)) throw new SourceFailed("the source's object ids are not SHA-1's");
    if (wanted(ref)) refs.set(ref, id);
    if (refs.size > most)
      throw new SourceFailed(`the source has more than the ${most} refs that a repository may have`);
  }
  const head = offered.find((each) => each.startsWith('symref=HEAD:'))?.slice('symref=HEAD:'.length);
  return { refs, head, capabilities: new Set(offered) };
}

/** It negotiates in one round, since a mirror has nothing that its source never had. */
export function fetchRequest(capabilities: Set<string>, wants: string[], haves: string[]): string {
  if (!capabilities.has(SIDEBAND)) throw new SourceFailed(`the source does not offer ${SIDEBAND}`);
  const used = USED.filter((each) => capabilities.has(each)).join(' ');
  const wanting = section(wants.map((id, n) => (n === 0 ? `want ${id} ${used}` : `want ${id}`)));
  return [wanting, ...haves.map((id) => packet(`have ${id}\n`)), packet('done\n')].join('');
}

/** Acknowledgements and progress are passed over. */
export async function* packIn(reader: ByteReader): AsyncGenerator<Buffer> {
  let packBytes = 0;
  for (let content = await readPacket(reader); content; content = await readPacket(reader)) {
    if (content[0] === BANDS.error) throw saidBySource(content.subarray(1));
    if (content[0] === BANDS.data) {
      packBytes += content.length - 1;
      yield content.subarray(1);
    }
    if (reader.position - packBytes > BESIDE_PACK_BYTES)
      throw new SourceFailed(`the source has sent more than ${size(BESIDE_PACK_BYTES)} beside its pack`);
  }
}
