/** The git service's part of the topology: what it uses, and how each cell's is named. */
import { type FunctionSpec, GIT_QUEUE_NAMES } from './topology.ts';

export const GIT_SERVICE: Pick<FunctionSpec, 'triggers' | 'uses'> = {
  triggers: [],
  uses: {
    polls: GIT_QUEUE_NAMES,
    sendsTo: ['triggers', 'hooks', 'intake', 'runs', ...GIT_QUEUE_NAMES],
    buckets: { git: 'read-write-delete', runs: 'read-write' },
    // A mirror's credential, and the GitHub App's key.
    key: ['open'],
  },
};

/** No tenant's name can take the place of a cell's, which lies one level further down. */
export function cellHostOf(domain: string, cell: string): string {
  return `${cell}.cells.${domain}`;
}
