import * as z from 'zod';

const Stats = z.object({
  _all: z.object({ primaries: z.object({ store: z.object({ size_in_bytes: z.int() }) }) }),
});

/** What one copy of the index with that id takes on the cluster's disks, as it is after indexing. */
export async function bytesInCluster(url: string, id: string): Promise<number> {
  const response = await fetch(`${url}/waggle.*.${id}/_stats/store`);
  return Stats.parse(await response.json())._all.primaries.store.size_in_bytes;
}
