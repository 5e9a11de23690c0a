/** Which folder may import what. docs/architecture.md gives the reasons. */
import { posix } from 'node:path';

interface Rule {
  /** Folders and files, besides the folder's own. */
  may: string[];
  /** Only with `import()` or `import type`, so that other commands start without them. */
  lazily?: string[];
  /** It runs where there are no AWS credentials. */
  noAws?: true;
}

const TOPOLOGY = [
  'cells/platform/config/topology.ts',
  'cells/platform/config/config.ts',
  'router/topology.ts',
  'router/config.ts',
];
/** The router keeps a table, a bucket, a key and an audit log of its own as a cell does. */
const PLUMBING = [
  'cells/platform/store/',
  'cells/platform/audit/',
  'cells/platform/config/topology.ts',
  'cells/platform/crypto/keyring.ts',
  'cells/platform/config/config.ts',
  'cells/platform/runtime/host.ts',
];

const RULES: Record<string, Rule> = {
  protocol: { may: [], noAws: true },
  workflow: { may: [], noAws: true },
  canary: { may: ['protocol/'], noAws: true },
  forge: { may: ['protocol/'] },
  cells: { may: ['protocol/', 'workflow/', 'forge/'] },
  router: { may: [...PLUMBING, 'protocol/', 'forge/'] },
  functions: { may: ['canary/', 'cells/', 'router/', 'protocol/'] },
  lib: {
    may: [
      ...TOPOLOGY,
      'cells/platform/runtime/metrics.ts',
      'cells/platform/runtime/provider.ts',
      'cells/platform/config/providers.ts',
      'cells/ci/fleet/providers/grants.ts',
      'router/topology.ts',
      'router/config.ts',
      'canary/config.ts',
      'protocol/',
      'workflow/core/unknown-names.ts',
      'waggle.config.ts',
    ],
  },
  runner: { may: ['protocol/', 'workflow/'], noAws: true },
  cli: {
    may: ['canary/', 'protocol/', 'workflow/', 'package.json'],
    lazily: ['runner/', 'local/'],
    noAws: true,
  },
  web: { may: ['protocol/', 'workflow/'], noAws: true },
  local: {
    may: [...TOPOLOGY, 'cells/platform/runtime/provider.ts', 'protocol/', 'functions/', 'runner/'],
  },
};

export const RULED_FOLDERS = Object.keys(RULES);

interface Import {
  /** A path from the repository's top, or a package. */
  target: string;
  kind: 'static' | 'dynamic' | 'type';
  local: boolean;
}

/** The formatter starts every import on a line of its own and gives it single quotes. */
const STATIC = /^(?:import|export) (type )?(?:[^;'=]*? from )?'([^']+)'/gm;
const DYNAMIC = /\bimport\(\s*'([^']+)'/g;

function importsOf(file: string, source: string): Import[] {
  const found = (specifier: string, kind: Import['kind']): Import => {
    const local = specifier.startsWith('.');
    return { target: local ? posix.join(posix.dirname(file), specifier) : specifier, kind, local };
  };
  return [
    ...source.matchAll(STATIC).map(([, type, specifier = '']) => found(specifier, type ? 'type' : 'static')),
    ...source.matchAll(DYNAMIC).map(([, specifier = '']) => found(specifier, 'dynamic')),
  ];
}

function breach(folder: string, rule: Rule, { target, kind, local }: Import): string | undefined {
  if (!local)
    return rule.noAws && target.startsWith('@aws-sdk/') ? `${folder}/ may not use the AWS SDK` : undefined;
  const within = (places: string[] = []) => places.some((place) => target.startsWith(place));
  if (within([`${folder}/`, ...rule.may])) return undefined;
  if (within(rule.lazily)) return kind === 'static' ? `${folder}/ may load it only with import()` : undefined;
  return `${folder}/ may import ${rule.may.join(', ') || 'no other folder'}`;
}

/** Types vanish before the code runs, so they close no cycle. */
function cycles(graph: Map<string, Import[]>): string[][] {
  const found: string[][] = [];
  const finished = new Set<string>();
  const visit = (file: string, trail: string[]): void => {
    if (finished.has(file)) return;
    if (trail.includes(file)) {
      found.push([...trail.slice(trail.indexOf(file)), file]);
      return;
    }
    for (const { target, kind } of graph.get(file) ?? [])
      if (kind !== 'type') visit(target, [...trail, file]);
    finished.add(file);
  };
  for (const file of graph.keys()) visit(file, []);
  return found;
}

/** Takes each source file's text by its path. Returns one line for each breach. */
export function checkImports(sources: Record<string, string>): string[] {
  const graph = new Map(Object.entries(sources).map(([file, source]) => [file, importsOf(file, source)]));
  const problems = cycles(graph).map((files) => `import cycle: ${files.join(' → ')}`);
  for (const [file, imports] of graph) {
    const [folder = ''] = file.split('/');
    const rule = RULES[folder];
    for (const imported of imports) {
      const why = rule && breach(folder, rule, imported);
      if (why) problems.push(`${file} imports ${imported.target}, but ${why}`);
    }
  }
  return problems;
}
