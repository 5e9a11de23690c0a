/** Collection never takes what a manifest needs, and in the end takes everything else. An entry never changes. */
import { Blob } from '../../../cells/ci/archives/blob.ts';
import { Manifest, objectKey } from '../../../cells/ci/archives/manifest.ts';
import { sha256 } from '../../../cells/platform/runtime/ids.ts';
import { CacheEntry } from '../../../protocol/ci/cache.ts';
import type { Invariant } from './invariant.ts';

export const collection: Invariant = ({ world, cell }, fail) => {
  const [manifests, blobs, entries] = [
    new Map<string, Manifest>(),
    new Map<string, Blob>(),
    new Map<string, string>(),
  ];
  const { objects, uploads } = cell.s3.cache;

  function check(manifest: Manifest): void {
    if (manifest.state !== 'kept') return;
    const blob = blobs.get(`blob#${manifest.tenant}#${manifest.sha256}`);
    const id = (blob?.holders.includes(manifest.id) && blob.copy) || manifest.id;
    const content = objects.get(objectKey({ ...manifest, id }));
    if (content === undefined) fail(`manifest ${manifest.id} needs the object ${id}, which is gone`);
    else if (manifest.sha256 && manifest.sha256 !== sha256(content).toString('hex')) {
      fail(`manifest ${manifest.id} leads to the object ${id}, which has another hash`);
    }
  }

  world.listen((fact) => {
    if (fact.kind === 'second') for (const manifest of manifests.values()) check(manifest);
    if (fact.kind !== 'write') return;
    const { pk, sk, item } = fact;
    const value = (): unknown => JSON.parse(item?.content?.S ?? '');
    if (pk.startsWith('manifest#')) {
      if (item) manifests.set(pk, Manifest.parse(value()));
      else manifests.delete(pk);
    } else if (pk.startsWith('blob#')) {
      blobs.set(pk, Blob.parse(value()));
    } else if (pk.startsWith('cache#') && item) {
      const { id, key } = CacheEntry.parse(value());
      if ((entries.get(pk + sk) ?? id) !== id) fail(`the entry ${key} of ${pk} was replaced`);
      entries.set(pk + sk, id);
    } else if (pk.startsWith('cache#')) {
      entries.delete(pk + sk);
    }
  });

  return {
    // An upload without a part, whose id never reached the cell, is left to the bucket's lifecycle rule.
    pending: () => [
      ...[...objects.keys()].map((key) => `the object ${key} is still stored`),
      ...[...uploads].flatMap(([id, part]) => (part === undefined ? [] : `${id} still holds a part`)),
      ...[...blobs].flatMap(([name, { holders }]) => holders.map((id) => `${name} is still held by ${id}`)),
    ],
  };
};
