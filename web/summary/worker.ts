import { parseSummary } from './parse.ts';
import type { Source } from './parser.ts';

addEventListener('message', ({ data }: MessageEvent<Source>) =>
  postMessage(parseSummary(data.text, data.isComment)),
);
