/** The pages of repositories, but for those that show a diff. They are loaded together. */
import { RefsPage } from './refs/refs-page.tsx';

export { BlamePage } from './files/blame-page.tsx';
export { TreePage } from './files/tree-page.tsx';
export { HistoryPage } from './history/history-page.tsx';
export { ReleasePage, ReleasesPage } from './refs/releases-page.tsx';
export { ActionsPage } from './repositories/actions-page.tsx';
export { RepositoriesPage } from './repositories/repositories-page.tsx';
export { RepositoryFrame } from './repositories/repository-frame.tsx';
export { SearchPage } from './search/search-page.tsx';

export const BranchesPage = () => <RefsPage kind="branches" />;
export const TagsPage = () => <RefsPage kind="tags" />;
