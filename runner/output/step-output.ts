import { readFileSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { messageOf } from '../../protocol/core/errors.ts';
import { fromCommand, fromProblem, type Places } from './annotations.ts';
import { type Command, mayHoldCommand, parseCommand } from './command-syntax.ts';
import type { JobLog } from './job-log.ts';
import type { LineReader } from './lines.ts';
import { type Matchers, parseMatcherFile } from './matchers.ts';

/** What a step can change, by command or by file. */
export interface Effects {
  setOutput(name: string, value: string): void;
  saveState(name: string, value: string): void;
  setEnv(name: string, value: string): void;
  addPath(directory: string): void;
}

interface StepOutputOptions {
  log: JobLog;
  matchers: Matchers;
  effects: Effects;
  places: Places;
  /** ACTIONS_ALLOW_UNSECURE_COMMANDS is set. */
  allowUnsecure: boolean;
}

/** These show in the log anyway, or must never. */
const UNECHOED = new Set(['add-mask', 'debug', 'notice', 'warning', 'error', 'stop-commands']);

/** These only show their text, and so get it masked before it is cut up and decoded. */
const SHOWN = new Set(['debug', 'group', 'notice', 'warning', 'error']);

type Handler = (command: Command, line: string) => void;

/** Reads one step's output: obeys workflow commands, applies problem matchers, and logs the rest. */
export class StepOutput implements LineReader {
  /** Why the step fails whatever its exit code: a command could not be obeyed. */
  failure: string | undefined;
  readonly #options: StepOutputOptions;
  #echo: boolean;
  #resumeToken: string | undefined;

  readonly #commands = new Map<string, Handler>(
    Object.entries({
      'add-mask': ({ data }, line) => this.#addMask(data, line),
      'stop-commands': ({ data }) => this.#stop(data),
      echo: ({ data }) => this.#setEcho(data),
      debug: ({ data }) => this.#options.log.write(data, 'debug'),
      group: ({ data }) => this.#options.log.write(data, 'group'),
      endgroup: () => this.#options.log.write('', 'endgroup'),
      notice: (command) => this.#options.log.annotate(fromCommand('notice', command, this.#maskedPlaces)),
      warning: (command) => this.#options.log.annotate(fromCommand('warning', command, this.#maskedPlaces)),
      error: (command) => this.#options.log.annotate(fromCommand('error', command, this.#maskedPlaces)),
      'set-output': (command) => this.#options.effects.setOutput(nameIn(command), command.data),
      'save-state': (command) => this.#options.effects.saveState(nameIn(command), command.data),
      'set-env': (command) => this.#unsecure('GITHUB_ENV').setEnv(nameIn(command), command.data),
      'add-path': ({ data }) => this.#unsecure('GITHUB_PATH').addPath(data),
      'add-matcher': ({ data }) => this.#options.matchers.add(this.#readMatchers(data)),
      'remove-matcher': (command) => this.#removeMatcher(command),
    } satisfies Record<string, Handler>),
  );

  constructor(options: StepOutputOptions) {
    this.#options = options;
    this.#echo = options.log.debugging;
    options.matchers.reset();
  }

  lines(text: string): void {
    const { log, matchers } = this.#options;
    // Most output need not be looked at line by line.
    if (matchers.idle && !mayHoldCommand(text)) {
      log.write(text);
      return;
    }
    let plain: string[] = [];
    for (const line of text.split('\n')) {
      const command = parseCommand(line, this.#isKnown);
      if (!command) {
        plain.push(line);
        continue;
      }
      this.#print(plain);
      plain = [];
      this.#obey(command, line);
    }
    this.#print(plain);
  }

  fragment(text: string, unfinished: boolean): void {
    this.#options.log.fragment(text, unfinished);
  }

  /** The step fails too, since nothing will mask that value later on. */
  refuses(start: string): boolean {
    if (parseCommand(start, this.#isKnown)?.name !== 'add-mask') return false;
    this.failure ??= '::add-mask:: failed: its line is longer than the limit of 1 MiB';
    return true;
  }

  readonly #isKnown = (name: string): boolean =>
    this.#resumeToken === undefined ? this.#commands.has(name) : name === this.#resumeToken;

  /** An annotation's path is masked, so the workspace must be too, or a secret in its name would part the two. */
  get #maskedPlaces(): Places {
    const { log, places } = this.#options;
    return {
      workspace: log.masker.mask(places.workspace),
      toHost: (path) => log.masker.mask(places.toHost(path)),
    };
  }

  #print(lines: string[]): void {
    if (lines.length === 0) return;
    const { log, matchers } = this.#options;
    // Masked before matching: a pattern could otherwise cut a secret into pieces that pass unmasked.
    const masked = log.masker.mask(lines.join('\n')).split('\n');
    const problems = matchers.scan(
      masked,
      (owner) => log.warn(`The problem matcher "${owner}" was removed, because it took too long.`),
      (plain) => log.masker.mask(plain),
    );
    let printed = 0;
    for (const [index, problem] of problems) {
      const annotation = fromProblem(problem, this.#maskedPlaces);
      if (!annotation) continue;
      if (index > printed) log.write(masked.slice(printed, index).join('\n'));
      log.annotate(annotation, masked[index]);
      printed = index + 1;
    }
    if (printed < masked.length) log.write(masked.slice(printed).join('\n'));
  }

  #obey(command: Command, line: string): void {
    const { log } = this.#options;
    if (this.#resumeToken !== undefined) {
      this.#resumeToken = undefined;
      return;
    }
    if (this.#echo && !UNECHOED.has(command.name)) log.write(line);
    try {
      this.#commands.get(command.name)?.(
        SHOWN.has(command.name) ? (this.#masked(line) ?? command) : command,
        line,
      );
    } catch (error) {
      const message = `::${command.name}:: failed: ${messageOf(error)}`;
      if (this.failure === undefined) this.failure = message;
      else log.error(message);
    }
  }

  #masked(line: string): Command | undefined {
    const slice = this.#options.log.masker.slicer(line);
    return parseCommand(line, this.#isKnown, (start, end, decode) => decode(slice(start, end)));
  }

  #addMask(value: string, line: string): void {
    const { log } = this.#options;
    if (value.trim() === '') log.warn('::add-mask:: was given nothing to mask.');
    log.masker.add(value);
    // The toolkit escapes the value and a script does not, so either reading may be the secret.
    log.masker.add(parseCommand(line, this.#isKnown, (start, end) => line.slice(start, end))?.data ?? '');
    if (this.#echo) log.write('::add-mask::***');
  }

  #stop(token: string): void {
    const name = token.toLowerCase();
    if (name === '' || name === 'pause-logging' || this.#commands.has(name)) {
      throw new Error('its token is empty or easy to guess. Use a random one');
    }
    if (token.length > 6) this.#options.log.masker.add(token);
    this.#resumeToken = name;
  }

  #setEcho(setting: string): void {
    const word = setting.trim().toLowerCase();
    if (word !== 'on' && word !== 'off') throw new Error(`it takes "on" or "off", not "${setting}"`);
    this.#echo = word === 'on';
  }

  #unsecure(replacement: string): Effects {
    if (this.#options.allowUnsecure) return this.#options.effects;
    throw new Error(
      `it is disabled. Write to $${replacement}, or set ACTIONS_ALLOW_UNSECURE_COMMANDS to true`,
    );
  }

  #removeMatcher({ properties, data }: Command): void {
    const owner = properties.get('owner');
    if (Boolean(owner) === Boolean(data)) {
      this.#options.log.warn('::remove-matcher:: takes either an owner or a file.');
      return;
    }
    for (const each of owner ? [{ owner }] : this.#readMatchers(data))
      this.#options.matchers.remove(each.owner);
  }

  /** Synchronous, because the very next line may be one to match. */
  #readMatchers(file: string): ReturnType<typeof parseMatcherFile> {
    const { workspace, toHost } = this.#options.places;
    const path = resolve(workspace, toHost(file));
    // Reading a pipe or a device could block the whole runner.
    if (!statSync(path, { throwIfNoEntry: false })?.isFile()) throw new Error(`"${file}" is not a file`);
    return parseMatcherFile(new TextDecoder().decode(readFileSync(path)));
  }
}

function nameIn({ properties }: Command): string {
  const name = properties.get('name');
  if (!name) throw new Error('it needs a name');
  return name;
}
