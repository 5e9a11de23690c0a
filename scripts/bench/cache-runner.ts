/** The `cache` benchmark's runner, which tells its parent how much memory it has held at most. */
import { join } from 'node:path';
import { runAgent } from '../../runner/agent.ts';

const [url = '', folder = ''] = process.argv.slice(2);
process.on('message', () => process.send?.((process.resourceUsage().maxRSS * 1024) / 1e6));
process.on('disconnect', () => process.exit());

await runAgent({
  url,
  token: process.env.WAGGLE_TOKEN ?? '',
  name: 'bench',
  workDir: join(folder, 'work'),
  stateDir: join(folder, 'state'),
  env: { PATH: process.env.PATH, HOME: folder, WAGGLE_ACTIONS_URL: `file://${folder}` },
  signal: new AbortController().signal,
});
