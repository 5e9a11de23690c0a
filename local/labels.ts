/** What this machine's runners answer to. `ubuntu-*` is what most workflows ask for, so it stands on any system. */
export const LOCAL_LABELS = [
  'ubuntu-*',
  'self-hosted',
  ...(process.platform === 'darwin' ? ['macos', 'macos-*'] : ['linux']),
  process.arch,
];
