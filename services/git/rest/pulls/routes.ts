import { changeRoutes } from './changes.ts';
import { commentRoutes } from './comments.ts';
import { labelRoutes } from './labels.ts';
import { listRoutes } from './lists.ts';
import { mergingRoutes } from './merging.ts';
import { pullRoutes } from './pulls.ts';
import { reviewerRoutes } from './reviewers.ts';
import { reviewRoutes } from './reviews.ts';
import { threadRoutes } from './threads.ts';

export const pullRequestRoutes = [
  ...pullRoutes,
  ...listRoutes,
  ...changeRoutes,
  ...mergingRoutes,
  ...labelRoutes,
  ...commentRoutes,
  ...reviewRoutes,
  ...reviewerRoutes,
  ...threadRoutes,
];
