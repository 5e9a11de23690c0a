import { MappingDefinition } from '@actions/workflow-parser/templates/schema/mapping-definition';
import { getWorkflowSchema } from '@actions/workflow-parser/workflows/workflow-schema';

const BRANCHES = ['branches', 'branches-ignore'];
const TAGS = ['tags', 'tags-ignore'];
const PATHS = ['paths', 'paths-ignore'];

/** The keys that each event heeds under `on`. Every other event heeds `types` alone. */
const KEYS: Record<string, string[]> = {
  push: [...BRANCHES, ...TAGS, ...PATHS],
  pull_request: ['types', ...BRANCHES, ...PATHS],
  pull_request_target: ['types', ...BRANCHES, ...PATHS],
  merge_group: ['types', ...BRANCHES],
  workflow_run: ['types', 'workflows', ...BRANCHES],
  workflow_dispatch: ['inputs'],
  workflow_call: ['inputs', 'secrets', 'outputs'],
};

/** Every key that some event has on GitHub. */
export const EVENT_KEYS = [...new Set(Object.values(KEYS).flat()), 'names', 'versions'];

const PULL_REQUEST_TYPES = ['opened', 'synchronize', 'reopened'];

/** Without `types`, an event that is not listed here starts a workflow on all of its activity types. */
export const DEFAULT_TYPES = new Map([
  ['pull_request', PULL_REQUEST_TYPES],
  ['pull_request_target', PULL_REQUEST_TYPES],
]);

export function keysOf(event: string): string[] {
  return KEYS[event] ?? ['types'];
}

/** Taken from GitHub's schema, so that a new event arrives with a new version of the parser. */
export function eventNames(): string[] {
  const definition = getWorkflowSchema().getDefinition('on-mapping-strict');
  return definition instanceof MappingDefinition ? Object.keys(definition.properties) : [];
}
