import { changeRoutes } from './browse/changes.ts';
import { checkRoutes } from './browse/checks.ts';
import { linkRoutes } from './browse/links.ts';
import { mergeQueueRoutes } from './browse/merge-queue.ts';
import { readingRoutes } from './browse/reading.ts';
import { reviewRoutes } from './browse/reviewing.ts';
import { searchRoutes } from './browse/search.ts';
import { pullRequestRoutes } from './pulls/routes.ts';
import { accountRoutes } from './routes/accounts.ts';
import { assetRoutes } from './routes/assets.ts';
import { checkRunRoutes } from './routes/check-runs.ts';
import { commitRoutes } from './routes/commits.ts';
import { contentRoutes } from './routes/contents.ts';
import { dispatchRoutes } from './routes/dispatches.ts';
import { downloadRoutes } from './routes/downloads.ts';
import { objectRoutes } from './routes/objects.ts';
import { pushedRoute } from './routes/pushed.ts';
import { refLogRoutes } from './routes/ref-log.ts';
import { refRoutes } from './routes/refs.ts';
import { releaseRoutes } from './routes/releases.ts';
import { repositoryRoutes } from './routes/repositories.ts';
import { requirementsRoute } from './routes/requirements.ts';
import { statusRoutes } from './routes/statuses.ts';
import { verifyRoute } from './routes/verify.ts';

export const ROUTES = [
  ...accountRoutes,
  ...repositoryRoutes,
  ...refRoutes,
  ...objectRoutes,
  ...commitRoutes,
  ...contentRoutes,
  ...downloadRoutes,
  ...statusRoutes,
  ...checkRunRoutes,
  ...releaseRoutes,
  ...assetRoutes,
  ...dispatchRoutes,
  ...pullRequestRoutes,
  ...readingRoutes,
  ...changeRoutes,
  ...checkRoutes,
  ...reviewRoutes,
  ...linkRoutes,
  ...searchRoutes,
  ...mergeQueueRoutes,
  ...refLogRoutes,
  pushedRoute,
  verifyRoute,
  requirementsRoute,
];
