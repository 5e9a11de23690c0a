const KiB = 1024;
const MiB = 1024 * KiB;

/** What the API refuses. Lambda carries 6 MB each way, so every body stays well under that. */
export const LIMITS = {
  requestBytes: 4 * MiB,
  jsonDepth: 100,
  /** Parsed, each takes up to 60 bytes, and a function may hold ten events at once. */
  jsonValues: 250_000,
  workflowFiles: 300,
  changedFiles: 3000,
  /** What an event may narrow its runs to. Each is compared with every job. */
  chosenJobs: 100,
  chosenMatrixKeys: 20,
  chosenMatrixValues: 256,
  snapshotPartBytes: 8 * MiB,
  snapshotParts: 256,
  /** The JSON of one log chunk. */
  logChunkBytes: 1 * MiB,
  /** In one heartbeat. */
  packedChunks: 16,
  /** One attempt's log, as JSON. The runner drops what its steps print beyond either. */
  logBytes: 256 * MiB,
  logLines: 5_000_000,
  /** A job's own item lasts no longer. */
  logRetentionDays: 90,
  /** The names and values of all outputs of one job. */
  outputBytes: 1 * MiB,
  /** All step summaries of one job. */
  summaryBytes: 1 * MiB,
  annotations: 50,
  annotationCharacters: 4096,
  secretBytes: 48 * KiB,
  /** Secrets, and likewise variables, of one tenant, repository, environment or event. */
  valuesPerScope: 1000,
  valueBytesPerScope: 512 * KiB,
  /** A tenant with this many secrets and variables in all gets no new scope. */
  valuesPerTenant: 100_000,
  /** Of a tenant, or of a shared pool. As many again stay listed once they have expired or been revoked. */
  tokens: 1000,
  /** Of one user, and likewise. */
  personalTokens: 100,
  personalTokenDays: 366,
  /** That one token is narrowed to. */
  tokenRepositories: 100,
  users: 10_000,
  keysPerUser: 50,
  /** Of one repository. */
  deployKeys: 100,
  /** The rules of one repository, the checks that they name in all, and the approvals that one may ask for. */
  protections: 100,
  requiredChecks: 200,
  requiredApprovals: 10,
  codeOwnersBytes: 3 * MiB,
  grantsPerUser: 1000,
  /** A tenant's teams and all their grants are one item. */
  teams: 1000,
  teamGrants: 20_000,
  /** Those of a tenant that have rules, and the JSON of one repository's. */
  environments: 10_000,
  environmentBytes: 1 * MiB,
  /** Users, and likewise teams, of one environment. */
  reviewers: 20,
  waitTimerDays: 30,
  /** Cache entries and artifacts that one job has begun to upload, and not finished. */
  openUploads: 100,
  /** In the merge queue of one branch, which is one item. */
  mergeQueueEntries: 500,
  /** Of one hosted repository. */
  openPulls: 3000,
  repositoryLabels: 1000,
  /** Of one pull request: its labels, and the people and teams whose review it waits for. */
  pullLabels: 100,
  pullReviewers: 100,
  /** Its comments, reviews and events together, and the text of its comments and reviews. */
  pullEntries: 10_000,
  pullTextBytes: 16 * MiB,
  /** That one pull request may have, to be merged by a rebase. */
  rebasedCommits: 250,
  /** For git to merge a pull request with its base, and to rebase all its commits. */
  mergeSeconds: 30,
  rebaseSeconds: 120,
} as const;
