/** The pages of pull requests. They are loaded together. */
export { ConversationPage } from './conversation/conversation-page.tsx';
export { ChecksPage } from './files/checks-page.tsx';
export { CommitsPage } from './files/commits-page.tsx';
export { FilesPage } from './files/files-page.tsx';
export { MyPullsPage } from './lists/my-pulls-page.tsx';
export { NewPullPage } from './lists/new-pull-page.tsx';
export { PullsPage } from './lists/pulls-page.tsx';
export { ProtectionPage } from './merging/protection-page.tsx';
export { QueuePage } from './merging/queue-page.tsx';
export { PullFrame } from './pull-frame.tsx';
