/** Git compares in memory, and takes a file above this size for binary. */
export const LIMITED = ['-c', 'core.bigFileThreshold=8m'];

/** How two commits are compared wherever people see the result, so that its lines and counts agree. */
export const DIFF = [...LIMITED, 'diff-tree', '-r', '--find-renames'];
