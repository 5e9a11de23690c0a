/** Every machine is tagged by the call that starts it, so none can exist that a sweep would not find. */

export const TAGS = { cell: 'waggle:cell', pool: 'waggle:pool', machine: 'waggle:machine' };

export function tagsOf(cell: string, pool: string, machine: string): [key: string, value: string][] {
  return [
    [TAGS.cell, cell],
    [TAGS.pool, pool],
    [TAGS.machine, machine],
    ['Name', `waggle-${cell}-${pool}`],
  ];
}
