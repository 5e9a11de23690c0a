import { Command, type ParseOptionsResult } from 'commander';
import { ApiError } from '../../protocol/core/errors.ts';
import { API_PATH } from '../../protocol/git/addresses.ts';
import { getGitAddresses } from '../../protocol/git/repository-routes.ts';
import {
  DEFAULT_MATCHES,
  QueryMistake,
  SEARCH_LIMITS,
  type SearchReply,
  searchCode,
} from '../../protocol/search/search.ts';
import { EXIT, type ExitCode } from '../core/bad-input.ts';
import { patiently } from '../core/patiently.ts';
import { matchLines, mistakeLines, noteOn } from '../display/matches.ts';
import { reportError } from '../display/report-error.ts';
import { painter, printJson } from '../display/text.ts';
import { callGitService } from '../session/git-api.ts';
import { ask, type RequestOptions } from '../session/request.ts';
import { type Exit, wholeNumber, withRequest } from './options.ts';

interface Options extends RequestOptions {
  limit: number;
  context?: number;
  caseSensitive?: boolean;
}

const HELP = `
Examples:
  waggle search 'parse_pin('
  waggle search '"fatal error" (language:go OR language:rust) NOT is:test'
  waggle search '/class \\w+Error/ path:src/**/*.ts repo:shop branch:next'
  waggle search symbol:parse_pin

Exit status, as grep's: 0 if a line matches, 1 if none does, 2 on any error.`;

/** A query such as `->` or `-path:test/` starts with a hyphen and is no option. A space before it tells Commander so. */
class SearchCommand extends Command {
  override parseOptions(args: string[]): ParseOptionsResult {
    return super.parseOptions(args.map((arg) => arg.replace(/^(?!--$|--?[a-z][\w-]*(=|$))-/i, ' -')));
  }
}

export function register(program: Command, exit: Exit): void {
  const command = new SearchCommand('search').copyInheritedSettings(program);
  withRequest(command)
    .description('search the code of all hosted repositories that you may read')
    .argument(
      '<QUERY...>',
      'terms, "strings", /regular expressions/, AND, OR, NOT and qualifiers, as on GitHub',
    )
    .option('--limit <N>', 'how many lines to find', wholeNumber(1, SEARCH_LIMITS.matches), DEFAULT_MATCHES)
    .option('-C, --context <N>', 'show N lines around each match', wholeNumber(0, SEARCH_LIMITS.contextLines))
    .option('-s, --case-sensitive', 'tell upper case from lower case')
    .addHelpText('after', HELP)
    .action(async (words: string[], options: Options) => {
      const query = words.join(' ').trimStart();
      exit(
        await search(query, options).then(
          (reply) => print(reply, options),
          (error) => report(error, query, command),
        ),
      );
    });
  program.addCommand(command);
}

async function search(q: string, options: Options): Promise<SearchReply> {
  const { limit, context, caseSensitive } = options;
  const { server } = await ask(options, getGitAddresses, {});
  // One character too many is enough to be told so, and many more would not fit in an address.
  const input = {
    q: q.slice(0, SEARCH_LIMITS.queryCharacters + 1),
    limit,
    context,
    case: caseSensitive && 'match',
  };
  const route = { method: 'GET', path: searchCode.path } as const;
  return patiently(
    () => callGitService(options, server + API_PATH, route, input, searchCode.reply),
    'briefly',
  );
}

function print(reply: SearchReply, { json, context }: Options): ExitCode {
  if (json) {
    const matches = reply.matches.map(({ repository, commit, path, line, text, omitted, context }) => {
      return { repository, commit, path, line, text, omitted, context };
    });
    printJson({ matches, complete: reply.complete });
  } else {
    const layout = { headings: process.stdout.isTTY, gaps: Boolean(context), paint: painter(process.stdout) };
    if (reply.matches.length > 0) console.log(matchLines(reply.matches, layout).join('\n'));
    const note = noteOn(reply);
    if (note) console.error(`waggle: ${note}`);
  }
  return reply.matches.length > 0 ? EXIT.success : EXIT.failure;
}

/** Status 1 says that nothing matches, so here even an unreachable server gives 2. */
function report(error: unknown, query: string, command: Command): ExitCode {
  const mistake = error instanceof ApiError ? QueryMistake.safeParse(error.cause).data : undefined;
  if (mistake) console.error(`waggle: ${mistakeLines(query, mistake).join('\n')}`);
  else reportError(error, command);
  return EXIT.badInput;
}
