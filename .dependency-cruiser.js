// Which folder may import which. Type imports count. docs/architecture.md says what each folder holds.
import { readdirSync } from 'node:fs';

/** Each folder's layers, from the bottom up. A layer imports only from those before it. `.` is the folder's own files. */
const LAYERS = {
  cells: 'platform tenancy identity repositories git search ci sources pulls webhooks access lifecycle',
  'cells/platform': 'runtime crypto network config store . audit',
  'cells/ci': `secrets scheduler groups runs jobs fleet usage oidc github-token archives artifacts cache views logs checks
    payloads dispatch orchestrator intake`,
  'cells/ci/fleet': 'policy providers .',
  'cells/git': 'core log disk merge receive lfs upkeep . releases',
  'cells/identity': 'people . sign-in',
  'cells/pulls': 'core reviews requirements merging queue .',
  'cells/pulls/queue': 'decisions worker hosted .',
  'cells/repositories': 'hosted . mirrors',
  'cells/search': 'query symbols . core embedded opensearch places state indexing answering instance',
  'cells/search/query': 'patterns files .',
  'cells/sources': 'schedules triggers github hosted .',
  cli: 'core display session repository backup snapshot event run commands .',
  forge: '. github',
  functions: 'adapters endpoints .',
  lib: 'parts providers git .',
  local: 'core data emulators host . demo',
  protocol: 'core git search pulls ci admin client',
  router: '. github',
  runner: 'core output processes git home workspace checkout gateway containers actions job steps lease .',
  scripts: '. sim bench',
  'scripts/bench': 'core rig programs warm-pool git merge-queue search .',
  'scripts/sim': 'core merge-queue scenario world aws workload oracle .',
  'services/git/rest': 'plumbing shapes core routes pulls browse .',
  'services/git': 'cache core wire commands lfs mirror workers rest relay http ssh .',
  web: 'styles api parts sign-in shell summary code pulls runs run job tenant people operator .',
  'web/code': 'core highlight search history repositories files refs diff .',
  'web/pulls': 'core comments merging conversation files lists .',
  workflow: 'core expressions parse plan lint',
};

const TOPOLOGY = [
  'cells/platform/config/',
  'cells/platform/runtime/',
  'router/topology.ts',
  'router/config.ts',
];

/** What each top folder may import besides its own files. `scripts/` may import anything. */
const MAY_IMPORT = {
  protocol: [],
  workflow: [],
  canary: ['protocol/'],
  forge: ['protocol/'],
  cells: ['protocol/', 'workflow/', 'forge/'],
  // The router keeps a table, a bucket, a key and an audit log of its own as a cell does.
  router: ['protocol/', 'forge/', 'cells/platform/'],
  functions: ['protocol/', 'canary/', 'cells/', 'router/'],
  lib: [
    ...TOPOLOGY,
    'protocol/',
    'workflow/core/',
    'canary/config.ts',
    'cells/ci/fleet/providers/grants.ts',
    'waggle.config.ts',
  ],
  services: ['protocol/', 'forge/', 'cells/', 'functions/adapters/'],
  runner: ['protocol/', 'workflow/'],
  local: [...TOPOLOGY, 'protocol/', 'functions/', 'services/', 'runner/'],
  preflight: [...TOPOLOGY, 'protocol/'],
  recovery: [...TOPOLOGY, 'protocol/'],
  cli: ['protocol/', 'workflow/', 'canary/', 'runner/', 'local/', 'preflight/', 'recovery/', 'package.json'],
  web: ['protocol/', 'workflow/'],
};

const rule = (name, from, to) => ({ name, severity: 'error', from, to });

function layerRules([folder, listed]) {
  const layers = listed.split(/\s+/);
  const entries = readdirSync(new URL(folder, import.meta.url), { withFileTypes: true });
  const unlisted = entries.find((entry) => entry.isDirectory() && !layers.includes(entry.name));
  if (unlisted)
    throw new Error(`${folder}/${unlisted.name}/ has no place among the layers in .dependency-cruiser.js`);
  const pathOf = (layer) => (layer === '.' ? `^${folder}/[^/]+$` : `^${folder}/${layer}/`);
  return layers
    .slice(0, -1)
    .map((layer, n) =>
      rule('no-higher-layer', { path: pathOf(layer) }, { path: layers.slice(n + 1).map(pathOf) }),
    );
}

function topFolderRule([folder, allowed]) {
  const pathNot = [`${folder}/`, ...allowed].map((place) => `^${place}`);
  return rule('no-foreign-folder', { path: `^${folder}/` }, { dependencyTypes: ['local'], pathNot });
}

export default {
  forbidden: [
    // Types vanish before the code runs, so within one folder they may refer to each other.
    rule('no-file-cycle', {}, { circular: true, viaOnly: { dependencyTypesNot: ['type-only'] } }),
    // For subfolders of a folder that is not listed above.
    { ...rule('no-folder-cycle', { pathNot: 'node_modules' }, { circular: true }), scope: 'folder' },
    ...Object.entries(LAYERS).flatMap(layerRules),
    ...Object.entries(MAY_IMPORT).map(topFolderRule),
    // These run where there are no AWS credentials.
    rule('no-aws-sdk', { path: '^(protocol|workflow|canary|runner|cli|web)/' }, { path: '@aws-sdk/' }),
    // So that the other commands start without them.
    rule(
      'only-on-demand',
      { path: '^cli/' },
      { path: '^(runner|local|preflight|recovery)/', dependencyTypesNot: ['dynamic-import', 'type-only'] },
    ),
    // So that `waggle run` never loads the git service.
    rule(
      'git-service-on-demand',
      { path: '^(cli|local)/', pathNot: '^local/host/git\\.ts$' },
      { path: '^(services/|local/host/git\\.ts$)', dependencyTypesNot: ['dynamic-import', 'type-only'] },
    ),
    // So that a heartbeat's function starts without what only members' routes need.
    rule(
      'no-subjects-for-runners',
      { path: '^functions/(runner-api|tokens)\\.ts$' },
      { path: '^cells/access/subjects\\.ts$', reachable: true },
    ),
  ],
  options: {
    tsPreCompilationDeps: true,
    doNotFollow: { path: 'node_modules' },
    skipAnalysisNotInRules: true,
  },
};
