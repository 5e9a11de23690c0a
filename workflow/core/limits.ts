const KiB = 1024;

/** Parsing and planning run in a cell that tenants share, so every loop over their input has a bound. */
export const LIMITS = {
  // GitHub's own.
  depth: 50,
  idCharacters: 99,
  expressionCharacters: 21_000,
  /** They become the arguments of one `format` call. */
  expressionsInValue: 254,
  /** Text and data that the expressions of one value may produce. */
  resultCharacters: 10 * KiB * KiB,
  matrixJobs: 256,
  jobNameCharacters: 100,
  concurrencyGroupCharacters: 400,
  /** The outermost workflow counts as the first level. */
  callLevels: 10,
  calledWorkflows: 50,

  // Ours. For scale: a large real workflow of 56 KB has 2,100 nodes.
  fileCharacters: 512 * KiB,
  yamlTokens: 200_000,
  /** These four count what aliases expand to. */
  nodes: 50_000,
  expandedCharacters: 2 * KiB * KiB,
  expressions: 20_000,
  /** The characters of all expressions and conditions. Each takes up to 170 bytes once it is parsed. */
  expressionText: 256 * KiB,
  /** Of a workflow with those that it calls, and of a commit's workflows with theirs. See weight.ts. */
  runWeight: 8_000_000,
  commitWeight: 16_000_000,
  jobs: 1000,
  /** The inputs that a workflow declares, and likewise its secrets. */
  inputs: 500,
  schedules: 100,
  /** Roughly, the characters that expressions may read: for one value, or for planning one job. */
  evaluationSteps: 1_000_000_000,
  /** The same for a run's title and group. Intake has many runs under way at once. */
  titleSteps: 50_000_000,
  /** What planning one job holds at once: the outputs that it needs, its expressions' results and the inputs that it passes. */
  planCharacters: 32 * KiB * KiB,
  /** Combinations of a matrix that are tried against `exclude`. */
  matrixCombinations: 65_536,
  /** Values of `include` and `exclude`, times the combinations that they are compared with. */
  matrixComparisons: 5_000_000,
  /** The JSON of one job's `matrix` context. */
  matrixCharacters: 64 * KiB,
  /** A run's title or a job's name is cut off here. */
  titleCharacters: 512,
  labels: 100,
  labelCharacters: 256,
  patternCharacters: 1024,
  /** Steps of the pattern matcher, for all workflows of one event. */
  patternSteps: 100_000_000,
  /** 24 days, the most that a timer can wait. Authors write a larger time-out to mean none, so it counts as this. */
  timeoutMinutes: 24 * 24 * 60,
  previewJobs: 10_000,
  problems: 20,
  messageCharacters: 500,
} as const;
