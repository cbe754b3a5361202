/** What the page shows. It lives in the address, after `#`, so that every view can be linked to. */
export interface Route {
  readonly lane?: string | undefined;
  readonly pr?: string | undefined;
  readonly run?: string | undefined;
  readonly q?: string | undefined;
  readonly page?: string | undefined;
  readonly line?: string | undefined;
}

const KEYS = ['lane', 'pr', 'run', 'q', 'page', 'line'] as const;

export function queryOf(route: Route): string {
  return new URLSearchParams(KEYS.flatMap((key) => (route[key] ? [[key, route[key]]] : []))).toString();
}

export function hrefOf(route: Route): string {
  return `#${queryOf(route)}`;
}

/** The same while one searches or pages within a view. */
export function subjectOf({ lane, pr, run }: Route): string {
  return queryOf({ lane, pr, run });
}

/** Changes the view without a new entry in the browser's history. */
export function amend(route: Route): void {
  history.replaceState(null, '', hrefOf(route));
  dispatchEvent(new HashChangeEvent('hashchange'));
}

export function currentRoute(): Route {
  const query = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries(KEYS.map((key) => [key, query.get(key) || undefined]));
}
