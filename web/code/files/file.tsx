/** A file: its text, its picture, or why there is neither. */
import { Binary, Database, Download, File as FileIcon, ImageOff, Weight } from 'lucide-react';
import { useState } from 'react';
import { Link, useLocation } from 'react-router';
import { size } from '../../../protocol/core/numbers.ts';
import { type File, type Location, linkToLfsObject, TEXT_BYTES } from '../../../protocol/git/browse.ts';
import { useAddress } from '../../parts/address.ts';
import { Choice } from '../../parts/buttons.tsx';
import { Card } from '../../parts/page.tsx';
import { Empty, Loaded } from '../../parts/states.tsx';
import { nameOf, rangeIn, spelled } from '../core/addresses.ts';
import { DownloadButton } from '../core/download.tsx';
import { CopyButton } from '../core/parts.tsx';
import { usePathTo } from '../core/repository.ts';
import { isMarkdown, lfsPointerIn, revealed } from '../core/text.ts';
import { Document } from './document.tsx';
import { PICTURE_BYTES, pictureTypeOf, usePicture } from './picture.ts';
import { Source } from './source.tsx';

interface Props {
  at: Location;
  file: File;
}

const VIEWS: [plain: boolean, label: string][] = [
  [false, 'Preview'],
  [true, 'Code'],
];

export function FileCard({ at, file }: Props) {
  const [to, { hash }, [query, change]] = [usePathTo(), useLocation(), useAddress()];
  const { path, text, rawUrl } = file;
  const pointer = lfsPointerIn(text);
  const isText = Boolean(text) && !pointer;
  const plain = isText && (query.plain === '1' || rangeIn(hash) !== undefined);
  const saved = new URL(rawUrl);
  saved.searchParams.set('download', '1');
  const actions = (
    <>
      {isText && (isMarkdown(path) || pictureTypeOf(path)) && (
        <Choice
          label="View"
          value={plain}
          options={VIEWS}
          onChange={(code) => change({ plain: code ? '1' : undefined })}
        />
      )}
      {isText && (
        <Link className="button" to={to('blame', spelled(at.ref), path) + hash}>
          Blame
        </Link>
      )}
      <a className="button" href={rawUrl} rel="noreferrer">
        Raw
      </a>
      {!pointer && (
        <a className="button" href={saved.href} rel="noreferrer">
          <Download size={14} /> Download
        </a>
      )}
      {isText && <CopyButton what="the file" text={text ?? ''} />}
    </>
  );
  const note = size(pointer?.size ?? file.size) + (file.executable ? ' · executable' : '');
  return (
    <Card title={revealed(nameOf(path))} note={note} actions={actions}>
      <FileBody at={at} file={file} plain={plain} />
    </Card>
  );
}

export function FileBody({ at, file, plain }: Props & { plain?: boolean }) {
  const [{ sha, ref }, { path, text }] = [at, file];
  const pointer = lfsPointerIn(text);
  if (pointer) {
    return (
      <Empty icon={Database} title="This file is stored with Git LFS">
        <p>The repository holds only a pointer to its {size(pointer.size)}.</p>
        <DownloadButton route={linkToLfsObject} input={{ oid: pointer.oid, name: nameOf(path) }}>
          Download
        </DownloadButton>
      </Empty>
    );
  }
  if (file.size === 0) return <Empty icon={FileIcon} title="This file is empty" />;
  if (pictureTypeOf(path) && !plain && file.size <= PICTURE_BYTES)
    return <Picture commit={sha} path={path} />;
  if (file.size > TEXT_BYTES) {
    return (
      <Empty icon={Weight} title="This file is too large to show">
        Text is shown up to {size(TEXT_BYTES)}, and a picture up to {size(PICTURE_BYTES)}. Download it
        instead.
      </Empty>
    );
  }
  if (text === undefined) {
    return (
      <Empty icon={Binary} title="This file is binary">
        Download it to open it.
      </Empty>
    );
  }
  if (!isMarkdown(path) || plain) return <Source at={at} text={text} />;
  return <Document id={`${sha}:${path}`} text={text} place={{ ref: spelled(ref), commit: sha, path }} />;
}

function Picture({ commit, path }: { commit: string; path: string }) {
  const [picture, [broken, setBroken]] = [usePicture(commit, path), useState(false)];
  if (broken) return <Empty icon={ImageOff} title="The browser cannot show this picture" />;
  return (
    <Loaded query={picture}>
      {(url) => (
        <div className="picture">
          <img src={url} alt={nameOf(path)} onError={() => setBroken(true)} />
        </div>
      )}
    </Loaded>
  );
}
