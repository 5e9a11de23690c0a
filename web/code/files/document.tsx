/** A README or other Markdown of a repository, whose relative links and pictures are the repository's own. */
import type { Components } from 'hast-util-to-jsx-runtime';
import { type ComponentProps, createContext, Fragment, use, useEffect, useState } from 'react';
import { Link, useLocation } from 'react-router';
import { Markdown, Outward } from '../../summary/markdown.tsx';
import type { Source } from '../../summary/parser.ts';
import { decoded, targetOf } from '../core/addresses.ts';
import { usePathTo } from '../core/repository.ts';
import { linesOf, revealed } from '../core/text.ts';
import { useNear } from '../core/use-near.ts';
import { Tokens, useTokens } from '../highlight/highlighted.tsx';
import { pictureTypeOf, usePicture } from './picture.ts';

interface Place {
  /** What its links stay on. */
  ref: string;
  /** What its pictures are read from. */
  commit: string;
  path: string;
}

const PlaceContext = createContext<Place>({ ref: '', commit: '', path: '' });
const WithinLink = createContext(false);

/** The sanitizer puts it before each id, so that no document can name an element of the page's own. */
const ID_PREFIX = 'user-content-';

const HIGHLIGHTED_CHARACTERS = 20_000;
const MOST_EMBEDDED = 2000;

type AnchorProps = ComponentProps<'a'> & { name?: string; 'data-pull'?: string };

function Anchor({ href, id, name, 'data-pull': pull, children }: AnchorProps) {
  const [{ ref, path }, to, { search }] = [use(PlaceContext), usePathTo(), useLocation()];
  if (pull) return <Link to={to('pull', pull)}>#{pull}</Link>;
  const target = href ? targetOf(href, path) : undefined;
  const label = <WithinLink value={Boolean(href)}>{children}</WithinLink>;
  if (!target) {
    return (
      <Outward href={href} id={id ?? name}>
        {label}
      </Outward>
    );
  }
  const page = href?.startsWith('#') ? search : to('blob', ref, target.path);
  return (
    <Link to={page + target.hash} id={id ?? name} preventScrollReset={href?.startsWith('#')}>
      {label}
    </Link>
  );
}

/** A picture on another server is only linked to: to fetch it would tell that server who is looking. */
function Picture({ src = '', alt, width, height }: ComponentProps<'img'>) {
  const [place, withinLink, [watch, near]] = [use(PlaceContext), use(WithinLink), useNear()];
  const path = targetOf(src, place.path)?.path ?? '';
  const { data } = usePicture(place.commit, path, near && pictureTypeOf(path) !== undefined);
  const [broken, setBroken] = useState(false);
  const label = alt || 'Image';
  if (data && !broken)
    return <img src={data} alt={label} {...{ width, height }} onError={() => setBroken(true)} />;
  return <span ref={watch}>{withinLink ? label : <Anchor href={src}>{label}</Anchor>}</span>;
}

function Fenced({ language, text }: { language: string; text: string }) {
  const [watch, near] = useNear();
  const lines = useTokens(`${language}\n${text}`, { path: language, lines: linesOf(text) }, near);
  return (
    <code ref={watch}>
      {lines?.map((tokens, n) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: lines have no identity, and never move
        <Fragment key={n}>
          <Tokens tokens={tokens} />
          {'\n'}
        </Fragment>
      )) ?? revealed(text)}
    </code>
  );
}

function Code({ className = '', children }: ComponentProps<'code'>) {
  if (typeof children !== 'string') return <code>{children}</code>;
  const language = /^language-(.+)/.exec(className)?.[1];
  if (!language || children.length > HIGHLIGHTED_CHARACTERS) return <code>{revealed(children)}</code>;
  return <Fenced language={language} text={children} />;
}

const PLAIN: Partial<Components> = { h2: 'h4', h3: 'h5', h4: 'h6', h5: 'h6', a: Anchor };
const RICH: Partial<Components> = { ...PLAIN, img: Picture, code: Code };

/** Each picture and each block of code is watched and loaded by itself, so very many would hold up the page. */
function componentsFor(text: string): Partial<Components> {
  return text.split(/!\[|<im|<code|```|~~~/i, MOST_EMBEDDED + 1).length > MOST_EMBEDDED ? PLAIN : RICH;
}

function ScrollToHeading() {
  const location = useLocation();
  useEffect(() => {
    const name = decoded(location.hash.slice(1));
    const ids = [name, name.toLowerCase()].map((each) => ID_PREFIX + each);
    if (name)
      ids
        .map((id) => document.getElementById(id))
        .find(Boolean)
        ?.scrollIntoView();
  }, [location]);
  return null;
}

/** `id` must change when the text does. */
export function Document({ id, place, ...source }: Source & { id: string; place: Place }) {
  return (
    <div className="document">
      <PlaceContext value={place}>
        <Markdown id={id} {...source} noun="text" components={componentsFor(source.text)}>
          <ScrollToHeading />
        </Markdown>
      </PlaceContext>
    </div>
  );
}
