/** Addresses of the dashboard's pages. */

export type Page = { run: string } | { job: string };

export function pagePath(page: Page): string {
  return 'run' in page ? `/runs/${page.run}` : `/jobs/${page.job}`;
}

/** `base` is the router's address or a cell's. With the tenant's name, either finds the page after a move. */
export function pageUrl(base: string, tenant: string, page: Page): string {
  return `${base.replace(/\/+$/, '')}${pagePath(page)}?tenant=${tenant}`;
}

/** A sign-in code travels in the fragment, which no server logs and no other site is told. */
export const SIGN_IN_FRAGMENT = '#sign-in=';
