import { ChevronRight } from 'lucide-react';
import { type CSSProperties, memo } from 'react';
import type { LogLine } from '../../protocol/ci/log-lines.ts';
import { marked, type Piece, piecesOf } from '../parts/ansi.ts';
import { Badge, type Status, StatusIcon } from '../parts/status.tsx';
import { Elapsed } from '../parts/time.tsx';
import type { Fold } from './log.ts';

const LABELS: Partial<Record<string, string>> = { error: 'Error', warning: 'Warning', notice: 'Notice' };
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium', hourCycle: 'h23' });

/** The style sheet fits these to the theme, so that no colour of a job's choosing is unreadable. */
function styleOf({ colour, background }: Piece): CSSProperties & Record<`--${string}`, string | undefined> {
  return { '--fg': colour && `rgb(${colour})`, '--bg': background && `rgb(${background})` };
}

function classOf({ colour, background, decorations }: Piece): string {
  const looks = [...decorations, colour && 'fg', background && 'bg'].filter(Boolean);
  return looks.map((look) => `ansi-${look}`).join(' ');
}

const Text = memo(function Text({ text, pattern }: { text: string; pattern: RegExp | undefined }) {
  const pieces = pattern ? marked(piecesOf(text), pattern) : piecesOf(text);
  return (
    <span className="text">
      {pieces.map((piece, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: a piece has no state, and nothing else to be known by
        <span key={index} className={classOf(piece)} style={styleOf(piece)}>
          {piece.text}
        </span>
      ))}
    </span>
  );
});

interface Props {
  line: LogLine;
  pattern: RegExp | undefined;
}

interface Folding {
  open: boolean;
  onToggle: () => void;
}

/** `cutAt` is when the attempt ended, for a step that never did. */
export function StepHead(props: Props & Folding & { step: Fold; live: boolean; cutAt: number | undefined }) {
  const { line, step, cutAt } = props;
  const endedAt = step.endedAt ?? cutAt;
  // In an old log, a step whose end has not been read yet has not been running ever since.
  const timed = endedAt === undefined ? props.live : step.conclusion !== 'skipped';
  const unended: Status = endedAt === undefined ? 'running' : 'cancelled';
  return (
    <button type="button" className="step" aria-expanded={props.open} onClick={props.onToggle}>
      <ChevronRight size={14} className="twist" />
      <StatusIcon status={step.conclusion ?? unended} size={14} />
      <Text text={line.text} pattern={props.pattern} />
      {line.background !== undefined && <Badge tone="quiet">Background</Badge>}
      {timed && <Elapsed from={line.at} to={endedAt} />}
    </button>
  );
}

export function Line(props: Props & { group?: Folding; times: boolean; href: string; onPick: () => void }) {
  const { line, group } = props;
  const text = <Text text={line.text} pattern={props.pattern} />;
  const label = line.kind && LABELS[line.kind];
  return (
    <>
      <a
        className="number"
        href={props.href}
        tabIndex={-1}
        onClick={(event) => {
          if (event.metaKey || event.ctrlKey) return;
          event.preventDefault();
          props.onPick();
        }}
      >
        {line.number}
      </a>
      {props.times && <time>{CLOCK.format(line.at)}</time>}
      {label && <b>{label}: </b>}
      {group ? (
        <button type="button" aria-expanded={group.open} onClick={group.onToggle}>
          <ChevronRight size={12} className="twist" />
          {text}
        </button>
      ) : (
        text
      )}
    </>
  );
}
