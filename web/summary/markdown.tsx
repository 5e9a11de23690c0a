/** Markdown that somebody else wrote. Its tree becomes React elements, and is never HTML again. */
import { useQuery } from '@tanstack/react-query';
import { type Components, toJsxRuntime } from 'hast-util-to-jsx-runtime';
import { type ComponentProps, type ReactNode, useMemo } from 'react';
import * as runtime from 'react/jsx-runtime';
import { Scroller } from '../parts/page.tsx';
import { Notice, Skeleton } from '../parts/states.tsx';
import { parseAside, type Source } from './parser.ts';

export function isOutward(href: string | undefined): href is string {
  return href !== undefined && /^(https?:\/\/|mailto:)/i.test(href);
}

export function Outward({ href, id, children }: ComponentProps<'a'>) {
  // A relative link would be one into the dashboard, in its name.
  if (!isOutward(href)) return <span id={id}>{children}</span>;
  return (
    <a href={href} id={id} target="_blank" rel="noopener noreferrer nofollow">
      {children}
    </a>
  );
}

const HARMLESS: Partial<Components> = {
  // The page has the first two levels.
  h1: 'h3',
  h2: 'h3',
  h3: 'h4',
  a: Outward,
  // Fetching an image would tell its server who is looking.
  img: ({ src, alt }: ComponentProps<'img'>) => <Outward href={src}>{alt || 'Image'}</Outward>,
  input: ({ checked }: ComponentProps<'input'>) => (
    <input type="checkbox" aria-label="Done" checked={checked === true} disabled />
  ),
  table: ({ children }: ComponentProps<'table'>) => (
    <Scroller label="Table">
      <table>{children}</table>
    </Scroller>
  ),
};

interface Props extends Source {
  /** It must change when the text does. */
  id: string;
  /** What the text is, such as "summary". */
  noun: string;
  components?: Partial<Components>;
  /** Rendered along with the formatted text. */
  children?: ReactNode;
}

export function Markdown({ id, text, isComment, noun, components, children }: Props) {
  const { data: tree } = useQuery({
    queryKey: ['markdown', id],
    queryFn: ({ signal }) => parseAside({ text, isComment }, signal),
    staleTime: 'static',
  });
  const formatted = useMemo(
    () => tree && toJsxRuntime(tree, { ...runtime, components: { ...HARMLESS, ...components } }),
    [tree, components],
  );
  if (formatted === undefined) return <Skeleton />;
  if (formatted) {
    return (
      <div className="markdown">
        {formatted}
        {children}
      </div>
    );
  }
  return (
    <div className="markdown">
      <Notice>This {noun} is too intricate to format. Here it is as it was written.</Notice>
      <pre>{text}</pre>
    </div>
  );
}
