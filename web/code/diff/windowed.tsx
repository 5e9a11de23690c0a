/** What bounds the size of a page with a large diff: only the parts near the view are drawn. */
import { createContext, type ReactNode, type RefCallback, use, useCallback, useState } from 'react';
import { useLocation } from 'react-router';

/** As in the style sheet. */
export const LINE_PIXELS = 20;

/** The height that each part had when it was last drawn, by its id. */
export const Heights = createContext(new Map<string, number>());

interface Props {
  id: string;
  /** Its height in pixels, until it has been drawn. */
  estimate: number;
  /** It stands in for the part as one text node, so that the browser's own search finds it. */
  text: string;
  /** It is drawn wherever it is. */
  pinned?: boolean;
  children: ReactNode;
}

export function Windowed({ id, estimate, text, pinned, children }: Props) {
  const heights = use(Heights);
  const [near, setNear] = useState(false);
  const watch = useCallback(
    (element: HTMLDivElement) => {
      const observer = new IntersectionObserver(
        (entries) => {
          for (const { isIntersecting, boundingClientRect } of entries) {
            if (!isIntersecting) heights.set(id, boundingClientRect.height);
            setNear(isIntersecting || element.contains(document.activeElement));
          }
        },
        { rootMargin: '100% 0px' },
      );
      observer.observe(element);
      return () => observer.disconnect();
    },
    [heights, id],
  );
  return (
    <div ref={watch}>
      {near || pinned ? (
        children
      ) : (
        <pre className="undrawn" style={{ height: heights.get(id) ?? estimate }}>
          {text}
        </pre>
      )}
    </div>
  );
}

/** The visit to an address for which the page last scrolled to a target. */
let scrolledFor: object | undefined;

/** For the element that the address names. The page scrolls to it once, however often it is drawn. */
export function useScrollTarget(block: ScrollLogicalPosition): RefCallback<Element> {
  const visit = useLocation();
  return useCallback(
    (element) => {
      if (!element || scrolledFor === visit) return;
      scrolledFor = visit;
      // By then the router has set its own position.
      requestAnimationFrame(() => element.scrollIntoView({ block }));
    },
    [visit, block],
  );
}
