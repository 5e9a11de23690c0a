/** What checks say about lines. */
import { CircleX, Info, TriangleAlert } from 'lucide-react';
import type { ReactNode } from 'react';
import { type Annotation, listAnnotations } from '../../../protocol/pulls/browse.ts';
import { useRead } from '../../code/core/api.ts';
import { revealed } from '../../code/core/text.ts';
import { POLL_MS } from '../core/pull.ts';

const LEVELS = {
  failure: { icon: CircleX, tone: 'bad', label: 'Error' },
  warning: { icon: TriangleAlert, tone: 'warn', label: 'Warning' },
  notice: { icon: Info, tone: 'busy', label: 'Notice' },
} as const;

export function useAnnotations(sha: string) {
  return useRead(listAnnotations, { sha }, { every: () => 3 * POLL_MS });
}

export function AnnotationNote({ annotation, where }: { annotation: Annotation; where: ReactNode }) {
  const { level, check, by, title, message } = annotation;
  const { icon: Icon, tone, label } = LEVELS[level];
  return (
    <div className={`notice annotation ${tone}`}>
      <Icon size={16} role="img" aria-label={label} />
      <div>
        <span className="muted">
          {revealed(by ? `${check}, posted by ${by}` : check)} · {where}
        </span>
        {title && <strong>{revealed(title)}</strong>}
        <pre>{revealed(message)}</pre>
      </div>
    </div>
  );
}
